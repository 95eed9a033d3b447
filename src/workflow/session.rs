//! A dual session: its settings, the user's prompts, what it changed, and the stop hook's counters.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::mode::DualMode;
use super::settings::SessionSettings;
use crate::git::{ChangeEntry, FileVersion};
use crate::text;

const MAX_PROMPT_COUNT: usize = 20;
const MAX_PROMPT_BYTES: usize = 16 << 10;
/// How long after its transcript last grew an interrupted turn may still have been running a command.
const TRANSCRIPT_GRACE_PERIOD: SignedDuration = SignedDuration::from_mins(2);
/// The longest turn that is assumed for a session without a transcript.
const MAX_TURN_DURATION: SignedDuration = SignedDuration::from_hours(12);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionStatus {
    /// No prompt has been seen yet.
    Started,
    /// Between a prompt and the next allowed stop.
    Working,
    Idle,
}

/// The uncommitted files of a worktree, by path. `None` is a deleted file.
pub type UncommittedFiles = BTreeMap<String, Option<FileVersion>>;

pub fn collect_uncommitted_files(entries: &[ChangeEntry]) -> UncommittedFiles {
    entries.iter().map(|entry| (entry.path.clone(), entry.new)).collect()
}

/// The loop that a session submitted to or changed the work of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoopReference {
    pub loop_id: String,
    pub worktree_root: PathBuf,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Turn {
    pub number: u32,
    pub started_at: Timestamp,
    /// The ledger's next sequence number when the turn began.
    pub first_sequence: u64,
    /// The uncommitted files when the turn began; `None` if they could not be read.
    pub baseline: Option<UncommittedFiles>,
    /// The paths that this turn edited or committed.
    pub changed_paths: BTreeSet<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Session {
    pub host_name: String,
    pub id: String,
    pub mode: DualMode,
    /// `None` if the session-start hook did not run.
    pub settings: Option<SessionSettings>,
    pub model: Option<String>,
    pub transcript_path: Option<PathBuf>,
    pub worktree_id: String,
    pub last_seen_at: Timestamp,
    pub status: SessionStatus,
    pub turn: Turn,
    /// The user's redacted prompts that no build loop has consumed yet.
    pub prompts: Vec<String>,
    pub held_loop: Option<LoopReference>,
    /// How many stops were blocked in a row, and for which state of the work.
    pub block_count: u32,
    pub last_block_key: String,
    /// The state about which the user was last notified.
    pub last_notice_key: String,
    /// A warning that is sent to the agent with the next prompt, since an allowed stop cannot carry one.
    pub deferred_warning: Option<String>,
}

impl Session {
    pub fn new(host_name: &str, id: &str, mode: DualMode, worktree_id: &str, now: Timestamp) -> Self {
        Self {
            host_name: host_name.to_owned(),
            id: id.to_owned(),
            mode,
            settings: None,
            model: None,
            transcript_path: None,
            worktree_id: worktree_id.to_owned(),
            last_seen_at: now,
            status: SessionStatus::Started,
            turn: Turn { started_at: now, ..Turn::default() },
            prompts: Vec::new(),
            held_loop: None,
            block_count: 0,
            last_block_key: String::new(),
            last_notice_key: String::new(),
            deferred_warning: None,
        }
    }

    /// Inherits the open work of the session that this one resumes or replaces.
    pub fn inherit_from(&mut self, predecessor: &Self) {
        self.settings.clone_from(&predecessor.settings);
        self.prompts.clone_from(&predecessor.prompts);
        self.held_loop.clone_from(&predecessor.held_loop);
        self.deferred_warning.clone_from(&predecessor.deferred_warning);
    }

    pub fn record_prompt(&mut self, prompt: &str) {
        append_prompt(&mut self.prompts, &text::truncate(prompt, MAX_PROMPT_BYTES));
    }

    /// Adds the files that differ from the baseline to the turn's changes, and moves the baseline.
    /// A turn that has no baseline is assumed to have changed every uncommitted file.
    pub fn record_edits(&mut self, uncommitted: UncommittedFiles) {
        let baseline = self.turn.baseline.take().unwrap_or_default();
        for (path, version) in &uncommitted {
            if baseline.get(path) != Some(version) {
                self.turn.changed_paths.insert(path.clone());
            }
        }
        self.turn.baseline = Some(uncommitted);
    }

    /// Takes the baseline for the next turn. The changes of an interrupted turn carry over.
    pub fn prepare_turn(
        &mut self,
        worktree_id: &str,
        baseline: Option<UncommittedFiles>,
        first_sequence: u64,
        now: Timestamp,
    ) {
        if self.status == SessionStatus::Working && self.worktree_id == worktree_id {
            return;
        }
        worktree_id.clone_into(&mut self.worktree_id);
        self.turn = Turn {
            number: self.turn.number,
            started_at: now,
            first_sequence,
            baseline,
            changed_paths: BTreeSet::new(),
        };
    }

    pub fn begin_turn(&mut self) {
        self.turn.number += 1;
        self.status = SessionStatus::Working;
    }

    /// Whether a commit at `time` in `worktree_id` can be from the turn in progress. In the session's
    /// own worktree every commit since its last hook can.
    pub fn was_in_turn(&self, worktree_id: &str, time: i64) -> bool {
        (self.worktree_id == worktree_id && self.turn.baseline.is_some())
            || time >= self.turn.started_at.as_second()
    }

    /// Whether the agent may have made a commit at `time`, estimated without any event from the session
    /// itself. `transcript_time` is when its transcript was last modified.
    pub fn may_have_been_active(&self, time: i64, transcript_time: Option<Timestamp>) -> bool {
        let active_until = match (self.status, transcript_time) {
            (SessionStatus::Idle, _) => return false,
            // A host that keeps transcripts also reports each prompt, so this one has had none.
            (SessionStatus::Started, _) if self.transcript_path.is_some() => return false,
            (_, Some(transcript_time)) => self.last_seen_at.max(transcript_time) + TRANSCRIPT_GRACE_PERIOD,
            (_, None) => self.last_seen_at + MAX_TURN_DURATION,
        };
        time <= active_until.as_second()
    }

    /// The number of stops that have been blocked in a row for the state `key`.
    pub fn read_block_count(&self, key: &str) -> u32 {
        if self.last_block_key == key { self.block_count } else { 0 }
    }

    pub fn record_block(&mut self, key: &str) {
        self.block_count = self.read_block_count(key) + 1;
        key.clone_into(&mut self.last_block_key);
    }

    /// Returns `false` if the user has already been notified of the state `key`.
    pub fn record_notice(&mut self, key: &str) -> bool {
        std::mem::replace(&mut self.last_notice_key, key.to_owned()) != key
    }
}

/// Keeps the first prompt, which usually states the task, and the latest ones.
pub fn append_prompt(prompts: &mut Vec<String>, prompt: &str) {
    if prompts.iter().any(|known| known == prompt) {
        return;
    }
    prompts.push(prompt.to_owned());
    if prompts.len() > MAX_PROMPT_COUNT {
        prompts.remove(1);
    }
}
