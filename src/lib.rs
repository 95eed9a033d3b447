//! The implementation of the `cct` binary. The command line is the public interface; this library is not.
//!
//! `docs/architecture.md` describes what each module owns and which way the imports point.

mod artifact;
mod assets;
mod changeset;
mod cli;
mod config;
mod context;
mod doctor;
mod error;
mod forge;
#[doc(hidden)]
pub mod fuzzing;
mod git;
mod hook_protocol;
mod hosts;
mod http;
mod install;
mod logging;
mod output;
mod platform;
#[cfg(test)]
mod property_testing;
mod providers;
mod review;
mod secrets;
mod text;
mod usage;
mod workflow;

#[doc(hidden)]
pub use self::cli::{build_command, main};
