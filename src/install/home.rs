//! The plans for a home directory: setup, uninstall, and the state of each item.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::binary::{self, OwnedBinary};
use super::item::{Item, ItemKind, Record};
use super::plan::{Action, ConflictPolicy, Plan};
use super::predecessor;
use super::receipt::{RECEIPT_FILE, Receipt};
use super::status::ItemStatus;
use crate::config::{PROFILE_TEMPLATE, resolve_profile_path};
use crate::context::{Context, Directories, Host, variables};
use crate::error::Exit;
use crate::platform::fs;
use crate::platform::path::display_path;

/// The binary that hooks run, relative to the home directory. Its directory holds nothing else.
pub const OWNED_BINARY_PATH: &str = ".local/share/cct/bin/cct";
const PROGRAM_NAME: &str = "cct";
const NPM_LAUNCHER_PATH: &str = "node_modules/cct-review/bin/cct";

/// What cct installs for one host. The item that registers the hooks is last.
pub struct HostItems {
    pub host: Host,
    pub directory: PathBuf,
    pub items: Vec<Item>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProfileRemoval {
    IfUnmodified,
    Always,
}

pub struct UninstallPlan {
    pub plan: Plan,
    /// Whether no host remains, so that the files that all hosts share are removed too.
    pub should_remove_shared_files: bool,
}

pub struct Home<'a> {
    context: &'a Context,
    directories: &'a Directories,
    running_binary: PathBuf,
    /// The first `cct` on `PATH`.
    program_on_path: Option<PathBuf>,
}

impl<'a> Home<'a> {
    pub fn new(context: &'a Context) -> Result<Self> {
        Ok(Self {
            context,
            directories: &context.directories,
            running_binary: context.find_executable()?,
            program_on_path: context.env.find_program(PROGRAM_NAME),
        })
    }

    pub fn get_owned_binary(&self) -> PathBuf {
        self.directories.home.join(OWNED_BINARY_PATH)
    }

    fn get_local_binary(&self) -> PathBuf {
        self.directories.local_bin().join(PROGRAM_NAME)
    }

    /// The path by which `PATH` finds the running binary, unless that path is the owned one or temporary.
    fn find_running_binary_on_path(&self) -> Option<&Path> {
        let path = self.program_on_path.as_deref()?;
        let is_running = path.canonicalize().is_ok_and(|target| target == self.running_binary)
            || (is_npm_launcher(path) && is_in_node_modules(&self.running_binary));
        // `npx` puts a `node_modules/.bin` on `PATH` for one command.
        (is_running && path != self.get_owned_binary() && !is_in_node_modules(path)).then_some(path)
    }

    /// The path on `PATH` that the owned binary can link to, so that it follows upgrades.
    fn find_link_target(&self) -> Option<&Path> {
        let path = self.find_running_binary_on_path()?;
        let local_binary = self.get_local_binary();
        // The predecessor's setup overwrites `~/.local/bin/cct`, and a switch of Node.js versions removes
        // npm's packages.
        let is_unstable = path == local_binary
            || local_binary.canonicalize().is_ok_and(|target| target == self.running_binary)
            || is_in_node_modules(&self.running_binary);
        (!is_unstable).then_some(path)
    }

    /// The directory for `claude-code`: that of the running binary if it is on `PATH`, stable, and in the
    /// user's home.
    pub fn get_launcher_directory(&self) -> PathBuf {
        let local_bin = self.directories.local_bin();
        // A launcher that is already in `~/.local/bin` could shadow a new one elsewhere.
        if let Some(directory) = self.find_link_target().and_then(Path::parent)
            && directory.starts_with(&self.directories.home)
            && !local_bin.join("claude-code").exists()
        {
            return directory.to_owned();
        }
        local_bin
    }

    pub fn is_launcher_directory_on_path(&self) -> bool {
        let resolve_path = |path: PathBuf| path.canonicalize().unwrap_or(path);
        let launcher_directory = resolve_path(self.get_launcher_directory());
        self.context
            .env
            .search_path()
            .into_iter()
            .any(|directory| resolve_path(directory) == launcher_directory)
    }

