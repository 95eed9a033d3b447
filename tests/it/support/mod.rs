//! Shared test support: a scratch home and project, command assertions, and a mock reviewer.

mod context;
mod output;
mod server;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use self::context::TestContext;
pub use self::output::CommandOutput;
pub use self::server::*;

pub const CCT_BINARY_PATH: &str = env!("CARGO_BIN_EXE_cct");

/// Every path below a directory, with its mode and its bytes or link target.
pub type Tree = BTreeMap<PathBuf, (u32, String)>;

/// Snapshots the exit code, stdout and stderr of `cct ARGUMENTS`, with unstable values masked.
macro_rules! assert_cct_snapshot {
    ($context:expr, $arguments:expr) => {{
        let mut command = $context.build_snapshot_command($arguments);
        $context.build_snapshot_settings().bind(|| {
            insta_cmd::assert_cmd_snapshot!(command);
        });
    }};
}
pub(crate) use assert_cct_snapshot;

pub fn snapshot_tree(root: &Path) -> Tree {
    let mut tree = Tree::new();
    let mut pending_paths = vec![root.to_owned()];
    while let Some(path) = pending_paths.pop() {
        let metadata = path.symlink_metadata().unwrap();
        let content = if metadata.is_symlink() {
            fs::read_link(&path).unwrap().display().to_string()
        } else if metadata.is_dir() {
            pending_paths.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            String::new()
        } else if metadata.len() > 1 << 20 {
            metadata.len().to_string()
        } else {
            fs::read(&path).unwrap().escape_ascii().to_string()
        };
        tree.insert(path.strip_prefix(root).unwrap().to_owned(), (metadata.permissions().mode(), content));
    }
    tree
}

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_mins(1);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition was still false after 60 s");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Multiplies `count` by `CCT_TEST_SCALE`, for longer runs of the randomised tests.
pub fn scale_count(count: u32) -> u32 {
    count * std::env::var("CCT_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}
