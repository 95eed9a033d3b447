//! Repository discovery.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::command::{
    REPOSITORY_VARIABLES, build_git_command, build_isolated_git_command, capture_output, run_command,
    run_optional, split_nul_fields,
};
use super::database::ObjectDatabase;
use super::memoized::MemoizedOutputs;
use super::object::ObjectId;
use crate::context::Context;
use crate::error::Exit;
use crate::platform::fs;
use crate::platform::path::display_path;
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum ObjectFormat {
    Sha1,
    Sha256,
}

impl From<ObjectFormat> for gix_hash::Kind {
    fn from(format: ObjectFormat) -> Self {
        match format {
            ObjectFormat::Sha1 => Self::Sha1,
            ObjectFormat::Sha256 => Self::Sha256,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Repository {
    /// The top directory of the working tree.
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// The git directory that all worktrees share.
    pub common_dir: PathBuf,
    pub object_directory: PathBuf,
    /// `GIT_INDEX_FILE` inside a git hook, else the worktree's index.
    pub index_path: PathBuf,
    pub object_format: ObjectFormat,
    /// cct's cache directory.
    pub cache_directory: PathBuf,
    /// Clones share this and the next field.
    pub(super) database: Arc<ObjectDatabase>,
    pub(super) memoized_outputs: Arc<MemoizedOutputs>,
}

impl Repository {
    /// Opens the repository whose working tree contains `directory`.
    pub fn open(context: &Context, directory: &Path) -> Result<Self> {
        Self::find(context, directory)?.ok_or_else(|| {
            Exit::NoInput.error(
                format!("`{}` is not in a git repository", display_path(directory)),
                "run this inside your project, or start one with `git init`",
            )
        })
    }

    /// Like [`Self::open`], but returns `None` if `directory` is in no repository.
    pub fn find(context: &Context, directory: &Path) -> Result<Option<Self>> {
        if let Some(repository) = Self::find_standard_layout(context, directory) {
            return Ok(Some(repository));
        }
        Self::read_paths(build_git_command(directory), directory, &context.directories.cache)
    }

    /// Recognises an ordinary clone without starting git, since every hook opens the repository.
    /// Returns `None` whenever a variable, a setting or the directory's owner could change git's result.
    fn find_standard_layout(context: &Context, directory: &Path) -> Option<Self> {
        let mut variables = REPOSITORY_VARIABLES.iter().chain(&["GIT_CEILING_DIRECTORIES"]);
        if variables.any(|name| context.env.get_os(name).is_some()) {
            return None;
        }
        let directory = directory.canonicalize().ok()?;
        // A `HEAD` marks a git directory, in which git finds no working tree.
        let root =
            directory.ancestors().find(|path| path.join(".git").exists() || path.join("HEAD").exists())?;
        let git_dir = root.join(".git");
        let device = directory.metadata().ok()?.dev();
        for path in [root, &git_dir] {
            let metadata = path.symlink_metadata().ok()?;
            let is_owned = metadata.uid() == rustix::process::geteuid().as_raw();
            if !metadata.is_dir() || !is_owned || metadata.dev() != device {
                return None;
            }
        }
        let config = fs::read_text(&git_dir.join("config"))?.to_ascii_lowercase();
        let has_standard_config = config.matches("bare").count() == 1
            && config.contains("bare = false")
            && !config.contains("worktree")
            && !config.contains("[extensions]");
        let has_required_entries = ["HEAD", "objects", "refs"].iter().all(|name| git_dir.join(name).exists());
        if !has_standard_config || !has_required_entries || git_dir.join("commondir").exists() {
            return None;
        }
        Some(Self {
            root: root.to_owned(),
            common_dir: git_dir.clone(),
            object_directory: git_dir.join("objects"),
            index_path: git_dir.join("index"),
            git_dir,
            object_format: ObjectFormat::Sha1,
            cache_directory: context.directories.cache.clone(),
            database: Arc::default(),
            memoized_outputs: Arc::default(),
        })
    }

    /// Opens the submodule or nested repository at `relative_path`, if one is checked out there.
    pub fn open_nested_repository(&self, relative_path: &Path) -> Option<Self> {
        let directory = self.root.join(relative_path);
        if !directory.join(".git").exists() {
            return None;
        }
        match Self::read_paths(build_isolated_git_command(&directory), &directory, &self.cache_directory) {
            Ok(nested) => nested.filter(|nested| nested.root == directory),
            Err(error) => {
                tracing::debug!("cannot open the nested repository: {error:#}");
                None
            }
        }
    }

    fn read_paths(mut command: Command, directory: &Path, cache_directory: &Path) -> Result<Option<Self>> {
        command.args(["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir"]);
        command.args(["--git-common-dir", "--git-path", "objects", "--git-path", "index"]);
        command.arg("--show-object-format");
        let output = capture_output(&mut command, &[])?;
        let lines: Vec<&OsStr> = output.stdout.split(|&byte| byte == b'\n').map(OsStr::from_bytes).collect();
        if output.status.success()
            && let [root, git_dir, common_dir, object_directory, index_path, object_format, _] = lines[..]
        {
            return Ok(Some(Self {
                root: root.into(),
                git_dir: git_dir.into(),
                common_dir: common_dir.into(),
                object_directory: object_directory.into(),
                index_path: index_path.into(),
                object_format: object_format.to_string_lossy().parse()?,
                cache_directory: cache_directory.to_owned(),
                database: Arc::default(),
                memoized_outputs: Arc::default(),
            }));
        }
        let stderr = text::to_single_line(&String::from_utf8_lossy(&output.stderr));
        // Git exits with 128 for every discovery failure, so only its message distinguishes them.
        if stderr.contains("not a git repository") {
            return Ok(None);
        }
        let message = format!("git cannot open `{}`: {stderr}", display_path(directory));
        Err(Exit::NoInput.error(message, "cct needs a working tree"))
    }

    /// Runs `git init` in `directory`.
    pub fn init(directory: &Path) -> Result<()> {
        run_command(build_isolated_git_command(directory).args(["init", "--quiet"]), &[])?;
        Ok(())
    }

    /// Creates a repository in the scratch directory `directory`, with its files as the first commit.
    pub fn init_with_commit(context: &Context, directory: &Path) -> Result<Self> {
        let subcommands: [&[&str]; 3] = [
            &["init", "--quiet", "--template=", "--initial-branch=main"],
            &["add", "--all", "--force"],
            &["commit", "--quiet", "--allow-empty", "--message=start"],
        ];
        for arguments in subcommands {
            let mut command = build_unconfigured_git_command(directory);
            command.args(["-c", "user.name=cct", "-c", "user.email=cct@localhost"]);
            run_command(command.args(arguments), &[])?;
        }
        Self::read_paths(build_isolated_git_command(directory), directory, &context.directories.cache)?
            .context("`git init` created no repository")
    }

    /// Builds a git command for this repository, whatever the inherited environment points at.
    pub fn build_git_command(&self) -> Command {
        let mut command = build_isolated_git_command(&self.root);
        command.env("GIT_DIR", &self.git_dir);
        command.env("GIT_WORK_TREE", &self.root);
        command.env("GIT_INDEX_FILE", &self.index_path);
        command
    }

    /// The base of a branch that has no commit yet.
    pub fn empty_tree_id(&self) -> ObjectId {
        gix_hash::Kind::from(self.object_format).empty_tree().as_ref().into()
    }

    /// Reads the commit that is checked out now. Returns the empty tree on an unborn branch.
    pub fn read_head(&self) -> Result<ObjectId> {
        match run_optional(self.build_git_command().args(["rev-parse", "--quiet", "--verify", "HEAD"]))? {
            Some(hex) => Ok(hex.parse()?),
            None => Ok(self.empty_tree_id()),
        }
    }

    pub fn is_shallow_clone(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    /// Reads a boolean setting. Returns `None` if it is unset.
    pub fn read_config_flag(&self, key: &str) -> Result<Option<bool>> {
        let value = run_optional(self.build_git_command().args(["config", "--type=bool", "--get", key]))?;
        Ok(value.map(|value| value == "true"))
    }

    /// Returns the files among `paths` that `git add` would skip. Outside a repository there are none.
    pub fn list_ignored_paths(directory: &Path, paths: &[impl AsRef<OsStr>]) -> Vec<String> {
        let mut command = build_isolated_git_command(directory);
        command.args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"]).args(paths);
        match run_command(&mut command, &[]) {
            Ok(stdout) => split_nul_fields(&stdout).map(text::decode_with_escapes).collect(),
            Err(error) => {
                tracing::debug!("cannot list ignored files: {error:#}");
                Vec::new()
            }
        }
    }
}

/// Builds a command for a repository of cct's own. It reads none of the user's configuration, which
/// can define hooks, filters and commit signing.
pub fn build_unconfigured_git_command(directory: &Path) -> Command {
    let mut command = build_isolated_git_command(directory);
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    command.env_remove("GIT_CONFIG_COUNT").env_remove("GIT_CONFIG_PARAMETERS");
    command
}
