//! Reading and editing the profile.

use super::*;

const HAND_WRITTEN_PROFILE: &str = concat!(
    "\u{feff}# Mine\r\n[copyright]\r\ncompany = ''\r\n\r\n",
    "  [providers.\"a\"] # first\r\n  command = '''\r\ncat \"x\"'''\r\n",
    "  model = 'old' # reason\r\n  conformance_command = \"x\"",
);
const OLLAMA_ENTRY: &str =
    "[providers.local]\ntype = 'ollama'\nmodel = 'llama3'\ncommand = 'ollama run {model}'\n";

fn set_up_profile(source: &str) -> TestContext {
    let context = TestContext::new();
    context.write_profile(source);
    context
}

fn read_profile(context: &TestContext) -> String {
    context.read_file(context.profile_path())
}

#[test]
fn add_and_remove_restore_a_linked_profile() {
    let context = TestContext::new();
    context.write_file("dotfiles.toml", HAND_WRITTEN_PROFILE);
    context.run_shell("chmod 600 dotfiles.toml; mkdir ~/.code-copilot-team");
    std::os::unix::fs::symlink(context.project.join("dotfiles.toml"), context.profile_path()).unwrap();
    let original_tree = snapshot_tree(&context.root);
    context.run_successfully("provider add deepseek");
    assert!(context.read_file("dotfiles.toml").contains("[providers.deepseek]\r\n"));
    context.run_successfully("provider remove deepseek");
    assert_eq!(snapshot_tree(&context.root), original_tree);
}

#[test]
fn set_changes_only_one_value() {
    let context = set_up_profile(HAND_WRITTEN_PROFILE);
    context.run_successfully("provider set a model=new");
    assert_eq!(read_profile(&context), HAND_WRITTEN_PROFILE.replace("'old'", "'new'"));
}

#[test]
fn add_writes_only_the_specified_keys() {
    let context = TestContext::new();
    context.run_successfully("provider add openai");
    context.run_successfully("provider add gateway --preset deepseek --base-url http://127.0.0.1:1");
    let expected = "[providers.openai]\npreset = \"openai\"\n\n\
                    [providers.gateway]\npreset = \"deepseek\"\nbase_url = \"http://127.0.0.1:1\"\n";
    assert_eq!(read_profile(&context), expected);
}

#[test]
fn every_preset_can_be_added() {
    let context = TestContext::new();
    for name in
        "deepseek openai anthropic gemini groq mistral xai llama.cpp claude codex gemini-cli".split(' ')
    {
        context.run_successfully(&format!("provider add {name}"));
    }
    for name in "openrouter together azure ollama vllm lmstudio".split(' ') {
        context.run(&format!("provider add {name}")).assert_exit_code(64).assert_output_contains("--model");
        context.run_successfully(&format!("provider add {name} --model m --base-url http://127.0.0.1:1/v1"));
    }
    context.run_successfully("provider list").assert_output_excludes("invalid");
}

#[test]
fn use_does_not_assign_a_host_to_itself() {
    let context = set_up_profile("[defaults]\npeer_for.claude = 'codex'\n");
    context.run_successfully("provider use claude");
    assert_eq!(
        read_profile(&context),
        "[defaults]\npeer_for.claude = 'codex'\npeer_for.default = \"claude\"\n"
    );
    context
        .run("provider use codex --for codex")
        .assert_exit_code(64)
        .assert_output_contains("does not review itself");
}

#[test]
fn every_host_can_be_a_subject() {
    let context = set_up_profile(OLLAMA_ENTRY);
    for host in ["claude", "codex", "gemini", "copilot", "qwen", "pi", "opencode"] {
        context.run_successfully(&format!("provider use local local --for {host}"));
        assert!(read_profile(&context).contains(&format!("peer_for.{host} = \"local\"")));
    }
    context
        .run("provider use local --for claud")
        .assert_exit_code(64)
        .assert_output_contains("did you mean `claude`?");
}

