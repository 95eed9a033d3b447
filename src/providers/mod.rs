//! The reviewers behind one interface, [`ChatModel`]: HTTP APIs, commands and host CLIs.

mod api;
mod command;
pub mod health;
mod messages;
mod model;
mod panel;
pub mod wire;

pub use self::model::{
    AssistantTurn, ChatModel, ChatRequest, Isolation, Message, ProviderError, StreamProgress, ToolCall,
    ToolChoice, ToolDefinition, ToolResult,
};
pub use self::panel::{Panel, select_panel};
use crate::config::{Provider, Transport};
use crate::context::Context;
pub use crate::platform::sandbox::SandboxPaths;

/// Creates the model of `provider` for one review, without any I/O. A command needs `sandbox_paths`.
pub fn create_chat_model<'a>(
    context: &'a Context,
    provider: &'a Provider,
    sandbox_paths: Option<&'a SandboxPaths>,
) -> Box<dyn ChatModel + 'a> {
    let reviewer = match &provider.transport {
        Transport::Http { protocol, base_url } => {
            return Box::new(api::HttpModel::new(context, provider, *protocol, base_url));
        }
        Transport::Command(command_line) => command::ReviewerCommand::Shell(command_line),
        Transport::HostCli(cli) => command::ReviewerCommand::HostCli(*cli),
    };
    Box::new(command::CommandModel::new(context, provider, reviewer, sandbox_paths))
}
