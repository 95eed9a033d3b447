//! OpenCode. Its hooks are the plugin `embedded/plugins/opencode.js`.
//!
//! OpenCode has no hook that blocks a stop. The plugin sends the block's reason as a new prompt once
//! the session is idle, which is too late for `opencode run` (seen on 1.19.6).

use std::path::{Path, PathBuf};

use super::adapter::{CommandLine, HostAdapter, InstallPaths};
use super::diagnostics::{self, Diagnostic};
use super::protocol::HookPayload;
use super::{commands, handlers};
use crate::context::{Context, Host, HostInfo};
use crate::hook_protocol::HookEvent;
use crate::install::Item;

pub const HOST: Host = Host(&HostInfo {
    name: "opencode",
    flag: "opencode",
    title: "OpenCode",
    command_prefix: "/",
    has_typed_decisions: true,
    marker_variables: &["OPENCODE"],
    // The plugin sets this variable, to the root session's id in a subagent too.
    session_variables: &["CCT_OPENCODE_SESSION_ID"],
});

const HEADLESS_SUBCOMMAND: &str = "run";

const COMMAND_LINE: CommandLine = CommandLine {
    headless_prefix: &[HEADLESS_SUBCOMMAND],
    boolean_flags: &["-c", "--continue", "--auto"],
    single_value_flags: &["-m", "--model", "-s", "--session", "--agent"],
    subcommands: &[HEADLESS_SUBCOMMAND, "serve", "web", "acp", "attach", "pr"],
    ..CommandLine::EMPTY
};

const HEADLESS_LIMITATION: &str = "`opencode run` exits before cct can continue a turn, so it is not gated";
const HEADLESS_ALTERNATIVE: &str =
    "use the terminal UI, `opencode serve`, or `cct launch opencode --unattended`";

pub struct Adapter;

impl HostAdapter for Adapter {
    fn find_directory(&self, context: &Context) -> PathBuf {
        let config_home = context.env.get_path("XDG_CONFIG_HOME");
        config_home.unwrap_or_else(|| context.directories.home.join(".config")).join("opencode")
    }

    fn list_items(&self, paths: &InstallPaths) -> Vec<Item> {
        let mut items = Vec::new();
        for command in commands::list_commands(HOST, "$ARGUMENTS") {
            let path = paths.host_directory.join(format!("commands/{}.md", command.name));
            items.push(Item::managed(path, command.render_command_file()));
        }
        items.push(Item::managed(paths.host_directory.join("plugins/cct.js"), handlers::render_plugin(HOST)));
        items
    }

    fn get_command_line(&self) -> &'static CommandLine {
        &COMMAND_LINE
    }

    /// An agent's `task` tool also sends prompts, so only the command event is a decision.
    fn decode_prompt(&self, payload: &HookPayload) -> Option<HookEvent> {
        if payload.has_field("command_name") {
            return payload.decode_typed_command();
        }
        Some(payload.classify_prompt(payload.get_prompt(), &[]))
    }

    fn diagnose_session(
        &self,
        context: &Context,
        _project_root: &Path,
        arguments: &[String],
    ) -> Vec<Diagnostic> {
        let mut session_diagnostics = diagnostics::diagnose_flags(arguments, &["--pure"]);
        session_diagnostics.extend(diagnostics::diagnose_variables(context, &["OPENCODE_PURE"]));
        if diagnostics::has_flag(arguments, HEADLESS_SUBCOMMAND) {
            session_diagnostics.push(Diagnostic::problem(HEADLESS_LIMITATION, HEADLESS_ALTERNATIVE));
        }
        session_diagnostics
    }

    fn diagnose_installation(&self, _context: &Context, _project_root: &Path) -> Vec<Diagnostic> {
        vec![Diagnostic::warning(HEADLESS_LIMITATION, HEADLESS_ALTERNATIVE)]
    }
}
