//! The reply cache. A cache that cannot be read or written costs time, and never changes a result.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::reply::Reply;
use super::tools::ToolCallRecord;
use crate::platform::fs::{self, EvictionLimit};

/// The limit for each of the 16 shard directories, so the cache stays near 64 MiB.
const SHARD_EVICTION_LIMIT: EvictionLimit = EvictionLimit::Bytes(4 << 20);
const MAX_FILE_NAME_LENGTH: usize = 40;

/// The outcome of one conversation with a reviewer.
#[derive(Serialize, Deserialize)]
pub struct ReplyRecord {
    pub reply: Reply,
    pub reported_model: Option<String>,
    /// The reply is valid only while each of these calls returns the same result.
    pub tool_calls: Vec<ToolCallRecord>,
    /// Why an HTTP reviewer replied without tools.
    pub no_tools_reason: Option<NoToolsReason>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum NoToolsReason {
    #[strum(to_string = "its entry has `tools = false`")]
    Disabled,
    #[strum(to_string = "its model or server does not support tool calls")]
    Unsupported,
    #[strum(to_string = "tool results do not fit its context beside the change")]
    ContextTooSmall,
    #[strum(to_string = "it kept calling tools past the limit, so it was asked again without them")]
    EndlessCalls,
}

#[derive(Clone, Copy)]
pub struct ReplyCache<'a> {
    pub directory: &'a Path,
}

impl ReplyCache<'_> {
    fn build_shard_path(self, key: &str) -> PathBuf {
        self.directory.join("replies-v1").join(&key[..1])
    }

    pub fn get(self, key: &str) -> Option<ReplyRecord> {
        let bytes = std::fs::read(self.build_shard_path(key).join(format!("{key}.json"))).ok()?;
        serde_json::from_slice(&bytes)
            .inspect_err(|error| tracing::debug!(key, %error, "invalid cache entry"))
            .ok()
    }

    pub fn insert(self, key: &str, record: &ReplyRecord) {
        let shard_path = self.build_shard_path(key);
        let bytes = serde_json::to_vec(record).expect("a reply record is valid JSON");
        if let Err(error) = fs::write_cache_file(&shard_path.join(format!("{key}.json")), &bytes) {
            tracing::debug!(key, %error, "cannot write the cache entry");
        } else if key.ends_with('0') {
            // Listing a shard is slow, so only one insertion in 16 does it.
            fs::evict_oldest_entries(&shard_path, SHARD_EVICTION_LIMIT);
        }
    }

    /// Stores a provider's latest unusable reply for the user to read, and returns its path.
    pub fn save_unusable_reply(self, provider_name: &str, redacted_reply: &str) -> Option<PathBuf> {
        let stem: String =
            provider_name.chars().filter(char::is_ascii_alphanumeric).take(MAX_FILE_NAME_LENGTH).collect();
        let path = self.directory.join(format!("failed/{stem}.txt"));
        fs::write_cache_file(&path, redacted_reply.as_bytes())
            .inspect_err(|error| tracing::debug!(%error, "cannot save the unusable reply"))
            .ok()?;
        Some(path)
    }
}
