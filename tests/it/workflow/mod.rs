mod gate;
mod gate_model;
mod hooks;
mod phases;
mod snapshots;
mod stored;
mod stress;
mod verify;
