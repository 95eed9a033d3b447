//! Which secrets block a review, and what happens to a finding in later rounds.

use serde_json::Value;

use super::generator::SecretGenerator;
use crate::support::{TestContext, assert_cct_snapshot};

fn list_blocking_ids(result: &Value) -> Vec<String> {
    let findings = result["findings"].as_array().unwrap();
    let blocking_findings = findings.iter().filter(|finding| finding["blocking"] == true);
    blocking_findings.map(|finding| finding["id"].as_str().unwrap().to_owned()).collect()
}

/// Submits a change that has one blocking finding, and disputes it.
fn submit_and_dispute(context: &TestContext) {
    let finding_ids = list_blocking_ids(&context.run("review submit --json").assert_exit_code(1).json());
    assert_eq!(finding_ids.len(), 1);
    context
        .run_successfully(&format!("review resolve {} disputed --detail 'It is revoked.'", finding_ids[0]));
}

#[test]
fn a_token_fails_the_review_and_is_not_printed() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    let token = SecretGenerator::with_seed(1).generate_github_token();
    context.write_file("b.py", format!("client = GitHub('{token}')\n"));
    assert_cct_snapshot!(context, "review");
}

#[test]
fn placeholders_examples_ciphertext_client_keys_and_test_data_do_not_block() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    let mut generator = SecretGenerator::with_seed(1);
    let sample_jwt = generator.generate_jwt(r#"{"sub":"1234567890","name":"John Doe","iat":1516239022}"#);
    let files = [
        ("aws.py", "key_id = 'AKIAIOSFODNN7EXAMPLE'\nsecret_key = '<b30>EXAMPLEKEY'"),
        (".env.example", "OPENAI_API_KEY=sk-XXXXXXXXXXXXXXXXXXXXXXXX\nSLACK_TOKEN=xoxb-your-bot-token"),
        (".env", "ACCESS_TOKEN_TTL_MS=900000\nSECRET_KEY=changethis\nAPI_KEY=op://vault/item/field"),
        (".env.production", "DOTENV_PUBLIC_KEY=\"<h66>\"\nAPI_KEY=\"encrypted:<b120>\""),
        ("secrets.yaml", "password: ENC[AES256_GCM,data:<b24>,iv:<b43>=,tag:<b22>==,type:str]"),
        ("firebase.js", "const config = { apiKey: 'AIza<w35>', stripeApiKey: 'pk_live_<a24>' };"),
        ("conftest.py", "TOKEN = 'ghp_<a36>'"),
        ("auth.py", &format!("token = '{sample_jwt}'")),
        ("README.md", "    api_key = \"<a32>\""),
        ("client.py", "def connect():\n    \"\"\"Example: connect(api_key='<a32>')\"\"\""),
        ("parser.js", "/*\n  { \"apiKey\": \"<a32>\" }\n*/"),
        ("ja.js", r#"{ "Waiting for authorization": "\u8A8D\u8A3C\u3092\u5F85\u3063\u3066" }"#),
        ("src/lib.rs", "#[test]\nfn parses() { parse(\"ghp_<a36>\"); }"),
    ];
    for (path, template) in files {
        context.write_file(path, generator.expand_template(template) + "\n");
    }
    context.run_successfully("review");
}

#[test]
fn a_real_token_blocks_in_a_specification_and_in_a_sample_file() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    let mut generator = SecretGenerator::with_seed(1);
    context.write_file("specs/work/spec.md", generator.generate_github_token());
    context.write_file(".env.example", generator.expand_template("OPENAI_API_KEY=sk-proj-<w80>\n"));
    assert_eq!(list_blocking_ids(&context.run("review --json").assert_exit_code(1).json()).len(), 2);
}

