//! What the hooks do: they keep the session's record, and decide whether its agent may stop.

mod stop;
mod turn;

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::mode::{self, DualMode, Mode, ModeInputs};
use super::session::Session;
use super::store::Store;
use super::workspace::Project;
use crate::context::{Context, Host, variables};
use crate::hook_protocol::{HookEvent, HookInput, HookResponse};

/// One hook call of a dual session.
struct HookCall<'a> {
    project: Project<'a>,
    host: Host,
    session: Session,
    /// False if the host's input could not be read.
    has_session_id: bool,
}

/// The session's repository and record, as far as they can be found without a git process.
struct SessionLookup {
    directory: PathBuf,
    store: Option<Store>,
    session: Option<Session>,
    /// The session that a new one continues.
    predecessor: Option<Session>,
}

impl SessionLookup {
    /// Prefers the directory whose repository has the session's record: the agent may have left its project.
    fn find(context: &Context, host: Host, input: &HookInput) -> Self {
        let mut directories: Vec<&Path> = input.directories.iter().map(PathBuf::as_path).collect();
        directories.retain(|directory| directory.is_dir());
        if directories.is_empty() {
            directories.push(&context.working_directory);
        }
        let mut lookup =
            Self { directory: directories[0].to_owned(), store: None, session: None, predecessor: None };
        for directory in directories {
            let Some(store) = Store::locate(directory) else { continue };
            let session = store.read_session(host.name, input.session_id.as_deref().unwrap_or_default());
            if session.is_some() || lookup.store.is_none() {
                lookup =
                    Self { directory: directory.to_owned(), store: Some(store), session, predecessor: None };
            }
            if lookup.session.is_some() {
                return lookup;
            }
        }
        if let (HookEvent::SessionStart { is_continuation: true }, Some(store)) =
            (&input.event, &lookup.store)
        {
            lookup.predecessor = find_predecessor(store, host);
        }
        lookup
    }

    fn resolve_mode(&self, context: &Context) -> Mode {
        // Only an open loop carries the mode to a session with another id.
        let predecessor = self.predecessor.as_ref().filter(|predecessor| predecessor.held_loop.is_some());
        let recorded_mode = self.session.as_ref().or(predecessor).map(|session| session.mode);
        let inputs = ModeInputs::read(context, &self.directory, recorded_mode);
        // `cct enable --global` applies only inside repositories.
        let has_project = self.store.is_some() || inputs.is_requested.is_some();
        let mode = if has_project { mode::resolve_mode(inputs) } else { Mode::Single };
        tracing::debug!(?inputs, ?mode, "resolved the session's mode");
        mode
    }
}

/// The host's latest session in this worktree that holds an open loop or left work unsubmitted.
fn find_predecessor(store: &Store, host: Host) -> Option<Session> {
    let mut sessions = store.read_sessions();
    sessions.retain(|session| session.host_name == host.name && session.worktree_id == store.worktree_id());
    sessions.sort_by_key(|session| session.last_seen_at);
    for session in &mut sessions {
        session.held_loop.take_if(|reference| !store.has_open_loop(&reference.loop_id));
    }
    let holder_index = sessions.iter().rposition(|session| session.held_loop.is_some());
    match holder_index {
        Some(index) => Some(sessions.swap_remove(index)),
        None => sessions.pop().filter(|latest| !latest.turn.changed_paths.is_empty()),
    }
}

/// Whether [`handle_event`] has anything to do for this call. It starts no git process.
pub fn is_active(context: &Context, host: Host, input: &HookInput) -> bool {
    if context.env.is_true(variables::READ_ONLY) {
        return false;
    }
    let lookup = SessionLookup::find(context, host, input);
    let is_session_start = matches!(input.event, HookEvent::SessionStart { .. });
    lookup.resolve_mode(context).is_dual() || (is_session_start && lookup.session.is_some())
}

pub fn handle_event(context: &Context, host: Host, input: &HookInput) -> Result<HookResponse> {
    let lookup = SessionLookup::find(context, host, input);
    let Mode::Dual(mode) = lookup.resolve_mode(context) else {
        // The user resumed a dual session with review off.
        if let (Some(store), Some(session)) = (&lookup.store, &lookup.session) {
            store.remove_session(session)?;
        }
        return Ok(HookResponse::default());
    };
    // Outside a repository, only the session's start reports the error.
    if lookup.store.is_none() && !matches!(input.event, HookEvent::SessionStart { .. }) {
        return Ok(HookResponse::default());
    }
    let call = HookCall::new(context, host, input, lookup, mode)?;
    match &input.event {
        HookEvent::SessionStart { .. } => call.start_session(),
        HookEvent::Prompt { text, origin } => call.receive_prompt(text, *origin),
        HookEvent::Decision { arguments } => call.receive_decision(arguments),
        HookEvent::Stop { is_repeat, last_message } => call.handle_stop(*is_repeat, last_message.as_deref()),
    }
}

impl<'a> HookCall<'a> {
    fn new(
        context: &'a Context,
        host: Host,
        input: &HookInput,
        lookup: SessionLookup,
        mode: DualMode,
    ) -> Result<Self> {
        let project = Project::open(context, &lookup.directory)?;
        let session_id = input.session_id.as_deref().unwrap_or_default();
        // Opening the project may have migrated the session's record.
        let recorded_session = lookup.session.or_else(|| project.store.read_session(host.name, session_id));
        let mut session = recorded_session.unwrap_or_else(|| {
            let mut session =
                Session::new(host.name, session_id, mode, project.store.worktree_id(), context.clock.now());
            if let Some(predecessor) = &lookup.predecessor {
                session.inherit_from(predecessor);
            }
            session
        });
        session.mode = mode;
        if input.model.is_some() {
            session.model.clone_from(&input.model);
        }
        if input.transcript_path.is_some() {
            session.transcript_path.clone_from(&input.transcript_path);
        }
        Ok(Self { project, host, session, has_session_id: input.session_id.is_some() })
    }

    fn save_session(&mut self) -> Result<()> {
        self.session.last_seen_at = self.project.context.clock.now();
        self.project.store.write_session(&self.session)
    }
}
