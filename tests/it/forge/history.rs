//! `cct review show` and `cct review log`.

use serde_json::json;

use crate::support::*;

#[test]
fn show_prints_the_last_one_off_result() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.write_file("b.py", "BUG\n");
    let result = context.run("review --json").assert_exit_code(1).json();
    assert_eq!(context.run_successfully("review show --json").json(), result);
    assert_eq!(context.run_shell("git status --porcelain --ignored"), "?? b.py\n");
}

#[test]
fn show_prefers_the_newer_of_a_round_and_a_one_off_result() {
    let (context, _server) = TestContext::with_default_reviewer();
    let get_shown_round = || context.run_successfully("review show --json").json()["round"].clone();
    context.run_shell("echo BUG >b.py; cct review submit || cct review || true");
    assert_eq!(get_shown_round(), json!(null));
    context.run_shell("echo fine >b.py; cct review submit");
    assert_eq!(get_shown_round(), 2);
}

#[test]
fn show_writes_a_page_for_a_one_off_result() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py; cct review || cct review show --html ../report.html");
    assert!(context.read_file("../report.html").contains("<title>FAIL: One-off review</title>"));
}

#[test]
fn show_does_not_overwrite_another_file() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo fine >b.py; cct review submit");
    context.run("review show --html a.py").assert_exit_code(1).assert_output_contains("is not a cct report");
    assert_eq!(context.read_file("a.py"), "one\ntwo\nthree\n");
}

#[test]
fn show_replaces_an_earlier_report() {
    let (context, _server) = TestContext::with_default_reviewer();
    context.run_shell("echo BUG >b.py; cct review submit || cct review show --html ../report.html");
    context.run_shell("echo fine >b.py; cct review submit; cct review show --html ../report.html");
    assert!(context.read_file("../report.html").contains("<title>PASS: work</title>"));
}

#[test]
fn log_totals_the_loops_of_all_worktrees() {
    let (context, server) = TestContext::with_default_reviewer();
    let profile_entry = server.format_profile_entry("mock");
    let price_settings = "price_usd_per_mtok_input = 1000\nprice_usd_per_mtok_output = 0\n";
    context.write_profile(&format!("[defaults]\npeer_for.default = 'mock'\n{profile_entry}{price_settings}"));
    context.run_shell(
        "echo BUG >b.py; cct review submit || echo fine >b.py; cct review submit
         git worktree add -q -b other ../second main && cd ../second
         echo other_BUG >c.py; cct review submit || true",
    );
    let log = context.run_successfully("review log --json").json();
    let totals = &log["totals"];
    assert_eq!([&totals["loops"], &totals["rounds"], &totals["blocking"], &totals["fixed"]], [2, 3, 2, 1]);
    assert_eq!(totals["usage"]["cost_usd"], 3.0);
    let loop_seconds = [0, 1].map(|index| log["loops"][index]["seconds"].as_f64().unwrap());
    assert!((totals["seconds"].as_f64().unwrap() - loop_seconds.iter().sum::<f64>()).abs() < 1e-6);
    context
        .run_successfully("review log")
        .assert_output_contains("second\n")
        .assert_output_contains("cost $3.00.");
}
