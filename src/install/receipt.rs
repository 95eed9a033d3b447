//! The receipt: what cct installed in a home directory, beyond what markers can record.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::apply::list_missing_parents;
use super::item::{Item, Record};
use super::plan::{Action, Plan};
use super::predecessor;
use super::status::ItemState;
use crate::config::format::check_format_version;
use crate::context::Directories;
use crate::error::Exit;
use crate::platform::fs;
use crate::platform::path::display_path;

const FORMAT_VERSION: u32 = 1;
pub const RECEIPT_FILE: &str = "receipt.json";

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Entry {
    /// The directory of the host that the item belongs to, or cct's data directory for shared items.
    group: PathBuf,
    path: PathBuf,
    record: Record,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Receipt {
    version: u32,
    /// The home directory at the time of writing. Paths below it are rebased if it has moved.
    home: PathBuf,
    entries: Vec<Entry>,
    #[serde(rename = "folders")]
    created_directories: BTreeSet<PathBuf>,
    #[serde(skip)]
    path: PathBuf,
    /// The receipts of cct 0.1.0 that were merged into this one. Saving removes them.
    #[serde(skip)]
    legacy_paths: Vec<PathBuf>,
}

impl Receipt {
    /// Returns an empty receipt if there is none.
    pub fn load(directories: &Directories) -> Result<Self> {
        let home = &directories.home;
        let path = directories.data.join(RECEIPT_FILE);
        let mut receipt = Self::read(&path, directories)?.unwrap_or_else(|| Self {
            version: FORMAT_VERSION,
            home: home.clone(),
            ..Self::default()
        });
        receipt.path = path;
        // cct 0.1.0 kept a receipt in each `CCT_HOME`, and the predecessor's `cct home migrate` moves it.
        let legacy_directories = BTreeSet::from([
            directories.cct.clone(),
            home.join(predecessor::LEGACY_HOME_DIRECTORY),
            home.join(predecessor::HOME_DIRECTORY),
        ]);
        for directory in legacy_directories.iter().filter(|directory| **directory != directories.data) {
            let legacy_path = directory.join(RECEIPT_FILE);
            if let Some(legacy_receipt) = Self::read(&legacy_path, directories)? {
                tracing::debug!(path = %legacy_path.display(), "merging a receipt of cct 0.1.0");
                receipt.merge(legacy_receipt);
                receipt.legacy_paths.push(legacy_path);
            }
        }
        Ok(receipt)
    }

    fn read(path: &Path, directories: &Directories) -> Result<Option<Self>> {
        let Some(bytes) = fs::read(path)? else { return Ok(None) };
        let mut receipt = Self::parse(&bytes, path)?;
        receipt.rebase_paths(directories);
        Ok(Some(receipt))
    }

    /// Adds the entries of `other` for items that this receipt does not have.
    fn merge(&mut self, other: Self) {
        self.created_directories.extend(other.created_directories);
        for entry in other.entries {
            if self.find_entry_index(&entry.group, &entry.path).is_none() {
                self.entries.push(entry);
            }
        }
    }

    fn find_entry_index(&self, group: &Path, path: &Path) -> Option<usize> {
        self.entries.iter().position(|entry| entry.group == group && entry.path == path)
    }

    fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let to_user_error = |error: serde_json::Error| {
            Exit::BadData.error(
                format!("`{}` is damaged: {error}", display_path(path)),
                "delete it; cct then identifies its files by their markers",
            )
        };
        let value: serde_json::Value = serde_json::from_slice(bytes).map_err(to_user_error)?;
        check_format_version(path, value["version"].as_u64().unwrap_or(0), FORMAT_VERSION)?;
        serde_json::from_value(value).map_err(to_user_error)
    }

    fn rebase_paths(&mut self, directories: &Directories) {
        let old_home = std::mem::replace(&mut self.home, directories.home.clone());
        let rebase_path = |path: &Path| match path.strip_prefix(&old_home) {
            Ok(relative_path) => directories.home.join(relative_path),
            Err(_) => path.to_owned(),
        };
        self.created_directories = self.created_directories.iter().map(|path| rebase_path(path)).collect();
        for entry in &mut self.entries {
            entry.path = rebase_path(&entry.path);
            // cct 0.1.0 grouped the shared items under its home.
            let is_shared = matches!(entry.record, Record::Seed { .. } | Record::UnsignedBinaryCopy);
            entry.group = if is_shared { directories.data.clone() } else { rebase_path(&entry.group) };
        }
    }

    pub fn list_groups(&self) -> BTreeSet<&Path> {
        self.entries.iter().map(|entry| entry.group.as_path()).collect()
    }

    pub fn find_record(&self, path: &Path) -> Option<&Record> {
        self.entries.iter().find(|entry| entry.path == path).map(|entry| &entry.record)
    }

    /// Plans `items`, and the removal of the group's managed files that are no longer among them.
    pub fn install_group(&mut self, plan: &mut Plan, group: &Path, items: &[Item]) -> Result<()> {
        for item in items {
            self.install_item(plan, group, item)?;
        }
        self.uninstall_entries(plan, &[], |entry| {
            let is_listed = items.iter().any(|item| item.path == entry.path);
            entry.group == group && entry.record == Record::Managed && !is_listed
        })
    }

    pub fn install_item(&mut self, plan: &mut Plan, group: &Path, item: &Item) -> Result<ItemState> {
        let index = self.find_entry_index(group, &item.path);
        let mut record = index.map(|index| self.entries[index].record.clone());
        let state = item.install(plan, &mut record)?;
        if let Some(record) = record {
            match index {
                Some(index) => self.entries[index].record = record,
                None => self.entries.push(Entry { group: group.to_owned(), path: item.path.clone(), record }),
            }
        }
        Ok(state)
    }

    /// Plans the removal of `items` and of everything else that is recorded for `group`.
    pub fn uninstall_group(&mut self, plan: &mut Plan, group: &Path, items: &[Item]) -> Result<()> {
        self.uninstall_entries(plan, items, |entry| entry.group == group)
    }

    /// Plans the removal of what is recorded at `path`, if anything is.
    pub fn uninstall_path(&mut self, plan: &mut Plan, path: &Path) -> Result<()> {
        self.uninstall_entries(plan, &[], |entry| entry.path == path)
    }

    /// Uninstalls `items` and the selected entries in reverse order, so that hooks are removed before what they
    /// call. A path that a remaining entry shares is kept.
    fn uninstall_entries(
        &mut self,
        plan: &mut Plan,
        items: &[Item],
        is_selected: impl Fn(&Entry) -> bool,
    ) -> Result<()> {
        let selected_entries: Vec<Entry> = self.entries.extract_if(.., |entry| is_selected(entry)).collect();
        let unlisted_items: Vec<Item> = selected_entries
            .iter()
            .filter(|entry| items.iter().all(|item| item.path != entry.path))
            .map(|entry| entry.record.to_item(&entry.path))
            .collect();
        for item in unlisted_items.iter().chain(items).rev() {
            if self.find_record(&item.path).is_none() {
                let entry = selected_entries.iter().find(|entry| entry.path == item.path);
                item.uninstall(plan, entry.map(|entry| &entry.record))?;
            }
        }
        Ok(())
    }

    /// Writes the receipt before every other step, so that it covers whatever a killed setup leaves.
    pub fn prepend_save_step(self, plan: &mut Plan) -> Result<()> {
        let path = fs::resolve(&self.path)?;
        self.append_save_step(plan)?;
        if let Some(index) = plan.steps.iter().position(|step| step.path == path) {
            plan.steps[..=index].rotate_right(1);
        }
        Ok(())
    }

    /// Writes or removes the receipt after every other step, so that a killed uninstall can be repeated.
    pub fn append_save_step(mut self, plan: &mut Plan) -> Result<()> {
        if !self.entries.is_empty() {
            self.created_directories.extend(plan.list_new_directories());
            self.created_directories.extend(list_missing_parents(&fs::resolve(&self.path)?));
            plan.write_file(&self.path, serde_json::to_vec_pretty(&self)?)?;
        } else if self.path.exists() {
            plan.remove_file(&self.path, 0)?;
        }
        for legacy_path in &self.legacy_paths {
            plan.remove_file(legacy_path, 0)?;
        }
        for directory in self.created_directories {
            let mut removals = plan.steps.iter().filter(|step| matches!(step.action, Action::Remove));
            if self.entries.is_empty() || removals.any(|step| step.path.starts_with(&directory)) {
                plan.prunable_directories.push(directory);
            }
        }
        Ok(())
    }
}
