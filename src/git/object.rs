//! Object ids, file modes, and one version of a file.

use std::fmt;
use std::str::FromStr;

use gix_object::tree::EntryKind;
use serde::{Deserialize, Serialize};

const SHA1_LENGTH: usize = 40;
const SHA256_LENGTH: usize = 64;

/// A full SHA-1 or SHA-256 object id. It is serialized as its hexadecimal form.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ObjectId {
    hex_digits: [u8; SHA256_LENGTH],
    length: u8,
}

#[derive(Debug, thiserror::Error)]
#[error("invalid object id: expected 40 or 64 lowercase hexadecimal digits")]
pub struct InvalidObjectId;

impl ObjectId {
    pub(super) fn to_gix_id(self) -> gix_hash::ObjectId {
        self.as_str().parse().expect("`from_str` accepts only full object ids")
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.hex_digits[..usize::from(self.length)]).expect("`from_str` accepts only ASCII")
    }

    /// The first seven digits.
    pub fn abbreviate(&self) -> &str {
        &self.as_str()[..7]
    }
}

impl From<&gix_hash::oid> for ObjectId {
    fn from(id: &gix_hash::oid) -> Self {
        let mut hex_digits = [0; SHA256_LENGTH];
        let length = u8::try_from(id.hex_to_buf(&mut hex_digits).len()).expect("an id has at most 64 digits");
        Self { hex_digits, length }
    }
}

impl FromStr for ObjectId {
    type Err = InvalidObjectId;

    fn from_str(hex: &str) -> Result<Self, InvalidObjectId> {
        let is_hexadecimal = hex.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        if !is_hexadecimal || !matches!(hex.len(), SHA1_LENGTH | SHA256_LENGTH) {
            return Err(InvalidObjectId);
        }
        let mut hex_digits = [0; SHA256_LENGTH];
        hex_digits[..hex.len()].copy_from_slice(hex.as_bytes());
        let length = u8::try_from(hex.len()).map_err(|_| InvalidObjectId)?;
        Ok(Self { hex_digits, length })
    }
}

impl TryFrom<String> for ObjectId {
    type Error = InvalidObjectId;

    fn try_from(hex: String) -> Result<Self, InvalidObjectId> {
        hex.parse()
    }
}

impl From<ObjectId> for String {
    fn from(id: ObjectId) -> Self {
        id.as_str().to_owned()
    }
}

impl AsRef<std::ffi::OsStr> for ObjectId {
    fn as_ref(&self) -> &std::ffi::OsStr {
        self.as_str().as_ref()
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl fmt::Debug for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

/// The mode of a tree entry that is not a directory. It is displayed and serialized in git's octal form.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    Serialize,
    Deserialize,
)]
#[serde(try_from = "String", into = "&str")]
pub enum FileMode {
    // Trees written by early versions of git have the second form.
    #[strum(to_string = "100644", serialize = "100664")]
    Regular,
    #[strum(to_string = "100755")]
    Executable,
    #[strum(to_string = "120000")]
    Symlink,
    #[strum(to_string = "160000")]
    Submodule,
}

impl FileMode {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether the object is a file's content, not a link's target or a submodule's commit.
    pub fn is_file(self) -> bool {
        matches!(self, Self::Regular | Self::Executable)
    }
}

impl From<FileMode> for EntryKind {
    fn from(mode: FileMode) -> Self {
        match mode {
            FileMode::Regular => Self::Blob,
            FileMode::Executable => Self::BlobExecutable,
            FileMode::Symlink => Self::Link,
            FileMode::Submodule => Self::Commit,
        }
    }
}

impl TryFrom<String> for FileMode {
    type Error = strum::ParseError;

    fn try_from(octal: String) -> Result<Self, strum::ParseError> {
        octal.parse()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileVersion {
    pub id: ObjectId,
    pub mode: FileMode,
}

impl FileVersion {
    /// Parses two fields of git's output. Returns `None` for an absent file, whose mode is `000000`.
    pub(super) fn parse(mode: &str, id: &str) -> Option<Self> {
        Some(Self { id: id.parse().ok()?, mode: mode.parse().ok()? })
    }
}

/// Formats `ids` as the input of a git command that reads one id from each line.
pub(super) fn format_id_lines(ids: &[ObjectId]) -> String {
    ids.iter().flat_map(|id| [id.as_str(), "\n"]).collect()
}
