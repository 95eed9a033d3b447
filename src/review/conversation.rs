//! One conversation with a reviewer: the prompt, a bounded number of tool turns, and the reply.
//!
//! Each request only appends to the previous one, which keeps the provider's prompt cache and the
//! signatures of its reasoning valid.

use std::cell::LazyCell;
use std::sync::Mutex;

use super::cache::{NoToolsReason, ReplyCache, ReplyRecord};
use super::progress::{ProgressCallback, ProgressEvent};
use super::prompt::{Prompt, allocate_bytes};
use super::reply::{self, Reply, ReplyError};
use super::result::{Scope, Verdict};
use super::tools::{MAX_PARALLEL_CALLS, TOOL_DEFINITIONS, ToolCallRecord, ToolOutput, ToolRunner};
use crate::config::Provider;
use crate::platform::parallel;
use crate::platform::path::display_path;
use crate::platform::process::lock_mutex;
use crate::providers::{
    AssistantTurn, ChatModel, ChatRequest, Message, ProviderError, StreamProgress, ToolCall, ToolChoice,
    ToolResult,
};
use crate::text;
use crate::usage::Usage;

const MAX_TOOL_TURNS: usize = 8;
const MAX_CALLS_PER_TURN: usize = 16;
/// The limit for all tool results of one conversation.
const MAX_TOOL_BYTES: usize = 200_000;
/// No further call is run once less than this remains of the limit.
const MIN_TOOL_BYTES: usize = 1000;
/// The context that the tool definitions and the notices take.
const TOOL_OVERHEAD_BYTES: usize = 1500;
/// The context that one result takes beside its content: the call, its id and the fence lines.
const RESULT_OVERHEAD_BYTES: usize = 300;
/// Each text field of a reply is truncated to this size.
const MAX_FIELD_BYTES: usize = 4000;
const MAX_MODEL_NAME_BYTES: usize = 200;

const NO_TOOLS_INSTRUCTION: &str = " Reply now with the JSON object.\n";
const TOOL_INSTRUCTION: &str =
    " Call the tools if you need to see more code; otherwise reply with the JSON object.\n";
const LIMIT_NOTICE: &str = "\nThe limit on tool calls is reached. Reply now with the JSON object.\n";
const MISSING_FINDING_REMINDER: &str =
    "\nYou answered FAIL and named no finding. Name what must change, or correct the verdict.\n";
const INVALID_REPLY_REMINDER: &str =
    "\nYour last reply could not be used. Reply with the one JSON object, briefly.\n";

/// The dollars that a review may still spend, shared by its threads. `None` means no cap.
pub struct CostBudget(Mutex<Option<f64>>);

impl CostBudget {
    pub fn new(max_cost_usd: Option<f64>) -> Self {
        Self(Mutex::new(max_cost_usd))
    }

    pub fn is_exhausted(&self) -> bool {
        lock_mutex(&self.0).is_some_and(|remaining| remaining <= 0.0)
    }

    fn charge_usage(&self, usage: Usage) {
        if let Some(remaining) = lock_mutex(&self.0).as_mut() {
            *remaining -= usage.cost_usd.unwrap_or(0.0);
        }
    }
}

/// What all conversations with one provider share.
pub struct ReviewerClient<'a> {
    pub provider: &'a Provider,
    pub model: &'a dyn ChatModel,
    pub system_prompt: &'a str,
    pub tools: &'a ToolRunner<'a>,
    pub cache: ReplyCache<'a>,
    pub budget: &'a CostBudget,
    pub progress: ProgressCallback<'a>,
}

enum ConversationError {
    /// A new conversation without tools may succeed.
    ToolsFailed(NoToolsReason),
    Provider(ProviderError),
}

