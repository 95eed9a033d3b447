//! The installer. A list of items becomes one plan, which is checked completely and then applied.
//!
//! `plan`, `backup` and `apply` change files. Each kind of item has a module that adds steps to a plan.
//! `home`, `project` and `templates` list the items of each command.

mod apply;
mod backup;
mod binary;
pub mod block;
pub mod documents;
mod generators;
pub mod home;
mod item;
pub mod json;
mod managed;
mod marker;
mod plan;
mod predecessor;
pub mod project;
mod project_checks;
mod receipt;
mod seed;
mod settings;
mod status;
pub mod templates;
pub mod tools;

pub use self::home::HostItems;
pub use self::item::Item;
pub use self::plan::{Action, ConflictPolicy, Plan, Step};
pub use self::receipt::RECEIPT_FILE;
pub use self::settings::handlers::{HOOK_MARKER, is_cct_hook_command};
pub use self::settings::record::ArrayEntry;
pub use self::settings::spec::Settings;
pub use self::status::{ItemState, ItemStatus};
