//! Runs one provider over the whole change: cached replies first, then parallel conversations.
//! A request that overflows the provider's context is split further.

use std::sync::Mutex;

use super::cache::{ReplyCache, ReplyRecord};
use super::conversation::{CostBudget, ReviewerClient};
use super::finding::Finding;
use super::input::ReviewInput;
use super::planner::{MIN_PROMPT_BYTES, PlannedTask, plan_tasks};
use super::progress::{ProgressCallback, ProgressEvent};
use super::prompt::Prompt;
use super::request::{CacheMode, ReviewRequest};
use super::result::Verdict;
use super::task::Task;
use super::tools::ToolRunner;
use crate::config::{Provider, Subject};
use crate::platform::parallel;
use crate::platform::process::lock_mutex;
use crate::providers::{ChatModel, ProviderError};
use crate::usage::Usage;

/// Changes when the format of a cache entry or the meaning of its key changes.
const CACHE_VERSION: &str = "2";

/// What all providers of one review share.
pub struct Executor<'a> {
    pub request: &'a ReviewRequest,
    pub input: &'a ReviewInput,
    pub tools: ToolRunner<'a>,
    pub cache: ReplyCache<'a>,
    pub budget: CostBudget,
    pub progress: ProgressCallback<'a>,
}

pub struct CompletedTask<'a> {
    pub is_scope_evaluated: bool,
    pub record: ReplyRecord,
    /// The prior findings that the reviewer was asked to check.
    pub prior_findings: Vec<&'a Finding>,
    pub truncated_titles: Vec<String>,
    pub is_cached: bool,
}

#[derive(Default)]
pub struct ProviderRun<'a> {
    pub completed: Vec<CompletedTask<'a>>,
    pub pending_tasks: Vec<Task<'a>>,
    /// Why `pending_tasks` is not empty.
    pub abort_reason: Option<AbortReason>,
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq, Eq, strum::Display)]
pub enum AbortReason {
    #[strum(to_string = "{0}")]
    Unavailable(String),
    /// The provider reported the model that wrote the change.
    #[strum(to_string = "{0}")]
    SelfReview(String),
    #[strum(to_string = "the change does not fit its context: {0}")]
    ContextTooSmall(String),
    #[strum(to_string = "the cost cap was reached")]
    CostCapReached,
}

/// What the threads of one provider's run share.
#[derive(Default)]
struct RunState {
    abort_reason: Option<AbortReason>,
    /// The smallest prompt that overflowed. No prompt of its size or larger is sent after it.
    overflow: Option<ContextOverflow>,
    usage: Usage,
}

struct ContextOverflow {
    prompt_bytes: usize,
    message: String,
}

struct CacheKeys {
    lookup_keys: Vec<String>,
    store_keys: Vec<String>,
}

impl<'a> Executor<'a> {
    /// The size of the largest prompt, if `max_request_bytes` includes the system prompt.
    pub fn compute_max_prompt_bytes(&self, max_request_bytes: usize) -> usize {
        max_request_bytes.saturating_sub(self.input.instructions.system_prompt.len())
    }

