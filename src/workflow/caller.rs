//! Who runs a command: a host's agent in a dual session, an agent in a single one, or the user.

use std::io::IsTerminal;

use anyhow::Result;

use super::mode::{self, Mode, ModeInputs};
use super::session::{Session, SessionStatus};
use super::settings::SessionSettings;
use super::store::Store;
use crate::context::{Context, Host, variables};
use crate::error::Exit;

#[derive(Debug, Clone)]
pub struct Caller {
    pub host: Option<Host>,
    /// `None` outside a dual session.
    pub session: Option<Session>,
    /// Whether the host gave the session's id. Otherwise `session` is the most recently active one.
    pub is_session_certain: bool,
    /// Whether review is on here, so that unreviewed work shuts the gate.
    pub is_dual: bool,
    /// The settings that the session recorded, else those of the environment.
    pub settings: SessionSettings,
}

impl Caller {
    pub fn identify(context: &Context, store: &Store) -> Result<Self> {
        let inputs = ModeInputs::read(context, &context.working_directory, None);
        let ambient_mode = mode::resolve_mode(inputs);
        let Some(invoking_host) = context.detect_host() else {
            let is_dual = ambient_mode.is_dual();
            let settings = SessionSettings::from_context(context)?;
            return Ok(Self { host: None, session: None, is_session_certain: false, is_dual, settings });
        };
        let host = invoking_host.host;
        let recorded_session = match &invoking_host.session_id {
            Some(session_id) => store.read_session(host.name, session_id),
            None => find_latest_session(store, host, ambient_mode),
        };
        // The agent controls the variables of its own commands, so they cannot end a recorded session.
        let mut session = recorded_session.filter(|session| {
            let is_requested = inputs.is_requested.filter(|is_requested| *is_requested);
            mode::resolve_mode(ModeInputs { is_requested, recorded: Some(session.mode), ..inputs }).is_dual()
        });
        if let (None, Some(session_id), Mode::Dual(mode)) =
            (&session, &invoking_host.session_id, ambient_mode)
        {
            session =
                Some(Session::new(host.name, session_id, mode, store.worktree_id(), context.clock.now()));
        }
        let settings = match session.as_ref().and_then(|session| session.settings.clone()) {
            Some(settings) => settings,
            None => SessionSettings::from_context(context)?,
        };
        Ok(Self {
            host: Some(host),
            is_dual: session.is_some() || ambient_mode.is_dual(),
            is_session_certain: invoking_host.session_id.is_some(),
            session,
            settings,
        })
    }

    pub fn for_session(context: &Context, host: Host, session: Session) -> Result<Self> {
        let settings = match &session.settings {
            Some(settings) => settings.clone(),
            None => SessionSettings::from_context(context)?,
        };
        Ok(Self {
            host: Some(host),
            session: Some(session),
            is_session_certain: true,
            is_dual: true,
            settings,
        })
    }

    /// The name of the host whose work is reviewed.
    pub fn subject_name(&self) -> &'static str {
        self.host.map_or("human", |host| host.0.name)
    }

    pub fn subject_model(&self) -> Option<String> {
        self.session.as_ref()?.model.clone()
    }

    /// The host in which the user can type a decision. In a single session no hook would receive it.
    pub fn get_decision_host(&self) -> Option<Host> {
        self.host.filter(|_| self.is_dual)
    }
}

/// For a host whose shell has no session id.
fn find_latest_session(store: &Store, host: Host, ambient_mode: Mode) -> Option<Session> {
    let mut sessions = store.read_sessions();
    sessions.retain(|session| {
        session.host_name == host.name && (ambient_mode.is_dual() || session.status != SessionStatus::Idle)
    });
    sessions
        .into_iter()
        .max_by_key(|session| (session.worktree_id == store.worktree_id(), session.last_seen_at))
}

/// Whether the user runs this command in a terminal of their own.
pub fn is_run_by_user(context: &Context) -> bool {
    std::io::stdin().is_terminal()
        && std::io::stdout().is_terminal()
        && context.detect_host().is_none()
        && !context.env.is_true(variables::UNATTENDED)
}

pub fn reject_nested_review(context: &Context) -> Result<()> {
    if context.env.is_true(variables::READ_ONLY) {
        return Err(Exit::Usage.error("a reviewer cannot start another review", "judge the change yourself"));
    }
    Ok(())
}
