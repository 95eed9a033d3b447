//! Tests of the library interface against real git. `tests/it/changeset` tests the binary.

mod capture;
mod discovery;
mod modification_check;
mod objects;
mod reader;
mod snapshot;

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Base, CapturedTree, Changeset, PathFilter, Target};
use crate::context::{Context, Environment};
use crate::git::{ObjectId, Repository};

struct TestRepository {
    _temp_directory: tempfile::TempDir,
    context: Context,
    root: PathBuf,
}

impl TestRepository {
    /// Runs `setup_script` in a new repository, and commits the result as the tag `base`.
    fn new(setup_script: &str) -> Self {
        Self::with_object_format("sha1", setup_script)
    }

    fn with_object_format(object_format: &str, setup_script: &str) -> Self {
        let temp_directory = tempfile::tempdir().unwrap();
        let home = temp_directory.path().canonicalize().unwrap();
        let root = home.join("project");
        std::fs::create_dir(&root).unwrap();
        let context = Context::new(Environment::new([], root.clone()), home, &[]);
        let repository = Self { _temp_directory: temp_directory, context, root };
        repository.run_shell(&format!(
            "git init -q -b main --object-format={object_format}\n{setup_script}\n\
             git add -A; git commit -q --allow-empty -m base; git tag base"
        ));
        repository
    }

    #[track_caller]
    fn run_shell(&self, script: &str) -> String {
        String::from_utf8_lossy_owned(run_shell_in_directory(&self.root, script))
    }

    fn open(&self) -> Repository {
        Repository::open(&self.context, &self.root).unwrap()
    }

    fn resolve_revision(&self, revision: &str) -> ObjectId {
        self.run_shell(&format!("git rev-parse {revision}")).trim().parse().unwrap()
    }

    fn build_base(&self) -> Base {
        Base::from_commit(self.resolve_revision("base"), "the test's base")
    }

    fn capture(&self, target: Target) -> CapturedTree {
        CapturedTree::capture(&self.open(), target, PathFilter::default()).unwrap()
    }

    /// The working tree against the tag `base`.
    fn build_changeset(&self) -> Changeset {
        Changeset::new(self.capture(Target::WorkingTree), self.build_base()).unwrap()
    }
}

fn list_paths(changeset: &Changeset) -> Vec<&str> {
    changeset.entries.iter().map(|entry| entry.path.as_str()).collect()
}

#[track_caller]
fn run_shell_in_directory(directory: &Path, script: &str) -> Vec<u8> {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(directory);
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    command.env("GIT_AUTHOR_NAME", "dev").env("GIT_COMMITTER_NAME", "dev").env("EMAIL", "dev@example.com");
    // A git hook that runs the tests sets these.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