#[test]
fn remove_deletes_the_provider_from_a_fallback_chain() {
    let context = set_up_profile(OLLAMA_ENTRY);
    context
        .run_successfully("provider fallback local codex --for claude")
        .assert_output_contains("local, then codex");
    context.run_successfully("provider remove local").assert_output_contains("in an outage codex");
}

#[test]
fn a_syntax_error_reports_its_line_and_preserves_the_file() {
    let source = "[providers.a]\ncommand = \"say \"hi\"\"\n";
    let context = set_up_profile(source);
    for command in ["list", "add deepseek", "set a model=x", "health"] {
        context
            .run(&format!("provider {command}"))
            .assert_exit_code(65)
            .assert_output_contains("providers.toml:2")
            .assert_output_contains("single quotes");
    }
    assert_eq!(read_profile(&context), source);
}

#[test]
fn an_invalid_edit_is_reported_and_preserves_the_file() {
    let context = set_up_profile(OLLAMA_ENTRY);
    for (command, exit_code, expected) in [
        ("set local modle=x", 64, "did you mean `model`?"),
        ("set locl model=x", 64, "did you mean `local`?"),
        ("set local timeout_sec=soon", 65, "`timeout_sec`: invalid type"),
        ("set local temperature=nan", 65, "`temperature` must be"),
        ("add deepsek", 64, "did you mean `deepseek`"),
        ("add local --command x", 1, "already"),
        ("add openai --api-key-env sk-live-1234567890", 64, "never the key"),
    ] {
        context
            .run(&format!("provider {command}"))
            .assert_exit_code(exit_code)
            .assert_output_contains(expected)
            .assert_output_excludes("sk-live");
    }
    assert_eq!(read_profile(&context), OLLAMA_ENTRY);
}

#[test]
fn show_reports_that_an_http_type_ignores_its_command() {
    set_up_profile(OLLAMA_ENTRY)
        .run_successfully("provider show local")
        .assert_output_contains("`command` is unused");
}

#[test]
fn a_misspelt_key_is_reported_by_each_command_that_loads_the_provider() {
    let (context, _reviewer) =
        set_up_provider(&format!("{CHAT_TYPE}\nversion = '1'\nmax_token = 9"), review_by_marker);
    for command in ["review", "provider list", "provider show p", "provider health"] {
        context
            .run_successfully(command)
            .assert_output_contains("`max_token`, which cct ignores; did you mean `max_tokens`?")
            .assert_output_excludes("`version`");
    }
}

#[test]
fn an_unknown_key_can_be_removed() {
    let context = set_up_profile(&format!("{OLLAMA_ENTRY}api_key = 'x'\n"));
    context.run_successfully("provider set local api_key=");
    assert_eq!(read_profile(&context), OLLAMA_ENTRY);
}

#[test]
fn set_updates_the_predecessors_price_key() {
    let context = set_up_profile(&format!("{OLLAMA_ENTRY}price_usd_per_mtok_input = 1\n"));
    context.run_successfully("provider set local input_usd_per_mtok=2");
    assert_eq!(read_profile(&context), format!("{OLLAMA_ENTRY}price_usd_per_mtok_input = 2\n"));
}

#[test]
fn the_predecessors_profile_overrides_an_unmodified_default_profile() {
    let context = set_up_profile(include_str!("../../fixtures/v1/providers.toml"));
    let predecessor_path = context.home.join(".cct/providers.toml");
    context.write_file(&predecessor_path, OLLAMA_ENTRY);
    context.run_successfully("provider set local model=qwen").assert_output_contains("~/.cct/providers.toml");
    assert_eq!(context.read_file(predecessor_path), OLLAMA_ENTRY.replace("llama3", "qwen"));
}

#[test]
fn an_edited_profile_takes_precedence_over_the_predecessors() {
    let context = set_up_profile("[providers.mine]\ncommand = 'true'\n");
    context.write_file(context.home.join(".cct/providers.toml"), OLLAMA_ENTRY);
    context.run_successfully("provider list").assert_output_contains("mine").assert_output_excludes("llama3");
}