impl ReviewerClient<'_> {
    /// `max_bytes` is the context that `prompt` and the tool results share. `usage` grows even on an error.
    pub fn request_reply(
        &self,
        prompt: &Prompt,
        max_bytes: usize,
        usage: &mut Usage,
    ) -> Result<ReplyRecord, ProviderError> {
        let tool_bytes =
            max_bytes.saturating_sub(prompt.text.len() + TOOL_OVERHEAD_BYTES).min(MAX_TOOL_BYTES);
        let mut no_tools_reason = self.find_no_tools_reason(tool_bytes);
        let mut has_tools = !self.provider.is_command() && no_tools_reason.is_none();
        loop {
            let instruction = if has_tools { TOOL_INSTRUCTION } else { NO_TOOLS_INSTRUCTION };
            let conversation = Conversation {
                client: self,
                prompt,
                usage: &mut *usage,
                messages: vec![Message::User(format!("{}{instruction}", prompt.text))],
                has_tools,
                tool_choice: if has_tools { ToolChoice::Auto } else { ToolChoice::None },
                remaining_tool_bytes: tool_bytes,
                tool_turn_count: 0,
                tool_calls: Vec::new(),
                reported_model: None,
            };
            match conversation.run() {
                Ok(record) => return Ok(ReplyRecord { no_tools_reason, ..record }),
                Err(ConversationError::Provider(error)) => return Err(error),
                Err(ConversationError::ToolsFailed(reason)) => {
                    tracing::debug!(
                        provider = self.provider.name,
                        "repeating the request without tools: {reason}"
                    );
                    no_tools_reason = Some(reason);
                    has_tools = false;
                }
            }
        }
    }

    /// A command reads the snapshot itself, so it needs neither tools nor a reason.
    fn find_no_tools_reason(&self, tool_bytes: usize) -> Option<NoToolsReason> {
        if self.provider.is_command() {
            None
        } else if !self.provider.allows_tools() {
            Some(NoToolsReason::Disabled)
        } else if !self.model.supports_tools() {
            Some(NoToolsReason::Unsupported)
        } else if tool_bytes < MIN_TOOL_BYTES {
            Some(NoToolsReason::ContextTooSmall)
        } else {
            None
        }
    }

    /// Parses and redacts a reply. An unusable one is saved for the user to read.
    fn parse_reply(&self, prompt: &Prompt, raw_reply: &str) -> Result<Reply, ProviderError> {
        let redactor = self.tools.redactor;
        let extract_letters =
            |text: &str| text.chars().filter(|character| character.is_alphabetic()).collect::<String>();
        let prompt_letters = LazyCell::new(|| extract_letters(&prompt.text));
        let parse_result = if prompt.is_echoed_by(raw_reply) {
            Err(ReplyError::Echo)
        } else {
            reply::parse(raw_reply, |object| prompt_letters.contains(&extract_letters(object)))
        };
        let mut reply = parse_result.map_err(|error| {
            let path = self.cache.save_unusable_reply(&self.provider.name, &redactor.redact(raw_reply));
            ProviderError::Unusable(match path {
                Some(path) => format!("{error} (it is kept in {})", display_path(&path)),
                None => error.to_string(),
            })
        })?;
        let mut text_fields = vec![&mut reply.summary, &mut reply.simplification];
        for finding in &mut reply.findings {
            text_fields.extend([&mut finding.category, &mut finding.file, &mut finding.quote]);
            text_fields.extend([&mut finding.problem, &mut finding.fix]);
        }
        for field in text_fields {
            *field = text::truncate(redactor.redact(field).trim(), MAX_FIELD_BYTES).into_owned();
        }
        Ok(reply)
    }
}

struct Conversation<'a> {
    client: &'a ReviewerClient<'a>,
    prompt: &'a Prompt<'a>,
    usage: &'a mut Usage,
    messages: Vec<Message>,
    has_tools: bool,
    /// Becomes `None` when the reviewer must send its final reply.
    tool_choice: ToolChoice,
    remaining_tool_bytes: usize,
    tool_turn_count: usize,
    tool_calls: Vec<ToolCallRecord>,
    reported_model: Option<String>,
}

