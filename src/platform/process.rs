//! Child processes with a timeout, and scratch directories. A fatal signal cleans up both.

use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// The maximum number of bytes that cct reads from a provider.
pub const MAX_OUTPUT_BYTES: usize = 4 << 20;
const MAX_STDERR_BYTES: usize = 16 << 10;
const SHOW_CURSOR_SEQUENCE: &[u8] = b"\x1b[?25h";

/// What the signal handler must clean up.
struct CleanupRegistry {
    process_groups: Vec<Pid>,
    directories: Vec<PathBuf>,
}

static CLEANUP_REGISTRY: Mutex<CleanupRegistry> =
    Mutex::new(CleanupRegistry { process_groups: Vec::new(), directories: Vec::new() });

/// Locks a mutex whose data stays valid when a holder panics.
pub fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Installs the handler that cleans up on `SIGINT`, `SIGTERM` and `SIGHUP`.
pub fn watch_signals() {
    static SIGNAL_HANDLER_INIT: Once = Once::new();
    SIGNAL_HANDLER_INIT.call_once(|| {
        let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP]) else { return };
        thread::spawn(move || {
            if let Some(signal) = signals.forever().next() {
                clean_up_and_exit(signal);
            }
        });
    });
}

fn clean_up_and_exit(signal: i32) {
    // The lock is held until the process ends, so that no other thread continues and records a result.
    let registry = lock_mutex(&CLEANUP_REGISTRY);
    for &process_group in &registry.process_groups {
        let _ = kill_process_group(process_group, Signal::KILL);
    }
    for directory in &registry.directories {
        let _ = std::fs::remove_dir_all(directory);
    }
    if io::stderr().is_terminal() {
        let _ = io::stderr().write_all(SHOW_CURSOR_SEQUENCE);
    }
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}

fn lock_registry() -> MutexGuard<'static, CleanupRegistry> {
    watch_signals();
    lock_mutex(&CLEANUP_REGISTRY)
}

/// A temporary directory that only the user can read.
pub struct ScratchDir(tempfile::TempDir);

impl ScratchDir {
    pub fn new() -> io::Result<Self> {
        let mut registry = lock_registry();
        let permissions = std::fs::Permissions::from_mode(0o700);
        let directory = tempfile::Builder::new().prefix("cct-").permissions(permissions).tempdir()?;
        registry.directories.push(directory.path().to_owned());
        Ok(Self(directory))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for ScratchDir {
    fn drop(&mut self) {
        lock_registry().directories.retain(|directory| directory != self.path());
    }
}

/// A child's process group. Dropping it kills every process in the group.
pub struct ProcessGroup(Pid);

impl ProcessGroup {
    /// Starts `command` in a new group, with all three streams piped.
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        Self::spawn_with_inherited_output(
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()),
        )
    }

    /// Starts `command` in a new group, with the streams that the caller configured.
    pub fn spawn_with_inherited_output(command: &mut Command) -> io::Result<(Self, Child)> {
        let mut registry = lock_registry();
        let child = command.process_group(0).spawn()?;
        let group_id = Pid::from_child(&child);
        registry.process_groups.push(group_id);
        Ok((Self(group_id), child))
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = kill_process_group(self.0, Signal::KILL);
        lock_registry().process_groups.retain(|&group_id| group_id != self.0);
    }
}

#[derive(Debug)]
pub enum Termination {
    Exited(ExitStatus),
    TimedOut,
    /// The process wrote more than [`MAX_OUTPUT_BYTES`] bytes to stdout.
    OutputLimitExceeded,
}

pub struct ProcessOutput {
    pub termination: Termination,
    pub stdout: String,
    /// The last 16 KiB.
    pub stderr: String,
}

/// Runs `command` with `input` on stdin until it terminates, then kills its whole process group.
pub fn run(command: &mut Command, input: Vec<u8>, timeout: Duration) -> io::Result<ProcessOutput> {
    let (group, mut child) = ProcessGroup::spawn(command)?;
    let (termination_sender, termination_receiver) = mpsc::channel();
    let (reader_guard, readers_finished) = mpsc::channel::<()>();
    write_stdin(&mut child, input);
    let limit_sender = termination_sender.clone();
    let stdout_buffer = collect_pipe(child.stdout.take(), reader_guard.clone(), move |bytes| {
        let is_within_limit = bytes.len() <= MAX_OUTPUT_BYTES;
        if !is_within_limit {
            let _ = limit_sender.send(Ok(Termination::OutputLimitExceeded));
        }
        is_within_limit
    });
    let stderr_buffer = collect_pipe(child.stderr.take(), reader_guard, |bytes| {
        bytes.drain(..bytes.len().saturating_sub(MAX_STDERR_BYTES));
        true
    });
    thread::spawn(move || termination_sender.send(child.wait().map(Termination::Exited)));
    let mut termination = termination_receiver.recv_timeout(timeout).unwrap_or(Ok(Termination::TimedOut))?;
    drop(group);
    // A daemon that left the group can keep the pipes open indefinitely.
    let _ = readers_finished.recv_timeout(Duration::from_secs(2));
    let stdout = take_text(&stdout_buffer);
    if stdout.len() > MAX_OUTPUT_BYTES {
        termination = Termination::OutputLimitExceeded;
    }
    Ok(ProcessOutput { termination, stdout, stderr: take_text(&stderr_buffer) })
}

/// Like [`run`], but the child writes both its streams to this process's stderr.
pub fn run_with_visible_output(
    command: &mut Command,
    input: Vec<u8>,
    timeout: Duration,
) -> io::Result<Termination> {
    let (_group, mut child) =
        ProcessGroup::spawn_with_inherited_output(command.stdin(Stdio::piped()).stdout(io::stderr()))?;
    write_stdin(&mut child, input);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait().map(Termination::Exited)));
    receiver.recv_timeout(timeout).unwrap_or(Ok(Termination::TimedOut))
}

/// Writes `input` on a thread and closes stdin. A child that exits early is reported by its status.
fn write_stdin(child: &mut Child, input: Vec<u8>) {
    if let Some(mut stdin) = child.stdin.take()
        && !input.is_empty()
    {
        thread::spawn(move || stdin.write_all(&input));
    }
}

fn take_text(buffer: &Mutex<Vec<u8>>) -> String {
    String::from_utf8_lossy_owned(std::mem::take(&mut *lock_mutex(buffer)))
}

/// Reads `pipe` on a thread until EOF or until `should_continue` is false, then drops `guard`.
fn collect_pipe(
    pipe: Option<impl Read + Send + 'static>,
    guard: mpsc::Sender<()>,
    should_continue: impl Fn(&mut Vec<u8>) -> bool + Send + 'static,
) -> Arc<Mutex<Vec<u8>>> {
    let buffer = Arc::new(Mutex::new(Vec::new()));
    let thread_buffer = Arc::clone(&buffer);
    thread::spawn(move || {
        let _guard = guard;
        let Some(mut pipe) = pipe else { return };
        let mut chunk = [0; 16 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut chunk) {
            let mut bytes = lock_mutex(&thread_buffer);
            bytes.extend_from_slice(&chunk[..length]);
            if !should_continue(&mut bytes) {
                break;
            }
        }
    });
    buffer
}

/// Quotes `argument` for a POSIX shell.
pub fn quote_argument(argument: &str) -> String {
    shlex::try_quote(&argument.replace('\0', "")).map_or_default(std::borrow::Cow::into_owned)
}
