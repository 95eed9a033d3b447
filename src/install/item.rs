//! An item is one thing that cct installs at one path. A record is what the receipt stores about it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::binary::{self, BinarySignature, OwnedBinary, RecordedCopy};
use super::block::Block;
use super::managed::{self, ManagedFile};
use super::marker::Syntax;
use super::plan::Plan;
use super::seed;
use super::settings;
use super::settings::record::SettingsRecord;
use super::settings::spec::Settings;
use super::status::ItemState;
use crate::platform::fs;
use crate::text;

#[derive(Debug, Clone)]
pub struct Item {
    pub path: PathBuf,
    pub kind: ItemKind,
}

#[derive(Debug, Clone)]
pub enum ItemKind {
    /// cct owns the whole file.
    Managed(ManagedFile),
    /// cct owns the lines between two markers.
    Block(Block),
    /// Created once with this content, and then the user's.
    Template(String),
    /// Entries in a JSON file of the user's.
    Settings(Settings),
    OwnedBinary(OwnedBinary),
    /// A copy, on `PATH`, of the running binary at this path.
    BinaryCopy(PathBuf),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Managed,
    Seed {
        sha256: String,
    },
    Settings(SettingsRecord),
    OwnedBinary,
    BinaryCopy(BinarySignature),
    /// A copy that cct 0.1.0 installed.
    #[serde(rename = "binary")]
    UnsignedBinaryCopy,
}

impl Record {
    pub fn to_recorded_copy(record: Option<&Self>) -> RecordedCopy<'_> {
        match record {
            Some(Self::BinaryCopy(signature)) => RecordedCopy::Signed(signature),
            Some(Self::UnsignedBinaryCopy) => RecordedCopy::Unsigned,
            _ => RecordedCopy::Absent,
        }
    }

    fn to_settings_record(record: Option<&Self>) -> Option<&SettingsRecord> {
        match record {
            Some(Self::Settings(settings_record)) => Some(settings_record),
            _ => None,
        }
    }

    /// Returns an item with enough detail to uninstall what this record describes.
    pub fn to_item(&self, path: &Path) -> Item {
        let kind = match self {
            Self::Managed => return Item::managed(path.to_owned(), ""),
            Self::Seed { .. } => ItemKind::Template(String::new()),
            Self::Settings(_) => {
                ItemKind::Settings(Settings { can_have_comments: true, ..Settings::default() })
            }
            Self::OwnedBinary => {
                ItemKind::OwnedBinary(OwnedBinary { source: PathBuf::new(), link_target: None })
            }
            Self::BinaryCopy(_) | Self::UnsignedBinaryCopy => ItemKind::BinaryCopy(PathBuf::new()),
        };
        Item { path: path.to_owned(), kind }
    }
}

impl Item {
    /// The extension of `path` selects the marker's comment syntax. A JSON `body` must be a
    /// pretty-printed object with at least one member.
    pub fn managed(path: PathBuf, body: impl Into<String>) -> Self {
        let body = format!("{}\n", body.into().trim_end());
        Self { path, kind: ItemKind::Managed(ManagedFile { body, predecessor_signatures: &[] }) }
    }

    /// Lets a managed file replace the predecessor's without `--force`. Each signature is the SHA-256 of
    /// that file, or a substring that only it contains.
    pub fn with_predecessor_signatures(mut self, signatures: &'static [&'static str]) -> Self {
        if let ItemKind::Managed(file) = &mut self.kind {
            file.predecessor_signatures = signatures;
        }
        self
    }

    pub fn settings(path: PathBuf, settings: Settings) -> Self {
        Self { path, kind: ItemKind::Settings(settings) }
    }

    pub(super) fn template(path: PathBuf, body: impl Into<String>) -> Self {
        Self { path, kind: ItemKind::Template(body.into()) }
    }

    pub(super) fn block(path: PathBuf, block: Block) -> Self {
        Self { path, kind: ItemKind::Block(block) }
    }

    /// Whether the file has cct's marker or hooks, which needs no receipt.
    pub(super) fn has_marker(&self) -> bool {
        let Some(content) = fs::read_text(&self.path) else { return false };
        match &self.kind {
            ItemKind::Managed(_) => {
                managed::parse_file(content.as_bytes(), Syntax::detect(&self.path)).is_some()
            }
            ItemKind::Settings(_) => settings::handlers::has_cct_hook_text(&content),
            _ => false,
        }
    }

    /// Adds the item to `plan`, and updates `record` to what the receipt must then contain.
    pub(super) fn install(&self, plan: &mut Plan, record: &mut Option<Record>) -> Result<ItemState> {
        let path = &self.path;
        let state;
        match &self.kind {
            ItemKind::Managed(file) => {
                state = file.install(plan, path)?;
                *record = Some(Record::Managed);
            }
            ItemKind::Block(block) => state = block.install(plan, path)?,
            ItemKind::Template(body) => {
                state = seed::install_template(plan, path, body)?;
                if state == ItemState::Missing {
                    *record = Some(Record::Seed { sha256: text::sha256(body) });
                }
            }
            ItemKind::Settings(spec) => {
                let mut settings_record = Record::to_settings_record(record.as_ref()).cloned();
                state = settings::install_settings(spec, plan, path, &mut settings_record)?;
                *record = settings_record.map(Record::Settings);
            }
            ItemKind::OwnedBinary(owned_binary) => {
                state = owned_binary.install(plan, path);
                *record = Some(Record::OwnedBinary);
            }
            ItemKind::BinaryCopy(source) => {
                state = binary::install_copy(plan, path, source, Record::to_recorded_copy(record.as_ref()))?;
                // A binary that the user put at `path` is not recorded, so uninstall leaves it.
                if state != ItemState::Current || record.is_some() {
                    *record = Some(Record::BinaryCopy(BinarySignature::compute(source)?));
                }
            }
        }
        tracing::debug!(path = %path.display(), %state, "compared an item with the disk");
        Ok(state)
    }

    pub(super) fn uninstall(&self, plan: &mut Plan, record: Option<&Record>) -> Result<()> {
        let path = &self.path;
        match &self.kind {
            ItemKind::Managed(_) => managed::uninstall_file(plan, path),
            ItemKind::Block(block) => block.uninstall(plan, path),
            ItemKind::Template(_) => seed::uninstall_template(
                plan,
                path,
                |content| matches!(record, Some(Record::Seed { sha256 }) if *sha256 == text::sha256(content)),
            ),
            ItemKind::Settings(spec) => {
                settings::uninstall_settings(spec, plan, path, Record::to_settings_record(record))
            }
            ItemKind::OwnedBinary(_) => {
                plan.discard_file(path);
                Ok(())
            }
            ItemKind::BinaryCopy(_) if record.is_none() => Ok(()),
            ItemKind::BinaryCopy(source) => {
                binary::uninstall_copy(plan, path, source, Record::to_recorded_copy(record))
            }
        }
    }
}
