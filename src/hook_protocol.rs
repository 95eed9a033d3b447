//! The host-neutral form of a hook call. `hosts` translates to and from it; `workflow` decides.

use std::path::PathBuf;

/// Starts every message that cct gives a host. Some hosts send a block's reason back as a prompt.
pub const MESSAGE_PREFIX: &str = "cct:";
/// The stop hook is installed with this timeout, and must respond within it.
pub const STOP_TIMEOUT_SEC: u64 = 300;

#[derive(Debug, Clone)]
pub struct HookInput {
    /// `None` if the host's input could not be read.
    pub session_id: Option<String>,
    /// Where to look for the repository: the agent's working directory, then the session's project.
    pub directories: Vec<PathBuf>,
    /// The host's transcript. Its modification time shows when the agent was last active.
    pub transcript_path: Option<PathBuf>,
    /// The model that does the work, where the host reports it.
    pub model: Option<String>,
    pub event: HookEvent,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HookEvent {
    /// `is_continuation` is set for a resumed, cleared or compacted session.
    SessionStart {
        is_continuation: bool,
    },
    Prompt {
        text: String,
        origin: PromptOrigin,
    },
    /// The user typed the decide command. `arguments` is the text after its name.
    Decision {
        arguments: String,
    },
    /// `is_repeat` is set when this stop follows a block.
    Stop {
        is_repeat: bool,
        last_message: Option<String>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PromptOrigin {
    /// Text typed by the user, which becomes part of the review's request.
    User,
    /// The user ran one of cct's commands. It starts a turn, and is no request.
    Command,
    /// A notification, or the echo of a block's reason.
    Host,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HookResponse {
    /// For a stop: the agent must continue, and is given this reason.
    pub block_reason: Option<String>,
    /// For a session start or a prompt: text to add to the agent's context.
    pub agent_context: Option<String>,
    /// A short message to show to the user.
    pub user_message: Option<String>,
}
