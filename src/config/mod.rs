//! Configuration: the provider profile, project policy and format versions.

mod entry;
pub mod format;
pub mod layout;
mod model_id;
pub mod policy;
mod presets;
mod profile;
pub mod profile_editor;
mod profile_path;
mod provider;
pub mod toml_editor;

pub use self::entry::{ProviderEntry, ProviderType, Reasoning};
pub use self::presets::{HostCli, PRESETS, Preset, StructuredOutput};
pub use self::profile::{Profile, SubjectTable, UnknownKey, load_redactor};
pub use self::profile_path::{PROFILE_TEMPLATE, resolve_profile_path};
pub use self::provider::{BYTES_PER_TOKEN, Protocol, Provider, Subject, Transport, find_program_name};
