//! `include_dir` does not notice a new file, so the embedded directories are watched here.

fn main() {
    for directory in ["docs", "embedded", "shared", "templates"] {
        println!("cargo::rerun-if-changed={directory}");
    }
}
