//! Everything that cct reads from its process: environment, directories, clock and invoking host.
//!
//! `main` builds one [`Context`]. `clippy.toml` bans these reads everywhere else.

mod clock;
mod environment;
mod host;
pub mod variables;

use std::path::{Path, PathBuf};

pub use self::clock::Clock;
pub use self::environment::Environment;
pub use self::host::{Host, HostInfo, InvokingHost};

#[derive(Debug, Clone)]
pub struct Context {
    pub env: Environment,
    pub directories: Directories,
    pub working_directory: PathBuf,
    pub clock: Clock,
    /// Every supported host, in the order of the manual.
    pub hosts: &'static [Host],
}

#[derive(Debug, Clone)]
pub struct Directories {
    pub home: PathBuf,
    /// cct's home, the default directory of the profile.
    pub cct: PathBuf,
    /// Holds what hooks depend on. No variable moves it, because a host that an IDE starts does not
    /// have the shell's variables.
    pub data: PathBuf,
    /// The configured path of `providers.toml`.
    pub profile: PathBuf,
    pub cache: PathBuf,
    pub temp: PathBuf,
    /// The configuration directories of the hosts that are also reviewers.
    pub claude: PathBuf,
    pub codex: PathBuf,
    pub gemini: PathBuf,
}

impl Context {
    #[expect(clippy::disallowed_methods, reason = "the only place that reads the process's environment")]
    pub fn from_process(hosts: &'static [Host]) -> Self {
        // A hook can start in a deleted directory, and `cct verify` needs no home.
        let working_directory = std::env::current_dir().unwrap_or_else(|_| PathBuf::from("."));
        let home = std::env::home_dir().unwrap_or_else(|| PathBuf::from("/nonexistent"));
        Self::new(Environment::new(std::env::vars_os(), working_directory), home, hosts)
    }

    pub fn new(env: Environment, home: PathBuf, hosts: &'static [Host]) -> Self {
        Self {
            directories: Directories::new(&env, home),
            working_directory: env.working_directory().to_owned(),
            clock: Clock::from_env(&env),
            env,
            hosts,
        }
    }

    /// The path of the running binary, with symbolic links resolved.
    #[expect(clippy::disallowed_methods, reason = "the only place that reads the executable's path")]
    #[expect(clippy::unused_self, reason = "process state is reached only through a `Context`")]
    pub fn find_executable(&self) -> std::io::Result<PathBuf> {
        fs_err::canonicalize(std::env::current_exe()?)
    }

    /// The host whose agent runs this process, if any.
    pub fn detect_host(&self) -> Option<InvokingHost> {
        host::detect_invoking_host(self.hosts, &self.env)
    }
}

impl Directories {
    fn new(env: &Environment, home: PathBuf) -> Self {
        let cct = env.get_path(variables::HOME).unwrap_or_else(|| home.join(".code-copilot-team"));
        let profile = env.get_path(variables::PROFILE).unwrap_or_else(|| cct.join("providers.toml"));
        // The XDG specification requires a relative path to be ignored.
        let xdg_cache_directory = env.get("XDG_CACHE_HOME").map(Path::new).filter(|path| path.is_absolute());
        let default_cache_directory = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
        let cache = xdg_cache_directory
            .map_or_else(|| home.join(default_cache_directory), Path::to_owned)
            .join("cct");
        let temp = env.get_path("TMPDIR").unwrap_or_else(|| PathBuf::from("/tmp"));
        let data = home.join(".local/share/cct");
        Self {
            claude: env.get_path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")),
            codex: env.get_path("CODEX_HOME").unwrap_or_else(|| home.join(".codex")),
            gemini: env.get_path("GEMINI_CLI_HOME").as_ref().unwrap_or(&home).join(".gemini"),
            home,
            cct,
            data,
            profile,
            cache,
            temp,
        }
    }

    pub fn local_bin(&self) -> PathBuf {
        self.home.join(".local/bin")
    }
}
