//! The operating system: files, locks, processes, threads and the sandbox.

pub mod fs;
pub mod lock;
pub mod parallel;
pub mod path;
pub mod process;
pub mod sandbox;
pub mod stat_cache;
