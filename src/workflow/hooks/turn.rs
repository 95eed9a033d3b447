//! The hooks that start a session or a turn.

use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use super::HookCall;
use crate::config::Profile;
use crate::context::variables;
use crate::hook_protocol::{HookResponse, MESSAGE_PREFIX, PromptOrigin};
use crate::workflow::caller::Caller;
use crate::workflow::gate::GateStatus;
use crate::workflow::messages::{describe_decision, format_blocking_findings, format_decide_command};
use crate::workflow::mode::{Enforcement, read_requested_mode};
use crate::workflow::session::{SessionStatus, collect_uncommitted_files};
use crate::workflow::settings::SessionSettings;
use crate::workflow::state::Decision;
use crate::workflow::work::Work;
use crate::workflow::workspace::{AccessMode, AuthorshipHint, Workspace};
use crate::workflow::{decide, publish};
use crate::{assets, error};

impl<'a> HookCall<'a> {
    /// Records the session's settings, and returns the agent's context.
    pub(super) fn start_session(mut self) -> Result<HookResponse> {
        let context = self.project.context;
        let lock = self.project.try_lock_rounds(Duration::ZERO)?;
        let workspace = self.load_workspace_for_new_turn()?;
        // A session that is resumed without the launcher keeps its settings.
        let previous_settings = self.session.settings.take();
        let mut settings = match &previous_settings {
            Some(settings) if read_requested_mode(&context.env).is_none() => settings.clone(),
            _ => SessionSettings::from_context(context)?,
        };
        // It also keeps what `HEAD~1` meant at first, unless the user names another base.
        let same_base_settings =
            previous_settings.filter(|previous| previous.base_revision == settings.base_revision);
        settings.resolved_base = same_base_settings.and_then(|previous| previous.resolved_base);
        settings.resolved_base = settings.resolve_base(&workspace.build_base_resolver()).unwrap_or_default();
        self.session.settings = Some(settings.clone());
        if self.session.status == SessionStatus::Idle {
            self.session.status = SessionStatus::Started;
        }
        self.save_session()?;

        let work = Work::locate(&workspace, &settings, None)?;
        let mut response = HookResponse {
            agent_context: Some(self.build_agent_context(&settings, &work)),
            ..HookResponse::default()
        };
        if work.build_loop.is_none() {
            return Ok(response);
        }
        let status = work.evaluate_status(&workspace, lock.is_some());
        publish::refresh_summary(&workspace, &work, &status);
        if status.is_stop_blocked() || matches!(status, GateStatus::Tripped(_) | GateStatus::Rejected) {
            let findings = format_blocking_findings(work.build_loop.as_ref());
            let notice = format!("{MESSAGE_PREFIX} a review is open: {}.{findings}", status.describe_cause());
            let next_step = status.describe_next_step(Some(self.host));
            response
                .agent_context
                .get_or_insert_default()
                .push_str(&format!("\n{notice}\nNext: {next_step}.\n"));
            response.user_message = Some(notice);
        }
        Ok(response)
    }

    /// Attributes the commits since the last hook, and takes the baseline of the coming turn.
    fn load_workspace_for_new_turn(&mut self) -> Result<Workspace<'a>> {
        let workspace =
            Workspace::load(self.project.clone(), AuthorshipHint::Neutral, AccessMode::ReadWrite)?;
        let uncommitted_files =
            workspace.list_uncommitted_entries().ok().map(|entries| collect_uncommitted_files(&entries));
        let now = workspace.context.clock.now();
        self.session.prepare_turn(
            workspace.store.worktree_id(),
            uncommitted_files,
            workspace.ledger.next_sequence(),
            now,
        );
        Ok(workspace)
    }

    fn build_agent_context(&self, settings: &SessionSettings, work: &Work) -> String {
        let mut reviewer_names = settings.providers.clone();
        if reviewer_names.is_empty() {
            let profile = Profile::load_from(self.project.context, &settings.profile_path);
            reviewer_names = profile.map_or_default(|profile| profile.list_peers(Some(self.host)));
        }
        let reviewers =
            if reviewer_names.is_empty() { "a second model".into() } else { reviewer_names.join(" and ") };
        let layout =
            work.changeset.as_ref().map_or_default(|changeset| changeset.policy_or_default().layout.clone());
        let submit_time = match self.session.mode.enforcement {
            Enforcement::Block => "Before you end a turn in which you changed files",
            Enforcement::Warn => "When a phase of work ends",
        };
        let template_values = [
            ("reviewer", reviewers.as_str()),
            ("scope", &settings.focus.to_string()),
            ("specs", layout.specs_directory()),
            ("submit_time", submit_time),
            ("submit", &self.host.format_command("review-submit")),
            ("decide", &format_decide_command(Some(self.host), "approve|reject|retry")),
        ];
        assets::fill_template(assets::read_text(&assets::EMBEDDED_DIRECTORY, "session.md"), &template_values)
    }

    /// Starts a turn. Only the user's own prompts become part of the request or restart the timer.
    pub(super) fn receive_prompt(mut self, text: &str, origin: PromptOrigin) -> Result<HookResponse> {
        if origin == PromptOrigin::Host && self.session.status == SessionStatus::Working {
            return Ok(HookResponse::default());
        }
        let lock = self.project.store.try_lock_rounds(self.project.store.worktree_id(), Duration::ZERO)?;
        let is_request = origin == PromptOrigin::User && !text.trim().is_empty();
        let redactor = is_request.then(|| self.project.load_redactor());
        let workspace = self.load_workspace_for_new_turn()?;
        self.session.begin_turn();
        if let Some(redactor) = redactor {
            self.session.record_prompt(&redactor.redact(text.trim()));
        }
        let agent_context = self.session.deferred_warning.take();
        self.save_session()?;

        if let Some(lock) = lock
            && origin != PromptOrigin::Host
            && !workspace.loops.is_empty()
        {
            let work = Work::locate(&workspace, &self.session.settings.clone().unwrap_or_default(), None)?;
            if let Some(mut review_loop) = work.build_loop {
                review_loop.restart_timer(workspace.context.clock.now());
                workspace.store.write_loop(&review_loop, &lock)?;
            }
        }
        Ok(HookResponse { agent_context, ..HookResponse::default() })
    }

    /// `arguments` is a decision, and then the reason for it.
    pub(super) fn receive_decision(mut self, arguments: &str) -> Result<HookResponse> {
        let context = self.project.context;
        if context.env.is_true(variables::UNATTENDED) {
            return Ok(HookResponse::default());
        }
        let (name, reason) =
            arguments.trim().split_once(char::is_whitespace).unwrap_or((arguments.trim(), ""));
        let message = match Decision::from_str(name.trim_end_matches([':', ',', '.']), true) {
            Ok(decision) => {
                let caller = Caller::for_session(context, self.host, self.session.clone())?;
                match decide::apply_decision(self.project.clone(), &caller, decision, Some(reason)) {
                    Ok(()) => describe_decision(decision).to_owned(),
                    Err(error) => format!("nothing was recorded: {}", error::format_with_hint(&error)),
                }
            }
            Err(_) => format!(
                "nothing was recorded: type {}.",
                format_decide_command(Some(self.host), "approve|reject|retry")
            ),
        };
        self.load_workspace_for_new_turn()?;
        self.session.begin_turn();
        self.save_session()?;
        let message = format!("{MESSAGE_PREFIX} {message}");
        Ok(HookResponse {
            block_reason: None,
            agent_context: Some(message.clone()),
            user_message: Some(message),
        })
    }
}