    /// Returns the program that the command `cct` runs, if that is not this installation.
    pub fn find_shadowing_program(&self) -> Option<PathBuf> {
        let Some(path) = self.program_on_path.clone() else {
            return Some(self.get_local_binary()).filter(|path| predecessor::is_cli_script(path));
        };
        let owned_binary = self.get_owned_binary();
        // If the owned binary is a link, another program can have replaced its target.
        let is_owned_copy = !owned_binary.is_symlink() && binary::is_same_build(&path, &owned_binary);
        if is_owned_copy || binary::is_same_build(&path, &self.running_binary) || is_npm_launcher(&path) {
            return None;
        }
        let receipt = Receipt::load(self.directories).unwrap_or_default();
        let is_recorded_copy = Record::to_recorded_copy(receipt.find_record(&path)).matches_file(&path);
        (!is_recorded_copy).then_some(path)
    }

    /// The shell command that runs this installation.
    pub fn format_command(&self) -> String {
        match self.find_shadowing_program() {
            Some(_) => format!("~/{OWNED_BINARY_PATH}"),
            None => PROGRAM_NAME.to_owned(),
        }
    }

    /// The hosts that the receipt lists, or whose files have cct's hooks.
    pub fn find_installed_hosts(&self, all_hosts: &[HostItems]) -> Result<Vec<Host>> {
        let receipt = Receipt::load(self.directories)?;
        Ok(filter_installed_hosts(&receipt, all_hosts).iter().map(|host_items| host_items.host).collect())
    }

    /// Describes each install in a host directory that the current environment does not select.
    pub fn describe_other_installs(&self, all_hosts: &[HostItems]) -> Result<Vec<String>> {
        let mut descriptions = Vec::new();
        for group in Receipt::load(self.directories)?.list_groups() {
            if group != self.directories.data
                && all_hosts.iter().all(|host_items| host_items.directory != group)
            {
                descriptions.push(format!(
                    "cct is also installed in `{}`; to change that install, set the host's \
                     directory variable as you did for setup",
                    display_path(group)
                ));
            }
        }
        Ok(descriptions)
    }

    /// The items that all hosts share. The predecessor's `cct` and profile are left in place.
    fn list_shared_items(&self, receipt: &Receipt) -> Vec<Item> {
        let source = self.running_binary.clone();
        let local_binary = self.get_local_binary();
        let link_target = self.find_link_target().map(Path::to_owned);
        let owned_binary = OwnedBinary { source: source.clone(), link_target };
        let mut items =
            vec![Item { path: self.get_owned_binary(), kind: ItemKind::OwnedBinary(owned_binary) }];
        let is_on_path = self.find_running_binary_on_path().is_some()
            || self.program_on_path.as_ref() == Some(&self.get_owned_binary());
        let is_copy_required = !is_on_path || receipt.find_record(&local_binary).is_some();
        if is_copy_required && !predecessor::is_cli_script(&local_binary) {
            items.push(Item { path: local_binary, kind: ItemKind::BinaryCopy(source) });
        }
        if !self.is_predecessor_profile_active() {
            items.push(Item::template(self.directories.profile.clone(), PROFILE_TEMPLATE));
        }
        items
    }

    fn is_predecessor_profile_active(&self) -> bool {
        let configured_path = &self.directories.profile;
        resolve_profile_path(self.context, configured_path) != *configured_path
    }

    pub fn plan_setup(&self, selected_hosts: &[&HostItems], conflict_policy: ConflictPolicy) -> Result<Plan> {
        let mut plan = Plan::for_home(conflict_policy);
        let mut receipt = Receipt::load(self.directories)?;
        let shared_items = self.list_shared_items(&receipt);
        receipt.install_group(&mut plan, &self.directories.data, &shared_items)?;
        if self.is_predecessor_profile_active() {
            // The predecessor's setup refuses to run while `~/.code-copilot-team` contains a file.
            receipt.uninstall_path(&mut plan, &self.directories.profile)?;
        }
        for host_items in selected_hosts {
            receipt.install_group(&mut plan, &host_items.directory, &host_items.items)?;
        }
        receipt.prepend_save_step(&mut plan)?;
        plan.check_steps()?;
        Ok(plan)
    }

