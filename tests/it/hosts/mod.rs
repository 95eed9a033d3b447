mod doctor;
mod hooks;
mod launch;
mod snapshots;
mod unattended;
