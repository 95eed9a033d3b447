//! Integration tests: the real binary in a scratch home, against mock reviewers on loopback.

#![expect(clippy::disallowed_methods, reason = "tests read their own environment")]

mod changeset;
mod docs;
mod forge;
mod hosts;
mod install;
mod providers;
mod review;
mod secrets;
mod support;
mod workflow;