impl Conversation<'_> {
    /// Retries once if the first reply is unusable, or is a FAIL with no explanation.
    fn run(mut self) -> Result<ReplyRecord, ConversationError> {
        let mut reply = match self.request_final_reply() {
            Ok(first_reply) if is_unexplained_fail(&first_reply) => {
                self.append_reminder(MISSING_FINDING_REMINDER);
                self.request_final_reply().unwrap_or(first_reply)
            }
            Err(ConversationError::Provider(ProviderError::Unusable(_))) => {
                self.append_reminder(INVALID_REPLY_REMINDER);
                self.request_final_reply()?
            }
            outcome => outcome?,
        };
        if is_unexplained_fail(&reply) {
            reply.verdict = Verdict::Inconclusive;
            reply.summary = format!(
                "The verdict was FAIL with no finding, even after a request for one. {}",
                reply.summary
            );
        }
        Ok(ReplyRecord {
            reply,
            reported_model: self.reported_model,
            tool_calls: self.tool_calls,
            no_tools_reason: None,
        })
    }

    /// Runs tool turns until a turn has no calls, and parses that turn. Text beside calls is a draft.
    fn request_final_reply(&mut self) -> Result<Reply, ConversationError> {
        loop {
            let turn = self.send_messages()?;
            if turn.tool_calls.is_empty() {
                let reply = self.client.parse_reply(self.prompt, &turn.text);
                // A reminder must follow an assistant turn or extend the prompt. The second is cheaper.
                if reply.is_ok() || self.messages.len() > 1 {
                    self.messages.push(Message::Assistant(turn.raw));
                }
                return reply.map_err(ConversationError::Provider);
            }
            if !self.has_tools {
                let error = ProviderError::Unusable("the reply calls a tool, but none was offered".into());
                return Err(ConversationError::Provider(error));
            }
            if self.tool_choice == ToolChoice::None {
                return Err(ConversationError::ToolsFailed(NoToolsReason::EndlessCalls));
            }
            self.remaining_tool_bytes = self.remaining_tool_bytes.saturating_sub(turn.text.len());
            let tool_results = self.run_tool_calls(&turn.tool_calls);
            self.messages.extend([Message::Assistant(turn.raw), Message::ToolResults(tool_results)]);
        }
    }

    fn send_messages(&mut self) -> Result<AssistantTurn, ConversationError> {
        let client = self.client;
        let provider = client.provider.name.as_str();
        let request = ChatRequest {
            system: client.system_prompt,
            messages: &self.messages,
            tools: if self.has_tools { &*TOOL_DEFINITIONS } else { &[] },
            tool_choice: self.tool_choice,
            schema: Some(&reply::REPLY_SCHEMA),
        };
        let report_progress = |progress| {
            (client.progress)(match progress {
                StreamProgress::Reasoning { bytes } | StreamProgress::Writing { bytes } => {
                    ProgressEvent::Streamed { provider, byte_count: bytes }
                }
                StreamProgress::RateLimited { delay } => ProgressEvent::RateLimited { provider, delay },
            });
        };
        let mut usage = Usage::default();
        let send_result = client.model.send_request(&request, &mut usage, &report_progress);
        client.budget.charge_usage(usage);
        *self.usage += usage;
        let turn = send_result.map_err(|error| match error {
            ProviderError::ToolsUnsupported(_) if self.has_tools => {
                ConversationError::ToolsFailed(NoToolsReason::Unsupported)
            }
            ProviderError::ContextOverflow(_) if self.tool_turn_count > 0 => {
                ConversationError::ToolsFailed(NoToolsReason::ContextTooSmall)
            }
            error => ConversationError::Provider(error),
        })?;
        if let Some(model) = &turn.model {
            let model = text::to_single_line(&client.tools.redactor.redact(model));
            self.reported_model = Some(text::truncate(&model, MAX_MODEL_NAME_BYTES).into_owned());
        }
        Ok(turn)
    }

    /// Returns a result for every call, as the wire formats require, and ends the tool turns at a limit.
    fn run_tool_calls(&mut self, calls: &[ToolCall]) -> Vec<ToolResult> {
        let client = self.client;
        let accepted_calls = &calls[..calls.len().min(MAX_CALLS_PER_TURN)];
        let outputs = parallel::map(accepted_calls, MAX_PARALLEL_CALLS, |call| {
            client.tools.run_call(&call.name, &call.arguments)
        });
        self.remaining_tool_bytes =
            self.remaining_tool_bytes.saturating_sub(calls.len() * RESULT_OVERHEAD_BYTES);
        let output_sizes = outputs.iter().map(ToolOutput::measure_bytes).collect();
        let byte_counts = allocate_bytes(output_sizes, self.remaining_tool_bytes);
        self.remaining_tool_bytes -= byte_counts.iter().sum::<usize>();

        let mut tool_results = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            let output = outputs.get(index);
            tool_results.push(ToolResult {
                call_id: call.id.clone(),
                tool_name: call.name.clone(),
                content: match output {
                    Some(output) => output.render(byte_counts[index]),
                    None => format!("Error: only {MAX_CALLS_PER_TURN} calls are run in one turn"),
                },
                is_error: output.is_none_or(ToolOutput::is_error),
            });
        }
        for output in outputs {
            if let Some(access) = &output.record.access {
                let provider = &client.provider.name;
                (client.progress)(ProgressEvent::ToolCalled { provider, description: &access.to_string() });
            }
            self.tool_calls.push(output.record);
        }

        self.tool_turn_count += 1;
        if self.tool_turn_count >= MAX_TOOL_TURNS
            || self.remaining_tool_bytes < MIN_TOOL_BYTES
            || client.budget.is_exhausted()
        {
            tracing::debug!(self.tool_turn_count, self.remaining_tool_bytes, "reached a limit on tool calls");
            self.tool_choice = ToolChoice::None;
            // Some servers refuse a user message directly after a tool result.
            if let Some(last_result) = tool_results.last_mut() {
                last_result.content += LIMIT_NOTICE;
            }
        }
        tool_results
    }

    fn append_reminder(&mut self, reminder: &str) {
        self.tool_choice = ToolChoice::None;
        match self.messages.last_mut() {
            Some(Message::User(text)) => text.push_str(reminder),
            Some(Message::Assistant(_)) => self.messages.push(Message::User(reminder.trim().into())),
            // The provider returned no turn, so the same messages are sent again.
            Some(Message::ToolResults(_)) | None => {}
        }
    }
}

fn is_unexplained_fail(reply: &Reply) -> bool {
    reply.verdict == Verdict::Fail && reply.findings.is_empty() && reply.scope != Some(Scope::OffTarget)
}
