//! The queries that a review runs once, and can start before it needs their results.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::command::run_command;
use super::repository::Repository;
use crate::platform::process::lock_mutex;

#[derive(Debug, Clone, Copy)]
pub enum MemoizedQuery {
    /// One `TAG MODE ID STAGE\tPATH` record for each entry of the index.
    IndexEntries,
    /// The name of each of git's settings, one to a line.
    SettingNames,
}

/// A query holds its lock while it runs.
#[derive(Debug, Default)]
pub(super) struct MemoizedOutputs {
    index_entries: Mutex<Option<Arc<Vec<u8>>>>,
    setting_names: Mutex<Option<Arc<Vec<u8>>>>,
}

impl Repository {
    /// Runs `query` on another thread. If it fails, its first reader runs it again and reports the error.
    pub fn start_query(&self, query: MemoizedQuery) {
        let repository = self.clone();
        std::thread::spawn(move || repository.capture_memoized_output(query));
    }

    pub(super) fn capture_memoized_output(&self, query: MemoizedQuery) -> Result<Arc<Vec<u8>>> {
        let outputs = &self.memoized_outputs;
        let (slot, arguments): (_, &[&str]) = match query {
            MemoizedQuery::IndexEntries => (&outputs.index_entries, &["ls-files", "-z", "-v", "--stage"]),
            MemoizedQuery::SettingNames => (&outputs.setting_names, &["config", "--list", "--name-only"]),
        };
        let mut slot = lock_mutex(slot);
        if let Some(output) = &*slot {
            return Ok(Arc::clone(output));
        }
        let output = run_command(self.build_git_command().args(arguments), &[])?;
        Ok(Arc::clone(slot.insert(Arc::new(output))))
    }
}
