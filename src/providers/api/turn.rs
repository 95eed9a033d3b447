//! Decides whether a finished response is a usable turn.

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::dialect::TokenLimits;
use crate::config::{BYTES_PER_TOKEN, StructuredOutput};
use crate::providers::messages::format_excerpt;
use crate::providers::model::{AssistantTurn, ChatRequest, ProviderError, StopReason};
use crate::providers::wire::{Completion, FinishReason, is_visibly_truncated};

pub(super) enum TurnOutcome {
    Complete(AssistantTurn),
    /// The reply reached the output limit.
    Truncated {
        input_tokens: u32,
    },
}

pub(super) fn estimate_input_tokens(request: &ChatRequest) -> u32 {
    let input_bytes: usize = request.list_input_texts().into_iter().map(str::len).sum();
    (input_bytes / BYTES_PER_TOKEN).try_into().unwrap_or(u32::MAX)
}

pub(super) fn evaluate_completion(
    mut completion: Completion,
    request: &ChatRequest,
    limits: TokenLimits,
    structured_output: StructuredOutput,
) -> Result<TurnOutcome, ProviderError> {
    let reported_input_tokens =
        completion.token_counts.input.map(|tokens| u32::try_from(tokens).unwrap_or(u32::MAX));
    if let Some(input_tokens) = reported_input_tokens {
        detect_prompt_truncation(request, input_tokens, limits.context)?;
    }
    let input_tokens = reported_input_tokens.unwrap_or_else(|| estimate_input_tokens(request));
    let stop_reason = match &completion.finish_reason {
        Some(FinishReason::OutputLimit) => return Ok(TurnOutcome::Truncated { input_tokens }),
        Some(FinishReason::ContextLimit) => {
            return Err(ProviderError::ContextOverflow(
                "the reply was cut off at the end of the context".into(),
            ));
        }
        Some(FinishReason::Abnormal(reason)) => {
            return Err(ProviderError::Unusable(format!(
                "the reply ended with `{}`",
                format_excerpt(reason)
            )));
        }
        Some(FinishReason::Unreported) | None if is_likely_truncated(&completion, limits.output) => {
            return Ok(TurnOutcome::Truncated { input_tokens });
        }
        _ if !completion.tool_calls.is_empty() => StopReason::ToolUse,
        Some(FinishReason::Normal) => StopReason::EndTurn,
        Some(FinishReason::Unreported) | None => StopReason::Unreported,
    };
    if completion.text.trim().is_empty() && stop_reason != StopReason::ToolUse {
        // LM Studio applies a schema to some models' reasoning, which then holds the whole reply.
        let is_reply_in_reasoning = stop_reason == StopReason::EndTurn
            && structured_output == StructuredOutput::Schema
            && serde_json::from_str::<Map<String, Value>>(&completion.reasoning).is_ok();
        if !is_reply_in_reasoning {
            return Err(ProviderError::empty_reply());
        }
        completion.text = completion.reasoning;
    }
    Ok(TurnOutcome::Complete(AssistantTurn {
        text: completion.text,
        tool_calls: completion.tool_calls,
        stop_reason,
        model: completion.model.as_deref().map(format_excerpt),
        raw: completion.raw,
    }))
}

/// For a response without a stop reason.
fn is_likely_truncated(completion: &Completion, output_limit: u32) -> bool {
    let has_partial_call =
        completion.tool_calls.iter().any(|call| serde_json::from_str::<IgnoredAny>(&call.arguments).is_err());
    has_partial_call
        || completion.token_counts.output >= Some(output_limit.into())
        || (completion.tool_calls.is_empty() && is_visibly_truncated(&completion.text))
}

/// A server that drops the start of a long prompt responds normally, and reports a full context as input.
fn detect_prompt_truncation(
    request: &ChatRequest,
    input_tokens: u32,
    context_tokens: u32,
) -> Result<(), ProviderError> {
    if input_tokens == context_tokens || is_input_count_implausible(request, input_tokens) {
        return Err(ProviderError::ContextOverflow(format!(
            "the server read only {input_tokens} tokens of the request, so it cut the prompt"
        )));
    }
    Ok(())
}

/// Behind a gateway the real context is unknown. A word takes at least one token, so a lower count is
/// proof of truncation, unless the gateway reports false counts. A context size distinguishes the two.
fn is_input_count_implausible(request: &ChatRequest, input_tokens: u32) -> bool {
    let is_context_size =
        input_tokens >= 500 && (0..8).any(|margin| input_tokens.saturating_add(margin).is_power_of_two());
    let count_words = || request.list_input_texts().into_iter().flat_map(str::split_whitespace).count();
    is_context_size && count_words() > input_tokens as usize
}
