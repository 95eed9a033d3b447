//! Reads `providers.toml`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use strum::VariantArray;
use toml_edit::{Document, Item};

use super::entry::{EntryError, KEY_ALIASES, ProviderEntry};
use super::format::check_format_version;
use super::presets::{HostCli, PRESETS};
use super::profile_path::resolve_profile_path;
use super::provider::Provider;
use crate::context::{Context, Host};
use crate::error::{Exit, find_nearest_choice, suggest_choice};
use crate::platform::fs;
use crate::platform::path::display_path;
use crate::secrets::Redactor;
use crate::text::{self, to_single_line};

/// The subject for a terminal without a host, and for any host that has no key of its own.
pub(super) const DEFAULT_SUBJECT: &str = "default";
const FORMAT_VERSION: u32 = 1;
/// Keys that only the predecessor reads.
const PREDECESSOR_KEYS: [&str; 2] = ["version", "conformance_command"];

/// The two tables under `[defaults]`, which map a subject to provider names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum SubjectTable {
    PeerFor,
    FallbackChain,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a provider's name, or a list of names")]
enum NameList {
    Single(String),
    Multiple(Vec<String>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawDefaults {
    peer_for: BTreeMap<String, NameList>,
    fallback_chain: BTreeMap<String, NameList>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawProfile {
    defaults: RawDefaults,
    providers: BTreeMap<String, ProviderEntry>,
}

struct NamedEntry {
    name: String,
    line_number: usize,
    /// Every key in the table, known or not.
    keys: Vec<String>,
    entry: ProviderEntry,
}

/// A key in a provider's table that cct does not read.
#[derive(Debug, thiserror::Error)]
#[error("{message}; {hint}")]
pub struct UnknownKey {
    pub message: String,
    pub hint: String,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    message: String,
    span: Option<Range<usize>>,
}

impl SyntaxError {
    fn new(message: &str, span: Option<Range<usize>>) -> Self {
        // The message can quote a value.
        Self { message: Redactor::default().redact(message.trim()), span }
    }

    fn to_user_error(&self, path: &Path, source: &str) -> anyhow::Error {
        let mut location = display_path(path);
        let mut hint = "fix that line; `cct guide profile` lists the keys";
        if let Some(span) = &self.span {
            let line_number = text::find_line_number(source, span.start);
            location += &format!(":{line_number}");
            let line = source.lines().nth(line_number - 1).unwrap_or_default();
            if !line.trim_start().starts_with('#') && line.matches('"').count() > 2 {
                hint =
                    "put a value that contains double quotes in single quotes: command = 'tool \"argument\"'";
            }
        }
        Exit::BadData.error(format!("{location}: {self}"), hint)
    }
}

pub struct Profile {
    pub path: PathBuf,
    peer_for: BTreeMap<String, Vec<String>>,
    fallback_chain: BTreeMap<String, Vec<String>>,
    /// In the order of the file.
    entries: Vec<NamedEntry>,
}

impl Profile {
    /// A missing file is an empty profile.
    pub fn load(context: &Context) -> Result<Self> {
        Self::load_from(context, &context.directories.profile)
    }

    pub fn load_from(context: &Context, configured_path: &Path) -> Result<Self> {
        let path = resolve_profile_path(context, configured_path);
        Self::parse(&path, &read_source(&path)?)
    }

    pub fn parse(path: &Path, source: &str) -> Result<Self> {
        let document = parse_document(source).map_err(|error| error.to_user_error(path, source))?;
        let version = document.get("cct_format").and_then(Item::as_integer).unwrap_or(0);
        check_format_version(path, version.try_into().unwrap_or(0), FORMAT_VERSION)?;
        Self::from_document(path, document).map_err(|error| error.to_user_error(path, source))
    }

    /// Like [`Self::parse`], for text that is not on disk, where a line number would be meaningless.
    pub(super) fn parse_edited_source(path: &Path, source: &str) -> Result<Self, SyntaxError> {
        Self::from_document(path, parse_document(source)?)
    }

    fn from_document(path: &Path, document: Document<String>) -> Result<Self, SyntaxError> {
        let mut entries = Vec::new();
        if let Some(providers) = document.get("providers").and_then(Item::as_table_like) {
            for (name, item) in providers.iter() {
                let offset = providers.key(name).and_then(toml_edit::Key::span).map_or(0, |span| span.start);
                let table = item.as_table_like();
                entries.push(NamedEntry {
                    name: name.to_owned(),
                    line_number: text::find_line_number(document.raw(), offset),
                    keys: table.map_or_default(|table| table.iter().map(|(key, _)| key.to_owned()).collect()),
                    entry: ProviderEntry::default(),
                });
            }
        }
        let mut raw_profile: RawProfile = toml_edit::de::from_document(document)
            .map_err(|error| SyntaxError::new(error.message(), error.span()))?;
        for named in &mut entries {
            named.entry = raw_profile.providers.remove(&named.name).unwrap_or_default();
        }
        entries.sort_by_key(|named| named.line_number);
        Ok(Self {
            path: path.to_owned(),
            peer_for: normalize_name_lists(raw_profile.defaults.peer_for),
            fallback_chain: normalize_name_lists(raw_profile.defaults.fallback_chain),
            entries,
        })
    }

    fn find_entry(&self, name: &str) -> Option<&NamedEntry> {
        self.entries.iter().find(|named| named.name == name)
    }

    pub fn has_entry(&self, name: &str) -> bool {
        self.find_entry(name).is_some()
    }

    pub(super) fn has_key(&self, name: &str, key: &str) -> bool {
        self.find_entry(name).is_some_and(|named| named.keys.iter().any(|other| other == key))
    }

    /// The unknown keys of every provider.
    pub fn list_unknown_keys(&self) -> Vec<UnknownKey> {
        self.entries.iter().flat_map(|named| self.list_unknown_entry_keys(&named.name)).collect()
    }

    pub fn list_unknown_entry_keys(&self, name: &str) -> Vec<UnknownKey> {
        let entry_keys = ProviderEntry::list_keys();
        let mut known_keys: Vec<&str> = entry_keys.iter().map(String::as_str).collect();
        known_keys.extend(KEY_ALIASES.map(|(alias, _)| alias));
        known_keys.extend(PREDECESSOR_KEYS);
        let keys = self.find_entry(name).map_or_default(|named| named.keys.as_slice());
        let name = to_single_line(name);
        let mut unknown_keys = Vec::new();
        for key in keys.iter().filter(|key| !known_keys.contains(&key.as_str())) {
            let suggestion = match find_nearest_choice(key, known_keys.iter().copied()) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => "`cct guide profile` lists the keys;".into(),
            };
            let key = to_single_line(key);
            unknown_keys.push(UnknownKey {
                message: format!("provider `{name}` has the unknown key `{key}`, which cct ignores"),
                hint: format!("{suggestion} `cct provider set {name} {key}=` removes it"),
            });
        }
        unknown_keys
    }

    /// The names of the entries, then those of the host CLIs that `[defaults]` names without an entry.
    pub fn list_names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.entries.iter().map(|named| named.name.as_str()).collect();
        for cli in HostCli::VARIANTS {
            if self.is_in_defaults(cli.as_str()) && !self.has_entry(cli.as_str()) {
                names.push(cli.as_str());
            }
        }
        names
    }

    /// Whether `name` is a default reviewer or a fallback.
    pub fn is_in_defaults(&self, name: &str) -> bool {
        self.peer_for.values().chain(self.fallback_chain.values()).flatten().any(|other| other == name)
    }

    pub fn get_provider(&self, name: &str) -> Result<Provider> {
        self.validate_provider_exists(name)?;
        self.build_provider(name).map_err(|error| {
            let line_number = self.find_entry(name).map_or(0, |named| named.line_number);
            Exit::BadData.error(
                format!("{}:{line_number}: provider `{name}`: {error}", display_path(&self.path)),
                format!("fix it with `cct provider set {name} KEY=VALUE`"),
            )
        })
    }

    pub(super) fn build_provider(&self, name: &str) -> Result<Provider, EntryError> {
        Provider::new(name, self.find_entry(name).map_or_default(|named| named.entry.clone()))
    }

    /// Fails, with a suggestion, if the profile has no provider `name`.
    pub fn validate_provider_exists(&self, name: &str) -> Result<()> {
        if self.list_names().contains(&name) {
            return Ok(());
        }
        let exit_code = if self.is_in_defaults(name) { Exit::BadData } else { Exit::Usage };
        let name = to_single_line(name);
        let hint = if PRESETS.contains_key(&name) || self.entries.is_empty() {
            format!("add it with `cct provider add {name}`")
        } else {
            suggest_choice(&name, self.list_names())
        };
        Err(exit_code.error(format!("there is no provider `{name}` in `{}`", display_path(&self.path)), hint))
    }

    pub(super) fn get_table(&self, table: SubjectTable) -> &BTreeMap<String, Vec<String>> {
        match table {
            SubjectTable::PeerFor => &self.peer_for,
            SubjectTable::FallbackChain => &self.fallback_chain,
        }
    }

    /// The names that `table` has for `host`, else for the default subject.
    pub fn get_names(&self, table: SubjectTable, host: Option<Host>) -> &[String] {
        let table = self.get_table(table);
        let host_names = host.and_then(|host| table.get(host.name));
        host_names.or(table.get(DEFAULT_SUBJECT)).map_or(&[], Vec::as_slice)
    }

    /// The default reviewers of `host`. The default subject's list does not apply a host's CLI to itself.
    pub fn list_peers(&self, host: Option<Host>) -> Vec<String> {
        let mut names = self.get_names(SubjectTable::PeerFor, host).to_vec();
        if host.is_some_and(|host| !self.peer_for.contains_key(host.name)) {
            names.retain(|name| self.may_review_host(name, host));
        }
        names
    }

    /// An invalid entry counts as allowed, so that its own error is reported when it is used.
    pub(super) fn may_review_host(&self, name: &str, host: Option<Host>) -> bool {
        self.build_provider(name).ok().is_none_or(|provider| provider.may_review_host(host))
    }

    /// A redactor for every key that the profile names, and for the secrets in the environment.
    pub fn build_redactor(&self, context: &Context) -> Redactor {
        let mut redactor = build_environment_redactor(context);
        for named in &self.entries {
            let Ok(provider) = self.build_provider(&named.name) else { continue };
            if let Some(variable) = &provider.entry.api_key_env
                && let Some(key) = context.env.get(variable)
            {
                redactor.register_secret_value(key);
            }
            for secret in provider.list_url_secrets() {
                redactor.register_secret_value(&secret);
            }
        }
        redactor
    }
}

/// [`Profile::build_redactor`] for the user's profile, or for the environment alone if that is invalid.
pub fn load_redactor(context: &Context) -> Redactor {
    match Profile::load(context) {
        Ok(profile) => profile.build_redactor(context),
        Err(_) => build_environment_redactor(context),
    }
}

fn build_environment_redactor(context: &Context) -> Redactor {
    let mut redactor = Redactor::default();
    for (name, value) in context.env.iter() {
        redactor.register_variable_secret(&name.to_string_lossy(), &value.to_string_lossy());
    }
    redactor
}

pub(super) fn read_source(path: &Path) -> Result<String> {
    String::from_utf8(fs::read(path)?.unwrap_or_default()).map_err(|_| {
        Exit::BadData.error(format!("`{}` is not UTF-8 text", display_path(path)), "save it as UTF-8")
    })
}

fn parse_document(source: &str) -> Result<Document<String>, SyntaxError> {
    Document::parse(source.to_owned()).map_err(|error| SyntaxError::new(error.message(), error.span()))
}

fn normalize_name_lists(table: BTreeMap<String, NameList>) -> BTreeMap<String, Vec<String>> {
    let mut normalized_lists = BTreeMap::new();
    for (subject, list) in table {
        let mut names = match list {
            NameList::Single(name) => vec![name],
            NameList::Multiple(names) => names,
        };
        names.retain(|name| !name.is_empty());
        normalized_lists.insert(subject, names);
    }
    normalized_lists
}
