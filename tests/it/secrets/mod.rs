//! Secret detection: what is redacted, what stays visible, and what blocks a review.

mod findings;
mod generator;
mod known_values;
mod matrix;
mod visibility;
