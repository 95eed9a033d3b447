//! The gated review loop. `docs/architecture.md` describes its states and the base's precedence.
//!
//! `state`, `breakers`, `gate`, `stop`, `session`, `mode::resolve_mode` and `base::select` decide, and do
//! no I/O. `workspace`, `work` and `store` gather and keep their inputs. Each other module is one command.

mod base;
mod breakers;
pub mod caller;
pub mod complete;
mod completed;
pub mod decide;
pub mod enable;
mod feature;
pub mod gate;
pub mod history;
pub mod hooks;
pub mod messages;
pub mod mode;
pub mod one_off;
pub mod options;
mod publish;
pub mod resolve;
mod session;
mod settings;
pub mod state;
pub mod status;
mod stop;
mod store;
pub mod submit;
mod tracking;
pub mod unattended;
pub mod verify;
mod work;
mod workspace;

pub use self::workspace::Project;