#[test]
fn a_jwt_blocks_only_if_it_is_long_lived() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    let mut generator = SecretGenerator::with_seed(1);
    context
        .write_file("b.py", generator.generate_jwt(r#"{"role":"admin","iat":1700000000,"exp":1700003600}"#));
    context.run_successfully("review");
    context
        .write_file("b.py", generator.generate_jwt(r#"{"role":"admin","iat":1700000000,"exp":2000000000}"#));
    context.run("review").assert_exit_code(1);
}

#[test]
fn a_secret_on_an_unchanged_line_is_redacted_but_not_reported() {
    let (context, reviewer) = TestContext::with_default_reviewer();
    let token = SecretGenerator::with_seed(1).generate_github_token();
    context.run_shell(&format!("git checkout -q main && echo {token} >b.py"));
    context.commit_all_changes();
    context.run_shell("git checkout -qB work && echo two >>b.py");
    assert_eq!(context.run_successfully("review --json").json()["findings"], serde_json::json!([]));
    assert!(!reviewer.last_request_text().contains(&token));
}

#[test]
fn all_secrets_of_a_file_are_reported_in_one_round_with_distinct_ids() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    context
        .write_file("b.py", SecretGenerator::with_seed(1).expand_template(&"use('ghp_<a36>')\n".repeat(5)));
    for command in ["review --json", "review submit --json"] {
        let mut finding_ids = list_blocking_ids(&context.run(command).assert_exit_code(1).json());
        finding_ids.sort();
        finding_ids.dedup();
        assert_eq!(finding_ids.len(), 5, "{command}");
    }
}

#[test]
fn a_dispute_persists_in_later_rounds_when_the_value_moves() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    let token = SecretGenerator::with_seed(1).generate_github_token();
    context.write_file("b.py", format!("use('{token}')\n"));
    submit_and_dispute(&context);
    context.run_successfully("review submit");
    context.write_file("b.py", format!("import os\nrevoked = '{token}'\n"));
    context.run_successfully("review submit");
}

#[test]
fn a_dispute_does_not_apply_to_another_value_on_the_same_line() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    let mut generator = SecretGenerator::with_seed(1);
    context.write_file("b.py", generator.expand_template("use('ghp_<a36>')\n"));
    submit_and_dispute(&context);
    context.write_file("b.py", generator.expand_template("use('ghp_<a36>')\n"));
    context.run("review submit").assert_exit_code(1).assert_output_contains("GitHub token");
}

#[test]
fn a_dispute_applies_when_the_policy_blocks_on_p2() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    context.run_shell("git checkout -q main && echo 'blocking_priority = \"P2\"' >.cct.toml");
    context.commit_all_changes();
    context.run_shell("git checkout -qB work && echo \"password = 'swordfish'\" >b.py");
    submit_and_dispute(&context);
    context.run_successfully("review submit");
}

#[test]
fn a_published_id_cannot_be_computed_from_the_value() {
    let find_id = |command: &str, password: &str| {
        let (context, _reviewer) = TestContext::with_default_reviewer();
        context.write_file(".env", format!("DB_PASSWORD={password}\n"));
        list_blocking_ids(&context.run(command).assert_exit_code(1).json())
    };
    assert_ne!(find_id("review submit --json", "hunter22"), find_id("review submit --json", "hunter22"));
    assert_eq!(find_id("review --json", "hunter22"), find_id("review --json", "hunter33"));
}

#[test]
fn a_removed_token_in_the_commit_history_passes_with_a_rotation_warning() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    context.write_file("b.py", SecretGenerator::with_seed(1).expand_template("use('ghp_<a36>')\n"));
    context.commit_all_changes();
    context.run("review submit").assert_exit_code(1);
    context.write_file("b.py", "use(os.environ['GITHUB_TOKEN'])\n");
    context.run_successfully("review submit").assert_output_contains("still in a commit of this branch");
    assert!(context.read_artifact().contains("rotate it"));
}

#[test]
fn a_token_in_a_file_that_was_committed_and_deleted_is_reported() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    context.write_file("notes.txt", SecretGenerator::with_seed(1).generate_github_token());
    context.commit_all_changes();
    context.run_shell("rm notes.txt && echo two >b.py");
    context.commit_all_changes();
    assert_cct_snapshot!(context, "review");
}

#[test]
fn a_removed_token_that_was_never_committed_needs_no_rotation() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    context.write_file("b.py", SecretGenerator::with_seed(1).generate_github_token());
    context.run("review submit").assert_exit_code(1);
    context.write_file("b.py", "two\n");
    context.commit_all_changes();
    context.run_successfully("review submit").assert_output_excludes("rotate");
}
