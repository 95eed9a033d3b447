//! The identity of a host. Each file in `hosts` defines one, so lower modules need not import them.

use super::Environment;

#[derive(Debug)]
pub struct HostInfo {
    /// The host's executable, and its name as a subject in the profile.
    pub name: &'static str,
    /// Its name in cct's flags.
    pub flag: &'static str,
    pub title: &'static str,
    /// What the user types before the name of an installed command.
    pub command_prefix: &'static str,
    /// Whether its hooks can distinguish a decision that the user typed from one that an agent sent. If not,
    /// the user decides in a terminal.
    pub has_typed_decisions: bool,
    /// Variables that the host sets for the commands of its agent.
    pub marker_variables: &'static [&'static str],
    /// Variables that hold the hooks' `session_id` in the agent's shell, most reliable first.
    pub session_variables: &'static [&'static str],
}

#[derive(Debug, Clone, Copy)]
pub struct Host(pub &'static HostInfo);

impl std::ops::Deref for Host {
    type Target = HostInfo;

    fn deref(&self) -> &HostInfo {
        self.0
    }
}

impl PartialEq for Host {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Host {}

impl Host {
    /// Looks one of `hosts` up by its name or its flag.
    pub fn find_by_name_or_flag(hosts: &[Self], name: &str) -> Option<Self> {
        hosts.iter().copied().find(|host| host.name == name || host.flag == name)
    }

    /// What the user types in this host to run the installed command `name`.
    pub fn format_command(self, name: &str) -> String {
        format!("{}{name}", self.command_prefix)
    }

    /// Every variable by which this host is detected.
    pub fn variables(self) -> impl Iterator<Item = &'static str> {
        self.0.marker_variables.iter().chain(self.0.session_variables).copied()
    }
}

#[derive(Debug, Clone)]
pub struct InvokingHost {
    pub host: Host,
    pub session_id: Option<String>,
}

/// Searches `hosts` from the end: other hosts imitate the variables of the first one, Claude Code.
pub(super) fn detect_invoking_host(hosts: &[Host], env: &Environment) -> Option<InvokingHost> {
    let host = *hosts.iter().rev().find(|host| host.variables().any(|name| env.get(name).is_some()))?;
    let session_id = host.session_variables.iter().find_map(|name| env.get(name)).map(str::to_owned);
    Some(InvokingHost { host, session_id })
}
