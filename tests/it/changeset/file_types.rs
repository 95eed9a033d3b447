//! Every kind of file is reviewed or named, and never dropped.

use serde_json::json;

use super::{assert_text_not_sent, assert_text_sent, create_repository, find_skip_reason};
use crate::support::assert_cct_snapshot;

fn encode_utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn renames_deletions_and_modes_are_reviewed() {
    let (context, reviewer) = create_repository("seq 50 >old.txt; echo gone >gone.txt");
    context.run_shell("mv old.txt moved.txt; rm gone.txt; chmod +x a.py");
    context.run_successfully("review");
    for expected in ["renamed from old.txt", "gone.txt (deleted)", "-gone", "mode 100644 to 100755"] {
        assert_text_sent(&reviewer, expected);
    }
}

#[test]
fn a_symbolic_link_is_reviewed_as_its_target_path() {
    let (context, reviewer) = create_repository("");
    context.run_shell("echo outside-content >../outside; ln -s ../outside link");
    context.run_successfully("review");
    assert_text_sent(&reviewer, "+../outside");
    assert_text_not_sent(&reviewer, "outside-content");
}

#[test]
fn files_with_unusual_names_are_reviewed_and_verified() {
    let (context, reviewer) = create_repository("");
    for name in ["my file.md", "new\nline", "-dash", "日本語", "\x1b[2J", "\"quoted\\", "trailing\r"] {
        context.write_file(name, "unusual\n");
    }
    context.run_successfully("review submit").assert_output_excludes("\x1b");
    assert_eq!(reviewer.last_request_text().matches("+unusual").count(), 7);
    context.commit_all_changes();
    context.run_successfully("verify --base main --require");
}

#[test]
fn the_diff_attribute_does_not_suppress_content() {
    let (context, _reviewer) = create_repository("echo '*.py -diff' >.gitattributes");
    context.write_file("b.py", "BUG\n");
    context.run("review").assert_exit_code(1).assert_output_contains("b.py:1");
}

#[test]
fn bytes_that_are_not_utf8_are_escaped() {
    let (context, reviewer) = create_repository("");
    context.write_file("latin1.txt", b"caf\xe9\n");
    context.run_successfully("review");
    assert_text_sent(&reviewer, "+caf\\xe9");
}

#[test]
fn utf16_text_is_reviewed_with_its_line_numbers() {
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let (context, _reviewer) = create_repository("");
        context.write_file("setup.ps1", encode_utf16("Write-Host 'é'\r\nBUG\r\n", to_bytes));
        context.run("review").assert_exit_code(1).assert_output_contains("setup.ps1:2");
    }
}

#[test]
fn binaries_of_known_and_unknown_types_are_listed() {
    let (context, _reviewer) = create_repository("");
    let paths = ["logo.png", "scene.glb", "weights.h5", ".coverage", "cache.unknown", "no-extension"];
    for path in paths {
        context.write_file(path, [path.as_bytes(), b"\x89\x01\x02\0\0\xff\xfe\x10"].concat());
    }
    context.write_file("large.unknown", b"\0\x01\x02\xff".repeat(3 << 20));
    context.write_file("b.py", "fine\n");
    let result = context.run_successfully("review --json").json();
    for path in paths.into_iter().chain(["large.unknown"]) {
        assert_eq!(find_skip_reason(&result, path), "binary file");
    }
}

#[test]
fn text_with_a_binary_extension_is_reviewed() {
    let (context, _reviewer) = create_repository("");
    context.write_file("payload.png", "BUG\n");
    context.run("review").assert_exit_code(1).assert_output_contains("payload.png:1");
}

