//! What a review would send, computed without contacting a provider.

use std::collections::BTreeSet;

use serde::Serialize;

use super::executor::Executor;
use super::planner::{MIN_PROMPT_BYTES, plan_tasks};
use super::result::SkippedFile;
use super::task::Task;
use crate::config::{BYTES_PER_TOKEN, Provider};
use crate::usage::Usage;

const ASSUMED_REPLY_TOKENS: u64 = 1000;

#[derive(Serialize)]
pub struct DryRunReport {
    pub base: String,
    pub base_reason: String,
    pub files: Vec<String>,
    pub skipped: Vec<SkippedFile>,
    /// The project's instruction files that apply to `files`.
    pub instruction_files: Vec<String>,
    pub providers: Vec<ProviderEstimate>,
    pub fallbacks: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct ProviderEstimate {
    pub name: String,
    pub destination: String,
    /// Whether the provider is offered tools, with which it can read other files.
    #[serde(rename = "tools")]
    pub allows_tools: bool,
    /// The paths in each request. The overview of a split change has none.
    pub bundles: Vec<BTreeSet<String>>,
    /// How many of `bundles` have a cached reply.
    pub cached: usize,
    /// The estimate for the other requests, without tool turns.
    pub usage: Usage,
}

pub fn build_report(executor: &Executor) -> DryRunReport {
    let Executor { request, input, .. } = executor;
    let instruction_files =
        input.instructions.select_files(input.files.iter().map(|file| file.path.as_str()));
    DryRunReport {
        base: request.changeset.base.label.clone(),
        base_reason: request.changeset.base.reason.clone(),
        files: input.iter_changed_files().map(|file| file.title.clone()).collect(),
        skipped: input.skipped_files.clone(),
        instruction_files: instruction_files.into_iter().map(|file| file.path.clone()).collect(),
        providers: request
            .panel
            .members
            .iter()
            .map(|provider| estimate_provider(executor, provider))
            .collect(),
        notes: input.list_notes(request),
        fallbacks: request.panel.fallbacks.iter().map(|provider| provider.name.clone()).collect(),
    }
}

fn estimate_provider(executor: &Executor, provider: &Provider) -> ProviderEstimate {
    let input = executor.input;
    let mut estimate = ProviderEstimate {
        name: provider.name.clone(),
        destination: provider.describe_destination(),
        allows_tools: provider.allows_tools(),
        bundles: Vec::new(),
        cached: 0,
        usage: Usage::default(),
    };
    if input.files.is_empty() {
        return estimate;
    }
    let max_bytes = executor.compute_max_prompt_bytes(provider.max_request_bytes()).max(MIN_PROMPT_BYTES);
    for planned in plan_tasks(input, &Task::WholeChange, max_bytes) {
        estimate
            .bundles
            .push(planned.task.list_parts(input).iter().map(|part| part.file.path.clone()).collect());
        if executor.find_cached_reply(provider, &planned.prompt).is_some() {
            estimate.cached += 1;
        } else {
            let input_tokens =
                (input.instructions.system_prompt.len() + planned.prompt.text.len()) / BYTES_PER_TOKEN;
            estimate.usage += provider.estimate_usage(input_tokens as u64, ASSUMED_REPLY_TOKENS);
        }
    }
    estimate
}
