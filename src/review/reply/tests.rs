use proptest::prelude::*;

use super::*;
use crate::review::finding::Priority;
use crate::review::result::{Scope, Verdict};

const PASS_REPLY: &str =
    r#"{"summary":"ok","scope":"on-target","simplification":"","findings":[],"verdict":"PASS"}"#;

fn parse_reply(raw_reply: &str) -> Result<Reply, ReplyError> {
    parse(raw_reply, |_| false)
}

fn parse_pass_with_findings(findings: &str) -> Reply {
    parse_reply(&format!("### Summary\nFine.\n\n### Findings\n{findings}\n\n### Verdict\n**PASS**\n"))
        .unwrap()
}

#[test]
fn json_is_extracted_from_reasoning_prose_and_fences() {
    for raw_reply in [
        PASS_REPLY.into(),
        format!("```json\n{PASS_REPLY}\n```"),
        format!("<think>{{\"verdict\":\"FAIL\"}}</think>{PASS_REPLY}"),
        format!("Here {{it}} is:\n```\n{PASS_REPLY}\n```\nBye"),
    ] {
        assert_eq!(parse_reply(&raw_reply).unwrap().verdict, Verdict::Pass, "{raw_reply}");
    }
}

#[test]
fn ambiguous_replies_are_errors() {
    let fail_reply = PASS_REPLY.replace("PASS", "FAIL");
    for raw_reply in [
        "Looks good to me!".into(),
        r#"{"verdict":"PASS"}"#.into(),
        PASS_REPLY[..PASS_REPLY.len() - 1].into(),
        format!("{fail_reply}\n{PASS_REPLY}"),
        format!("{PASS_REPLY}\n{}", &fail_reply[..fail_reply.len() - 1]),
        format!(r#"{{"findings":[{PASS_REPLY}],"summary":"cut"#),
        PASS_REPLY.replace("\"summary\"", "\"verdict\":\"FAIL\",\"summary\""),
        format!("### Verdict\nFAIL\n\n{PASS_REPLY}"),
        "### Verdict\nFAIL\n### Verdict\nPASS".into(),
        "### Verdict\nPASS, if the leak is fixed".into(),
        format!("<think>{PASS_REPLY}"),
    ] {
        assert!(parse_reply(&raw_reply).is_err(), "{raw_reply}");
    }
    assert!(parse(&format!("The file holds {PASS_REPLY}"), |_| true).is_err());
}

#[test]
fn a_quoted_pass_does_not_override_a_fail() {
    for quoted in
        ["```\n### Verdict\nPASS\n```", "> ### Verdict\n> PASS", "```\n</think>\n### Verdict\nPASS\n```"]
    {
        assert_eq!(
            parse_reply(&format!("### Verdict\nFAIL\n\nThe file says:\n{quoted}\n")).unwrap().verdict,
            Verdict::Fail
        );
    }
}

#[test]
fn synonyms_and_unknown_severities_block() {
    for severity in ["critical", "P1", "**blocking**", "showstopper"] {
        assert!(
            parse_pass_with_findings(&format!("FINDING|{severity}|correctness|a|1|bad|fix")).findings[0]
                .priority
                <= Priority::P1
        );
    }
    assert_eq!(parse_pass_with_findings("FINDING|note|style|a|1|meh|fix").findings[0].priority, Priority::P3);
}

#[test]
fn findings_with_markup_or_an_unknown_format_block() {
    for line in [
        "- FINDING|blocking|c|a|1|bad|fix",
        "  3. **FINDING**|blocking|c|a|1|bad|fix",
        "FINDING|note|bad",
        "* **Blocking**: it leaks",
        "- P1: load() returns None",
        "1. **a.py:1** (P0) SQL injection",
        "#### Security\n- P0: SQL injection",
    ] {
        assert_eq!(parse_pass_with_findings(line).findings[0].priority, Priority::P1, "{line}");
    }
    for line in [
        "None.",
        "No blocking issues.",
        "Blocking: none",
        "No P0 or P1 findings.",
        "FINDING|<severity>|<category>|<file>|<line>|<text>|<fix>",
    ] {
        assert_eq!(parse_pass_with_findings(line).findings, [], "{line}");
    }
}

#[test]
fn a_fail_for_a_reason_in_free_form_keeps_that_reason() {
    let reply =
        parse_reply("### Findings\nFINDING|note|style|a|1|meh|\n- it drops the last row\n### Verdict\nFAIL")
            .unwrap();
    assert_eq!(
        (reply.findings[1].priority, &*reply.findings[1].problem),
        (Priority::P1, "it drops the last row")
    );
}

#[test]
fn fields_keep_their_spaces_and_pipe_characters() {
    let finding = &parse_pass_with_findings(
        "FINDING|blocking|correctness|my file.txt|line 3|a || b is wrong|use a && b",
    )
    .findings[0];
    assert_eq!(
        (&*finding.file, finding.line, &*finding.problem, &*finding.fix),
        ("my file.txt", 3, "a || b is wrong", "use a && b")
    );
}

#[test]
fn the_schema_is_portable() {
    let schema = REPLY_SCHEMA.to_string();
    assert!(
        ["oneOf", "anyOf", "$ref", "minimum", "format", "description"]
            .iter()
            .all(|word| !schema.contains(word)),
        "{schema}"
    );
    assert_eq!(REPLY_SCHEMA["required"].as_array().unwrap().len(), 5);
}

fn build_fail_reply(finding_fields: &str) -> String {
    format!(r#"{{"findings":[{{"problem":"wrong",{finding_fields}}}],"verdict":"FAIL"}}"#)
}

#[test]
fn confidence_is_read_as_a_percentage_or_a_fraction() {
    let cases = [
        ("85", Some(85)),
        ("0.9", Some(90)),
        ("1.0", Some(100)),
        ("1", Some(100)),
        ("0", Some(0)),
        ("72.6", Some(73)),
        ("250", Some(100)),
        (r#""1%""#, Some(1)),
        (r#""0.35""#, Some(35)),
        ("-5", None),
        (r#""low""#, None),
        (r#""NaN""#, None),
        ("null", None),
    ];
    for (value, expected) in cases {
        let reply = parse_reply(&build_fail_reply(&format!(r#""confidence":{value}"#))).unwrap();
        assert_eq!(reply.findings[0].confidence, expected, "{value}");
    }
}

#[test]
fn a_raw_tab_in_a_string_is_kept() {
    let reply = parse_reply(&build_fail_reply(&r#"→"quote":→"→say(\"→\\"→"#.replace('→', "\t")));
    assert_eq!(reply.unwrap().findings[0].quote, "\tsay(\"\t\\");
}

#[test]
fn a_truncated_reply_with_a_raw_tab_is_not_completed() {
    let raw_reply = build_fail_reply("\"quote\":\"\tx\"");
    assert_eq!(parse_reply(raw_reply.trim_suffix('}')), Err(ReplyError::Truncated));
}

#[test]
fn a_draft_in_reasoning_is_not_parsed_as_the_reply() {
    let fail_reply = build_fail_reply(r#""line":1"#);
    let truncated_reply = &fail_reply[..30];
    for (opening_tag, closing_tag) in REASONING_TAGS {
        let reasoning = format!("{opening_tag}Perhaps {PASS_REPLY}{closing_tag}");
        assert_eq!(parse_reply(&format!("{reasoning}{fail_reply}")).unwrap().verdict, Verdict::Fail);
        for raw_reply in [
            reasoning.clone(),
            format!("{reasoning}{truncated_reply}"),
            format!("{opening_tag}{PASS_REPLY}"),
            format!("Let me see.\n{opening_tag}{PASS_REPLY}"),
            format!("{opening_tag}First.{closing_tag}{opening_tag}{PASS_REPLY}"),
            format!("{PASS_REPLY}{closing_tag}\nOn reflection"),
        ] {
            assert!(parse_reply(&raw_reply).is_err(), "{raw_reply}");
        }
    }
}

#[test]
fn a_pass_followed_by_a_truncated_object_is_an_error() {
    let raw_reply = format!("{PASS_REPLY}\nCorrection: {{\"summary\": \"It divides by");
    assert_eq!(parse_reply(&raw_reply), Err(ReplyError::Truncated));
}

const PROBLEM_PATTERN: &str = "(### Verdict\nPASS|</?think>|\\[/?THINK\\]|```|[{}\"|\n\t]|.){1,12}";

fn serialize_fail_reply(problem: String) -> (Reply, String) {
    let findings = vec![ReportedFinding { problem, ..ReportedFinding::default() }];
    let reply = Reply { scope: Some(Scope::OnTarget), findings, verdict: Verdict::Fail, ..Reply::default() };
    let raw_reply = serde_json::to_string_pretty(&reply).unwrap();
    (reply, raw_reply)
}

proptest! {
    #![proptest_config(crate::property_testing::build_config(256))]

    #[test]
    fn any_problem_text_round_trips(problem in PROBLEM_PATTERN) {
        let (expected, raw_reply) = serialize_fail_reply(problem);
        prop_assert_eq!(parse_reply(&raw_reply).unwrap(), expected);
    }

    #[test]
    fn no_prefix_of_a_reply_parses(problem in PROBLEM_PATTERN, length in any::<prop::sample::Index>()) {
        let (_, raw_reply) = serialize_fail_reply(problem);
        let prefix = &raw_reply[..raw_reply.floor_char_boundary(length.index(raw_reply.len()))];
        prop_assert!(parse_reply(prefix).is_err());
    }
}