    pub fn plan_uninstall(
        &self,
        all_hosts: &[HostItems],
        selected_hosts: &[Host],
        profile_removal: ProfileRemoval,
    ) -> Result<UninstallPlan> {
        let mut plan = Plan::for_home(ConflictPolicy::Refuse);
        let mut receipt = Receipt::load(self.directories)?;
        let is_selected = |host_items: &HostItems| selected_hosts.contains(&host_items.host);
        for host_items in all_hosts.iter().filter(|host_items| is_selected(host_items)) {
            receipt.uninstall_group(&mut plan, &host_items.directory, &host_items.items)?;
        }
        plan.notes.extend(self.describe_other_installs(all_hosts)?);
        let should_remove_shared_files =
            receipt.list_groups().iter().all(|group| *group == self.directories.data)
                && filter_installed_hosts(&receipt, all_hosts).into_iter().all(is_selected);
        if should_remove_shared_files {
            let profile = &self.directories.profile;
            let predecessor_home = self.directories.home.join(predecessor::HOME_DIRECTORY);
            let mut shared_items = self.list_shared_items(&receipt);
            if profile_removal == ProfileRemoval::Always && !profile.starts_with(predecessor_home) {
                shared_items.retain(|item| item.path != *profile);
                plan.discard_file(profile);
            }
            receipt.uninstall_group(&mut plan, &self.directories.data, &shared_items)?;
        } else if profile_removal == ProfileRemoval::Always {
            plan.notes.push("kept the profile and the cache, which another host still uses".into());
        }
        receipt.append_save_step(&mut plan)?;
        plan.check_steps()?;
        Ok(UninstallPlan { plan, should_remove_shared_files })
    }

    /// Plans `cct home migrate`, which the predecessor's setup requires while
    /// `~/.code-copilot-team` has files.
    pub fn plan_migration(&self) -> Result<Plan> {
        let home = &self.directories.home;
        let source_directory = home.join(predecessor::LEGACY_HOME_DIRECTORY);
        let default_destination = || home.join(predecessor::HOME_DIRECTORY);
        let destination_directory =
            self.context.env.get_path(variables::HOME).unwrap_or_else(default_destination);
        let mut plan = Plan::for_home(ConflictPolicy::Refuse);
        if destination_directory == source_directory {
            return Ok(plan);
        }
        let mut receipt = Receipt::load(self.directories)?;
        let mut source_paths: Vec<PathBuf> =
            fs::list_directory(&source_directory).map(|entry| entry.path()).collect();
        source_paths.sort();
        for source_path in source_paths.into_iter().filter(|path| !path.ends_with(RECEIPT_FILE)) {
            // An unmodified template is removed, so that the predecessor writes its own.
            let step_count = plan.steps.len();
            receipt.uninstall_path(&mut plan, &source_path)?;
            if plan.steps.len() > step_count {
                continue;
            }
            let destination_path = destination_directory.join(source_path.file_name().unwrap_or_default());
            if destination_path.symlink_metadata().is_ok() {
                return Err(Exit::Failed.error(
                    format!(
                        "both `{}` and `{}` exist",
                        display_path(&source_path),
                        display_path(&destination_path)
                    ),
                    "merge the first into the second, delete the first and retry; nothing was moved",
                ));
            }
            plan.push_step(&destination_path, Action::MoveFrom(source_path));
        }
        plan.notes.clear();
        plan.prunable_directories.push(source_directory);
        receipt.prepend_save_step(&mut plan)?;
        plan.check_steps()?;
        Ok(plan)
    }

    /// Reports on the shared items and on the items of each installed host.
    pub fn collect_statuses(&self, all_hosts: &[HostItems]) -> Result<Vec<ItemStatus>> {
        let mut receipt = Receipt::load(self.directories)?;
        let installed_hosts = filter_installed_hosts(&receipt, all_hosts);
        let mut statuses = Vec::new();
        if installed_hosts.is_empty() {
            return Ok(statuses);
        }
        let shared_items = self.list_shared_items(&receipt);
        let mut add_group = |owner: &'static str, group: &Path, items: &[Item]| {
            for item in items {
                let mut plan = Plan::for_home(ConflictPolicy::BackUp);
                let install_result = receipt.install_item(&mut plan, group, item);
                statuses.push(ItemStatus::new(owner, &item.path, plan, install_result));
            }
        };
        add_group(PROGRAM_NAME, &self.directories.data, &shared_items);
        for host_items in installed_hosts {
            add_group(host_items.host.0.flag, &host_items.directory, &host_items.items);
        }
        Ok(statuses)
    }
}

fn is_in_node_modules(path: &Path) -> bool {
    path.iter().any(|name| name == "node_modules")
}

/// Whether `path` leads to the script in cct's npm package that starts the native binary.
fn is_npm_launcher(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|target| target.ends_with(NPM_LAUNCHER_PATH))
}

fn filter_installed_hosts<'h>(receipt: &Receipt, all_hosts: &'h [HostItems]) -> Vec<&'h HostItems> {
    let groups = receipt.list_groups();
    let is_installed = |host_items: &&HostItems| {
        groups.contains(host_items.directory.as_path())
            || host_items.items.last().is_some_and(Item::has_marker)
    };
    all_hosts.iter().filter(is_installed).collect()
}
