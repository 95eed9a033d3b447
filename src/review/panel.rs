//! Runs the members of a panel in parallel, and replaces a member that returns no reply by a fallback.

use std::sync::{Mutex, OnceLock};

use super::executor::{AbortReason, CompletedTask, Executor, ProviderRun};
use super::finding::BlockingRule;
use super::progress::ProgressEvent;
use super::result::{Reviewer, Scope, SkippedProvider};
use super::task::Task;
use super::tools::ToolAccess;
use crate::changeset::Snapshot;
use crate::config::Provider;
use crate::context::Context;
use crate::platform::parallel;
use crate::platform::process::lock_mutex;
use crate::providers::{self, Isolation, SandboxPaths, health};
use crate::usage::Usage;

/// The outcome for one member of the panel, from that provider or from a fallback.
pub struct MemberResult<'a> {
    /// `None` if no provider gave any reply.
    pub reviewer: Option<Reviewer>,
    pub run: ProviderRun<'a>,
    pub skipped_providers: Vec<SkippedProvider>,
    /// The usage of every provider that was tried.
    pub usage: Usage,
}

struct PanelRunner<'a, 'b> {
    context: &'b Context,
    executor: &'b Executor<'a>,
    /// Created when the first command reviewer needs it.
    snapshot: OnceLock<Result<Snapshot, String>>,
    /// Each fallback is taken at most once, so that it never counts as two members.
    unused_fallbacks: Mutex<std::slice::Iter<'a, Provider>>,
}

pub fn run_panel<'a>(context: &Context, executor: &Executor<'a>) -> Vec<MemberResult<'a>> {
    let panel = &executor.request.panel;
    let runner = PanelRunner {
        context,
        executor,
        snapshot: OnceLock::new(),
        unused_fallbacks: Mutex::new(panel.fallbacks.iter()),
    };
    parallel::map(&panel.members, panel.members.len(), |member| runner.run_member(member))
}

impl<'a> PanelRunner<'a, '_> {
    fn run_member(&self, member: &Provider) -> MemberResult<'a> {
        let mut result = MemberResult {
            reviewer: None,
            run: ProviderRun { pending_tasks: vec![Task::WholeChange], ..ProviderRun::default() },
            skipped_providers: Vec::new(),
            usage: Usage::default(),
        };
        let mut next_provider = Some(member);
        while let Some(provider) = next_provider {
            let Err(reason) = self.try_provider(provider, &mut result) else { return result };
            let reason = self.executor.request.redactor.redact(&reason);
            tracing::debug!(provider = provider.name, reason, "skipping a provider");
            (self.executor.progress)(ProgressEvent::ProviderSkipped { provider: &provider.name });
            result.skipped_providers.push(SkippedProvider { name: provider.name.clone(), reason });
            next_provider = lock_mutex(&self.unused_fallbacks).next();
        }
        for (name, reason) in self.executor.request.panel.invalid_fallbacks.iter().cloned() {
            result.skipped_providers.push(SkippedProvider { name, reason });
        }
        result
    }

    /// Runs `provider`. Returns the reason if the caller should try the next fallback.
    fn try_provider(&self, provider: &Provider, result: &mut MemberResult<'a>) -> Result<(), String> {
        health::run_healthcheck(self.context, provider).map_err(|error| error.to_string())?;
        let sandbox_paths = if provider.is_command() { Some(self.get_sandbox_paths()?) } else { None };
        let model = providers::create_chat_model(self.context, provider, sandbox_paths);
        let run = self.executor.run_provider(provider, &*model);
        result.usage += run.usage;

        // A FAIL never falls back, even if the provider became unavailable before it had read everything.
        let has_failed =
            run.completed.iter().any(|completed| is_failing(completed, self.executor.input.blocking_rule));
        let abort_reason = run.abort_reason.clone();
        let is_outage =
            matches!(abort_reason, Some(AbortReason::Unavailable(_) | AbortReason::SelfReview(_)));
        if !is_outage || !run.completed.is_empty() {
            result.reviewer = Some(describe_reviewer(provider, model.isolation(), &run));
            result.run = run;
        }
        match abort_reason {
            Some(reason) if reason != AbortReason::CostCapReached && !has_failed => Err(reason.to_string()),
            _ => Ok(()),
        }
    }

    fn get_sandbox_paths(&self) -> Result<&SandboxPaths, String> {
        let snapshot = self.snapshot.get_or_init(|| {
            let request = self.executor.request;
            Snapshot::create(self.context, &request.changeset, &request.redactor)
                .map_err(|error| format!("cannot create the snapshot: {error:#}"))
        });
        snapshot.as_ref().map(|snapshot| &snapshot.paths).map_err(String::clone)
    }
}

fn is_failing(completed: &CompletedTask, rule: BlockingRule) -> bool {
    let reply = &completed.record.reply;
    reply.findings.iter().any(|finding| rule.is_blocking(finding.priority, finding.confidence))
        || (completed.is_scope_evaluated && reply.scope == Some(Scope::OffTarget))
}

fn describe_reviewer(provider: &Provider, isolation: Isolation, run: &ProviderRun) -> Reviewer {
    let mut reviewer = Reviewer {
        name: provider.name.clone(),
        model: provider.entry.model.clone(),
        reported_model: run.completed.iter().find_map(|completed| completed.record.reported_model.clone()),
        fingerprint: provider.compute_fingerprint(),
        isolation: isolation.to_string(),
        bundles: run.completed.len() + run.pending_tasks.len(),
        cached: run.completed.iter().filter(|completed| completed.is_cached).count(),
        ..Reviewer::default()
    };
    for call in run.completed.iter().flat_map(|completed| &completed.record.tool_calls) {
        reviewer.tool_call_count += 1;
        match &call.access {
            Some(ToolAccess::File(path)) => reviewer.files_read.push(path.clone()),
            Some(ToolAccess::Search(pattern)) => reviewer.searches.push(pattern.clone()),
            Some(ToolAccess::Listing) | None => {}
        }
    }
    for values in [&mut reviewer.files_read, &mut reviewer.searches] {
        values.sort_unstable();
        values.dedup();
    }
    reviewer
}