#[test]
fn source_that_cannot_be_sent_prevents_a_pass() {
    let cases = [
        ("bundle.js", vec![b'x'; 2 << 20], "a line longer than 1 MiB"),
        ("huge.txt", b"line\n".repeat(2 << 20), "larger than 8 MiB"),
        ("hidden.py", b"run()\0\x01\xff".to_vec(), "NUL bytes"),
        ("installer.bin", b"#!/bin/sh\nrun\n\0\x01\xff".to_vec(), "NUL bytes"),
        ("script.unknown", b"run()\n\0\0\0\0\0\0\0\0\0".to_vec(), "NUL bytes"),
        ("model.py", b"version https://git-lfs.github.com/spec/v1\n".to_vec(), "Git LFS"),
    ];
    for (path, bytes, expected_reason) in cases {
        let (context, _reviewer) = create_repository("");
        context.write_file(path, bytes);
        context.write_file("b.py", "fine\n");
        let result = context.run("review --json").assert_exit_code(1).json();
        assert_eq!(result["verdict"], "INCONCLUSIVE");
        assert!(find_skip_reason(&result, path).contains(expected_reason), "{result:#}");
    }
}

#[test]
fn a_binary_that_is_renamed_to_source_prevents_a_pass() {
    let (context, _reviewer) = create_repository("printf 'run\\n\\0\\1' >logo.png");
    context.run_shell("mv logo.png run.sh; echo fine >b.py");
    context.run("review").assert_exit_code(1).assert_output_contains("NUL bytes");
}

#[test]
fn a_change_with_only_a_binary_is_not_passed() {
    let (context, reviewer) = create_repository("");
    context.write_file("logo.png", b"\x89PNG\0\0");
    assert_eq!(context.run("review --json").assert_exit_code(1).json()["verdict"], "INCONCLUSIVE");
    assert_eq!(reviewer.request_count(), 0);
}

#[test]
fn a_notebook_is_reviewed_without_its_images() {
    let (context, reviewer) = create_repository("");
    let image_base64 = format!("iVBORw0KGgo{}", "AbCd0123".repeat(200_000));
    let cell = json!({"outputs": [{"data": {"image/png": image_base64}}], "source": ["BUG = 1"]});
    context.write_file("plot.ipynb", format!("{:#}", json!({"cells": [cell]})));
    context.run("review").assert_exit_code(1).assert_output_contains("plot.ipynb:12");
    assert_text_sent(&reviewer, "[image of 1601 kB omitted");
    assert_text_not_sent(&reviewer, "AbCd0123");
}

#[test]
fn a_lock_file_with_other_changes_is_only_listed() {
    let (context, reviewer) = create_repository("echo 'pinned = 1' >uv.lock");
    context.run_shell("echo 'pinned = 2' >uv.lock; echo fine >b.py");
    let result = context.run_successfully("review --json").json();
    assert_eq!(find_skip_reason(&result, "uv.lock"), "lock file");
    assert_text_not_sent(&reviewer, "pinned = 2");
}

#[test]
fn a_lock_file_alone_is_reviewed() {
    let (context, reviewer) = create_repository("echo 'pinned = 1' >uv.lock");
    context.write_file("uv.lock", "pinned = 2\n");
    context.run_successfully("review submit");
    assert_text_sent(&reviewer, "+pinned = 2");
    context.run_successfully("phase complete");
}

#[test]
fn a_file_moved_to_an_excluded_path_is_reviewed_as_deleted() {
    let (context, reviewer) = create_repository("echo 'exclude = [\"vendor/\"]' >.cct.toml");
    context.run_shell("mkdir vendor; git mv a.py vendor/a.py");
    context.run_successfully("review submit");
    assert_text_sent(&reviewer, "a.py (deleted)");
    context.commit_all_changes();
    context.run_successfully("verify --base main --require");
}

#[test]
fn a_file_moved_from_an_excluded_path_is_reviewed_as_new() {
    let (context, _reviewer) =
        create_repository("echo 'exclude = [\"vendor/\"]' >.cct.toml; mkdir vendor; echo BUG >vendor/b.py");
    context.run_shell("git mv vendor/b.py b.py");
    context.run("review").assert_exit_code(1).assert_output_contains("b.py:1");
}

#[test]
fn the_result_lists_each_skipped_file() {
    let (context, _reviewer) =
        create_repository("echo 'exclude = [\"*.csv\"]' >.cct.toml; echo a >local.ini");
    context.run_shell(
        "git update-index --skip-worktree local.ini; echo b >local.ini; echo fine >b.py; echo 1 >rows.csv; \
         echo 1 >Cargo.lock; printf 'PNG\\0' >logo.png; printf 'run()\\0' >hidden.py",
    );
    assert_cct_snapshot!(context, "review");
}
