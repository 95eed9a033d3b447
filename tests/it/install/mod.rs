mod properties;
mod reviewer;
mod setup;
mod snapshots;
mod terminal;
