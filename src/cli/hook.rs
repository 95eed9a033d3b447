//! `cct hook`: reads a host's JSON, dispatches it to `workflow`, and prints the host's JSON.

use std::io::{IsTerminal, Read};

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::ui;
use crate::context::{Context, Host};
use crate::error::{self, Exit};
use crate::hook_protocol::{HookEvent, HookInput, HookResponse, MESSAGE_PREFIX};
use crate::hosts;
use crate::hosts::protocol::{self, HookKind, HookPayload};
use crate::platform::process::quote_argument;
use crate::text::to_printable;
use crate::workflow::hooks;

const MAX_INPUT_BYTES: u64 = 64 << 20;

#[derive(Args)]
pub struct HookArgs {
    /// Which hook fired
    event: HookKind,
    /// The host that calls it
    #[arg(long, value_parser = build_host_parser())]
    host: Host,
    /// Block through the host's JSON with exit code 0, as the installed hooks do
    #[arg(long)]
    json: bool,
}

/// Accepts a host's name or its flag.
pub(super) fn build_host_parser() -> impl TypedValueParser<Value = Host> {
    let values = hosts::ALL.iter().map(|host| PossibleValue::new(host.name).alias(host.flag));
    PossibleValuesParser::new(values)
        .try_map(|value| Host::find_by_name_or_flag(hosts::ALL, &value).ok_or("unknown host"))
}

impl HookArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let payload = HookPayload::parse(self.event, &read_stdin());
        let Some(mut event) = hosts::decode_event(self.host, &payload) else { return Ok(Exit::Ok) };
        // A direct caller has only the prompt's text with which to pass on a decision.
        if !self.json && self.host.has_typed_decisions {
            event = protocol::accept_typed_decision(event);
        }
        let input = payload.build_input(context, event);
        if !hooks::is_active(context, self.host, &input) {
            return Ok(Exit::Ok);
        }
        let response = self.build_response(context, &input).unwrap_or_else(|error| build_warning(&error));
        let response = HookResponse {
            block_reason: response.block_reason.map(|reason| to_printable(&reason).into_owned()),
            user_message: response.user_message.map(|message| to_printable(&message).into_owned()),
            agent_context: response.agent_context,
        };
        if let Some(reason) = &response.block_reason
            && !self.json
        {
            ui::print_stderr_line(reason);
            return Ok(Exit::Breaker);
        }
        ui::print_text(hosts::get_adapter(self.host).encode_response(&payload, &response))?;
        Ok(Exit::Ok)
    }

    fn build_response(&self, context: &Context, input: &HookInput) -> Result<HookResponse> {
        let mut response = hooks::handle_event(context, self.host, input)?;
        if matches!(input.event, HookEvent::SessionStart { .. })
            && let Some(briefing) = &mut response.agent_context
        {
            match self.ensure_binary_on_path(context) {
                Ok(Some(instruction)) => briefing.push_str(&format!("\n{instruction}\n")),
                Ok(None) => {}
                Err(error) => tracing::debug!("cannot put cct on the agent's `PATH`: {error:#}"),
            }
        }
        Ok(response)
    }

    /// If `cct` on `PATH` is missing or another program, corrects the agent's `PATH`. Where the host
    /// does not allow that, returns an instruction for the agent.
    fn ensure_binary_on_path(&self, context: &Context) -> Result<Option<String>> {
        let Some(directory) = hosts::find_missing_path_entry(context)? else { return Ok(None) };
        if hosts::get_adapter(self.host).prepend_to_agent_path(context, &directory)? {
            return Ok(None);
        }
        let command = quote_argument(&directory.join("cct").to_string_lossy());
        Ok(Some(format!(
            "`cct` on `PATH` is not this tool. In every cct command, write {command} for `cct`."
        )))
    }
}

/// Reads all of the input even when review is off, because a host fails on a closed pipe.
fn read_stdin() -> Vec<u8> {
    let mut bytes = Vec::new();
    let stdin = std::io::stdin();
    if !stdin.is_terminal()
        && let Err(error) = stdin.take(MAX_INPUT_BYTES).read_to_end(&mut bytes)
    {
        tracing::debug!(%error, "cannot read the hook's input");
    }
    bytes
}

/// An error never blocks a host; the user sees it as a message.
fn build_warning(error: &anyhow::Error) -> HookResponse {
    let message = match error::find_hint(error) {
        Some(hint) => format!("{MESSAGE_PREFIX} {error:#}; {hint}"),
        None => format!("{MESSAGE_PREFIX} {error:#}"),
    };
    HookResponse { user_message: Some(message), ..HookResponse::default() }
}
