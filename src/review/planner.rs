//! Divides a review into tasks whose prompts fit a provider's context.

use super::bundle::split_parts;
use super::file_diff::DetailLevel;
use super::file_part::FilePart;
use super::input::ReviewInput;
use super::prompt::Prompt;
use super::task::{MAX_CHANGE_BYTES, Task, compute_bundle_limit};
use crate::platform::parallel;

/// The smallest prompt size with which a review is attempted.
pub const MIN_PROMPT_BYTES: usize = 2000;
/// The number of threads that render the prompts of a split change.
const MAX_THREADS: usize = 4;

pub struct PlannedTask<'a> {
    pub task: Task<'a>,
    pub prompt: Prompt<'a>,
}

/// Returns tasks that together cover `task`, with prompts of at most `max_bytes`.
pub fn plan_tasks<'a>(input: &'a ReviewInput, task: &Task<'a>, max_bytes: usize) -> Vec<PlannedTask<'a>> {
    let build_task = |task: Task<'a>| PlannedTask { prompt: Prompt::build(input, &task, max_bytes), task };
    let parts = task.list_parts(input);
    let mut tasks = Vec::new();
    match task {
        Task::Overview => return vec![build_task(Task::Overview)],
        Task::WholeChange => {
            let hunk_bytes: usize = parts.iter().map(|part| part.measure_bytes(DetailLevel::Hunks)).sum();
            if hunk_bytes <= MAX_CHANGE_BYTES.min(max_bytes) {
                let whole_change = build_task(Task::WholeChange);
                if whole_change.prompt.is_within_limit(max_bytes) {
                    return vec![whole_change];
                }
            }
            tracing::debug!(hunk_bytes, max_bytes, "splitting the change");
            tasks.push(build_task(Task::Overview));
        }
        Task::Bundle(_) => {}
    }
    // The other sections of a bundle's prompt are bounded; prior findings are not.
    let has_prior_findings = input.iter_findings_to_recheck().next().is_some();
    let is_within_limit = |parts: &[FilePart<'a>]| {
        !has_prior_findings
            || Prompt::build(input, &Task::Bundle(parts.to_vec()), max_bytes).is_within_limit(max_bytes)
    };
    let bundles = split_parts(&parts, compute_bundle_limit(max_bytes), is_within_limit);
    tasks.extend(parallel::map(&bundles, MAX_THREADS, |bundle| build_task(Task::Bundle(bundle.clone()))));
    tasks
}
