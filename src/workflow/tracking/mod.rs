//! Following work through git: which commits a session made, and which loop the checked-out work has.

mod attribution;
mod cursor;
mod fingerprint;
mod ledger;
mod location;

pub use self::attribution::{CommitSource, update_ledger};
pub use self::cursor::ReflogCursor;
pub use self::fingerprint::{ContentFingerprint, Overlap, read_text_version};
pub use self::ledger::{Ledger, PendingCommit};
pub use self::location::{LoopEvidence, LoopLocation, follow_renames, select_loop};
