//! The stream parsers, on the mock's streams and on the variations of real servers.

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;

use super::*;
use crate::fuzzing::streams::{self, PROTOCOLS, parse_chunks};

const SYNTAX_BYTES: &[u8] = b"{}[]\":,\n\r 0a\xff";

/// The snapshots of `tests/it/providers/mock_streams.rs`, without their headers.
fn load_stream(protocol: Protocol, name: &str) -> Vec<u8> {
    let provider_type = match protocol {
        Protocol::ChatCompletions => "openai-compatible",
        Protocol::Responses => "openai-responses",
        Protocol::Anthropic => "anthropic",
        Protocol::Ollama => "ollama",
    };
    let path =
        format!("{}/tests/it/providers/streams/{provider_type}.{name}.snap", env!("CARGO_MANIFEST_DIR"));
    let snapshot = fs_err::read_to_string(path).unwrap();
    let (_header, stream) = crate::text::split_front_matter(&snapshot).unwrap();
    format!("{stream}\n").into_bytes()
}

fn generate_stream() -> impl Strategy<Value = (Protocol, Vec<u8>)> {
    let stream_names = prop::sample::select(&["text", "tool_calls", "truncated"][..]);
    (prop::sample::select(&PROTOCOLS[..]), stream_names)
        .prop_map(|(protocol, name)| (protocol, load_stream(protocol, name)))
}

fn parse_text(protocol: Protocol, body: &str) -> Completion {
    parse_chunks(protocol, [body.as_bytes()]).unwrap()
}

fn parse_chat_deltas(deltas: &[Value]) -> Completion {
    let events = deltas.iter().map(|delta| format!("data: {}\n\n", json!({"choices": [{"delta": delta}]})));
    parse_text(Protocol::ChatCompletions, &(events.collect::<String>() + "data: [DONE]\n\n"))
}

proptest! {
    #![proptest_config(crate::property_testing::build_config(256))]

    #[test]
    fn chunk_boundaries_do_not_change_the_result(
        (protocol, stream) in generate_stream(),
        indices in prop::collection::vec(any::<Index>(), 0..200),
    ) {
        let mut offsets: Vec<usize> = indices.iter().map(|index| index.index(stream.len())).collect();
        offsets.extend([0, stream.len()]);
        offsets.sort_unstable();
        let expected = parse_chunks(protocol, [stream.as_slice()]).unwrap();
        prop_assert!(expected.finish_reason.is_some());
        let chunks = offsets.windows(2).map(|range| &stream[range[0]..range[1]]);
        prop_assert_eq!(parse_chunks(protocol, chunks).unwrap(), expected);
    }

    #[test]
    fn a_truncated_stream_has_no_finish_reason_unless_its_turn_is_complete(
        (protocol, stream) in generate_stream(),
        cut in any::<Index>(),
    ) {
        let expected = parse_chunks(protocol, [stream.as_slice()]).unwrap();
        if let Ok(completion) = parse_chunks(protocol, [&stream[..cut.index(stream.len())]])
            && completion.finish_reason.is_some()
        {
            prop_assert_eq!(completion.finish_reason, expected.finish_reason);
            prop_assert_eq!(completion.raw, expected.raw);
        }
    }

    #[test]
    fn a_corrupted_stream_passes_the_fuzzers_checks(
        (_, mut stream) in generate_stream(),
        edits in prop::collection::vec((any::<Index>(), prop::sample::select(SYNTAX_BYTES)), 1..4),
    ) {
        for (index, byte) in edits {
            *index.get_mut(&mut stream) = byte;
        }
        streams::check_invariants(&stream);
    }
}

#[test]
fn every_format_yields_the_same_tool_calls() {
    for protocol in PROTOCOLS {
        let completion = parse_chunks(protocol, load_stream(protocol, "tool_calls").chunks(1)).unwrap();
        assert_eq!(completion.finish_reason, Some(FinishReason::Normal));
        assert_eq!(completion.tool_calls.len(), 2);
        assert_eq!(completion.tool_calls[1].id, "call_0_1");
        assert_eq!(completion.tool_calls[1].arguments, r#"{"pattern":"naïve ✓","path":null}"#);
    }
}

#[test]
fn a_bom_crlf_comments_and_missing_blank_lines_do_not_affect_parsing() {
    for protocol in PROTOCOLS {
        let stream = String::from_utf8(load_stream(protocol, "text")).unwrap();
        let modified_stream =
            format!("\u{feff}{}", stream.replace("\n\n", "\n: keep-alive\n").replace('\n', "\r\n"));
        assert_eq!(parse_text(protocol, &modified_stream), parse_text(protocol, &stream));
    }
}

#[test]
fn an_indented_document_is_one_event() {
    let body = json!({"choices": [{"message": {"content": "data: x"}, "finish_reason": "stop"}]});
    assert_eq!(parse_text(Protocol::ChatCompletions, &format!("\n{body:#}")).text, "data: x");
}

#[test]
fn a_malformed_event_is_not_skipped() {
    let result =
        parse_chunks(Protocol::ChatCompletions, [&b"data: {\"choices\": [{\"del\n\ndata: [DONE]\n\n"[..]]);
    std::assert_matches!(result, Err(StreamError::Malformed(_)));
}

#[test]
fn parallel_gemini_calls_are_not_merged_and_keep_their_signature() {
    let function = json!({"name": "search", "arguments": "{}"});
    let extra_content = json!({"google": {"thought_signature": "signature"}});
    let completion = parse_chat_deltas(&[
        json!({"tool_calls": [{"index": 0, "id": "", "function": function, "extra_content": extra_content}]}),
        json!({"tool_calls": [{"index": 0, "id": "", "function": function}]}),
    ]);
    let call_ids: Vec<&str> = completion.tool_calls.iter().map(|call| call.id.as_str()).collect();
    assert_eq!(call_ids, ["call_0", "call_1"]);
    assert_eq!(completion.raw.0[0]["tool_calls"][0]["extra_content"], extra_content);
}

#[test]
fn openrouters_reasoning_details_are_joined_in_order() {
    let encrypted_detail = json!({"type": "reasoning.encrypted", "index": 1, "data": "opaque"});
    let completion = parse_chat_deltas(&[
        json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "a"}]}),
        json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "b", "signature": "s"}]}),
        json!({"reasoning_details": [encrypted_detail]}),
    ]);
    let joined_detail = json!({"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"});
    assert_eq!(completion.raw.0[0]["reasoning_details"], json!([joined_detail, encrypted_detail]));
}

#[test]
fn mistrals_thinking_blocks_are_not_text() {
    let completion = parse_chat_deltas(&[
        json!({"content": ""}),
        json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "draft"}]}]}),
        json!({"content": "re"}),
        json!({"content": "ply"}),
    ]);
    assert_eq!(completion.text, "reply");
}

#[test]
fn commentary_is_not_part_of_a_responses_reply() {
    let build_message =
        |phase: &str| json!({"type": "message", "phase": phase, "content": [{"text": phase}]});
    let output = [build_message("commentary"), build_message("final_answer")];
    let body = json!({"status": "completed", "output": output});
    assert_eq!(parse_text(Protocol::Responses, &body.to_string()).text, "final_answer");
}

#[test]
fn a_refusal_is_an_abnormal_finish_reason() {
    let body =
        json!({"status": "completed", "output": [{"type": "message", "content": [{"type": "refusal"}]}]});
    assert_eq!(
        parse_text(Protocol::Responses, &body.to_string()).finish_reason,
        Some(FinishReason::Abnormal("refusal".into()))
    );
}
