//! Pi. Its hooks are the extension `embedded/plugins/pi.js`.

use std::path::{Path, PathBuf};

use super::adapter::{CommandLine, HostAdapter, InstallPaths};
use super::diagnostics::{self, Diagnostic};
use super::protocol::{self, HookPayload};
use super::{commands, handlers};
use crate::context::{Context, Host, HostInfo};
use crate::hook_protocol::{HookEvent, PromptOrigin};
use crate::install::Item;

pub const HOST: Host = Host(&HostInfo {
    name: "pi",
    flag: "pi",
    title: "Pi",
    command_prefix: "/",
    has_typed_decisions: true,
    marker_variables: &["PI_CODING_AGENT"],
    session_variables: &["PI_SESSION_ID"],
});

const COMMAND_LINE: CommandLine = CommandLine {
    headless_prefix: &["-p"],
    boolean_flags: &["-c", "--continue", "-r", "--resume", "--verbose"],
    single_value_flags: &["--model", "--provider", "--session", "--thinking"],
    ..CommandLine::EMPTY
};

pub struct Adapter;

impl HostAdapter for Adapter {
    fn find_directory(&self, context: &Context) -> PathBuf {
        context
            .env
            .get_path("PI_CODING_AGENT_DIR")
            .unwrap_or_else(|| context.directories.home.join(".pi/agent"))
    }

    fn list_items(&self, paths: &InstallPaths) -> Vec<Item> {
        let mut items = Vec::new();
        for command in commands::list_commands(HOST, "$ARGUMENTS") {
            let path = paths.host_directory.join(format!("prompts/{}.md", command.name));
            items.push(Item::managed(path, command.render_command_file()));
        }
        items.push(Item::managed(
            paths.host_directory.join("extensions/cct.js"),
            handlers::render_plugin(HOST),
        ));
        items
    }

    fn get_command_line(&self) -> &'static CommandLine {
        &COMMAND_LINE
    }

    /// `source` is `extension` for a prompt that another extension, such as a scheduler, sent.
    fn decode_prompt(&self, payload: &HookPayload) -> Option<HookEvent> {
        let prompt = payload.get_prompt();
        if payload.get_text("source") == Some("extension") {
            return Some(HookEvent::Prompt { text: prompt.to_owned(), origin: PromptOrigin::Host });
        }
        Some(protocol::accept_typed_decision(payload.classify_prompt(prompt, &[])))
    }

    fn diagnose_session(
        &self,
        context: &Context,
        _project_root: &Path,
        arguments: &[String],
    ) -> Vec<Diagnostic> {
        let mut session_diagnostics = diagnostics::diagnose_flags(arguments, &["--no-extensions", "-ne"]);
        if let Some(directory) = diagnostics::list_flag_values(arguments, "--agent-dir").last()
            && !context.working_directory.join(directory).join("extensions/cct.js").exists()
        {
            session_diagnostics.push(Diagnostic::problem(
                format!("`--agent-dir {directory}` has no cct extension, so no hook runs"),
                "run `cct setup --pi` with `PI_CODING_AGENT_DIR` set to that directory",
            ));
        }
        session_diagnostics
    }
}
