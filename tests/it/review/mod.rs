mod bundles;
mod verdicts;