    pub fn run_provider(&self, provider: &Provider, model: &dyn ChatModel) -> ProviderRun<'a> {
        let system_prompt = &self.input.instructions.system_prompt;
        let client = ReviewerClient {
            provider,
            model,
            system_prompt,
            tools: &self.tools,
            cache: self.cache,
            budget: &self.budget,
            progress: self.progress,
        };
        let mut run = ProviderRun { pending_tasks: vec![Task::WholeChange], ..ProviderRun::default() };
        let mut max_bytes = self.compute_max_prompt_bytes(model.max_request_bytes());
        let mut overflow_message = format!(
            "`context_tokens` ({}) is too small for the system prompt ({} bytes); increase it",
            model.context_tokens(),
            system_prompt.len()
        );
        while !run.pending_tasks.is_empty() && run.abort_reason.is_none() {
            if max_bytes < MIN_PROMPT_BYTES {
                run.abort_reason = Some(AbortReason::ContextTooSmall(overflow_message));
                break;
            }
            if let Some(overflow) = self.run_pending_tasks(&client, &mut run, max_bytes) {
                // Halving gives the same bundles in the next round, which then finds them cached.
                max_bytes /= 2;
                while max_bytes >= overflow.prompt_bytes {
                    max_bytes /= 2;
                }
                tracing::debug!(
                    provider = provider.name,
                    max_bytes,
                    "the context overflowed; splitting further"
                );
                overflow_message = overflow.message;
            }
        }
        if matches!(run.abort_reason, Some(AbortReason::SelfReview(_))) {
            run.completed.clear();
            run.pending_tasks = vec![Task::WholeChange];
        }
        run
    }

    /// Moves the tasks that receive a reply from `run.pending_tasks` to `run.completed`.
    fn run_pending_tasks(
        &self,
        client: &ReviewerClient,
        run: &mut ProviderRun<'a>,
        max_bytes: usize,
    ) -> Option<ContextOverflow> {
        let provider = client.provider;
        let tasks: Vec<PlannedTask> =
            run.pending_tasks.drain(..).flat_map(|task| plan_tasks(self.input, &task, max_bytes)).collect();
        (self.progress)(ProgressEvent::Planned { provider: &provider.name, request_count: tasks.len() });
        let state = Mutex::new(RunState::default());
        let outcomes = parallel::map(&tasks, provider.concurrency(), |task| {
            let outcome = self.execute_task(client, task, max_bytes, &state);
            (self.progress)(ProgressEvent::RequestFinished);
            outcome
        });
        for (planned, outcome) in tasks.into_iter().zip(outcomes) {
            match outcome {
                Some(completed) => run.completed.push(completed),
                None => run.pending_tasks.push(planned.task),
            }
        }
        let state = std::mem::take(&mut *lock_mutex(&state));
        run.usage += state.usage;
        run.abort_reason = state.abort_reason;
        state.overflow
    }

    /// Returns `None` after recording the reason in `state`.
    fn execute_task(
        &self,
        client: &ReviewerClient,
        PlannedTask { task, prompt }: &PlannedTask<'a>,
        max_bytes: usize,
        state: &Mutex<RunState>,
    ) -> Option<CompletedTask<'a>> {
        let provider = client.provider;
        let cached_record = self.find_cached_reply(provider, prompt);
        let is_cached = cached_record.is_some();
        tracing::debug!(
            provider = provider.name,
            prompt_bytes = prompt.text.len(),
            is_cached,
            "executing a task"
        );
        let record = match cached_record {
            Some(record) => record,
            None => self.request_new_reply(client, prompt, max_bytes, state)?,
        };
        let subject = Subject { host: None, model: self.request.subject_model.clone() };
        if let Err(reason) = provider.check_reported_model(&subject, record.reported_model.as_deref()) {
            lock_mutex(state).abort_reason = Some(AbortReason::SelfReview(reason));
            return None;
        }
        let is_cacheable =
            self.request.cache_mode != CacheMode::Disabled && record.reply.verdict != Verdict::Inconclusive;
        if !is_cached && is_cacheable {
            for key in self.compute_cache_keys(provider, prompt).store_keys {
                self.cache.insert(&key, &record);
            }
        }
        Some(CompletedTask {
            is_scope_evaluated: task.is_scope_evaluated(),
            record,
            prior_findings: prompt.prior_findings.clone(),
            truncated_titles: prompt.truncated_titles.clone(),
            is_cached,
        })
    }

    fn request_new_reply(
        &self,
        client: &ReviewerClient,
        prompt: &Prompt,
        max_bytes: usize,
        state: &Mutex<RunState>,
    ) -> Option<ReplyRecord> {
        let prompt_bytes = prompt.text.len();
        let would_overflow = |state: &RunState| {
            state.overflow.as_ref().is_some_and(|overflow| prompt_bytes >= overflow.prompt_bytes)
        };
        {
            let mut state = lock_mutex(state);
            if self.budget.is_exhausted() {
                state.abort_reason.get_or_insert(AbortReason::CostCapReached);
            }
            if state.abort_reason.is_some() || would_overflow(&state) {
                return None;
            }
        }
        let mut usage = Usage::default();
        let reply_result = client.request_reply(prompt, max_bytes, &mut usage);
        let mut state = lock_mutex(state);
        state.usage += usage;
        match reply_result {
            Ok(record) => return Some(record),
            Err(ProviderError::ContextOverflow(message)) => {
                if !would_overflow(&state) {
                    state.overflow = Some(ContextOverflow { prompt_bytes, message });
                }
            }
            Err(error) => {
                state.abort_reason.get_or_insert(AbortReason::Unavailable(error.to_string()));
            }
        }
        None
    }

    /// A cached reply is valid only while each of its tool calls has the same result.
    pub fn find_cached_reply(&self, provider: &Provider, prompt: &Prompt) -> Option<ReplyRecord> {
        if self.request.cache_mode != CacheMode::Use {
            return None;
        }
        let record = self
            .compute_cache_keys(provider, prompt)
            .lookup_keys
            .iter()
            .find_map(|key| self.cache.get(key))?;
        if !self.tools.are_results_unchanged(&record.tool_calls) {
            tracing::debug!(provider = provider.name, "a cached reply is stale: a tool result has changed");
            return None;
        }
        Some(record)
    }

    /// A reply to a prompt with prior findings is also stored under the loop's key for the content
    /// alone, so that the older cached reply cannot reopen those findings.
    fn compute_cache_keys(&self, provider: &Provider, prompt: &Prompt) -> CacheKeys {
        let mut hasher = prompt.content_hash.clone();
        hasher.update(CACHE_VERSION).update(&provider.name).update(provider.compute_cache_key());
        hasher.update([u8::from(provider.allows_tools())]);
        if provider.is_command() {
            // A command can read any file of the snapshot without a recorded tool call.
            hasher.update(self.request.changeset.base.commit.as_str()).update(&self.input.change_hash);
        }
        let content_key = hasher.finish();
        let loop_key = hasher.update(&self.request.cache_namespace).finish();
        if prompt.prior_findings.is_empty() {
            return CacheKeys {
                lookup_keys: vec![loop_key, content_key.clone()],
                store_keys: vec![content_key],
            };
        }
        for finding in &prompt.prior_findings {
            finding.hash_resolution(&mut hasher);
        }
        let findings_key = hasher.finish();
        CacheKeys { lookup_keys: vec![findings_key.clone()], store_keys: vec![findings_key, loop_key] }
    }
}
