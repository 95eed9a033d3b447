mod comments;
mod formats;
mod history;
mod progress;
mod push;
mod snapshots;
mod targets;
