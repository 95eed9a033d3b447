//! Detects a truncated reply from its text, for servers that report no stop reason.

use serde::de::IgnoredAny;

const REASONING_TAGS: [(&str, &str); 3] =
    [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]")];

/// Whether `text` ends inside its reasoning, directly after it, or inside a JSON object.
pub fn is_visibly_truncated(text: &str) -> bool {
    let mut reply_text = text.trim_start();
    for (opening_tag, closing_tag) in REASONING_TAGS {
        if reply_text.starts_with(opening_tag) {
            match reply_text.split_once(closing_tag) {
                Some((_, rest)) if !rest.trim().is_empty() => reply_text = rest,
                _ => return true,
            }
        }
    }
    ends_inside_json_object(reply_text)
}

fn ends_inside_json_object(text: &str) -> bool {
    // Models leave raw tabs in strings. Without line feeds, an error's column is also its byte offset.
    let text = text.replace(|character: char| character.is_ascii_control(), " ");
    let mut offset = 0;
    while let Some(index) = memchr::memchr(b'{', &text.as_bytes()[offset..]) {
        offset += index;
        let mut values = serde_json::Deserializer::from_str(&text[offset..]).into_iter::<IgnoredAny>();
        offset += match values.next() {
            Some(Err(error)) if error.is_eof() => return true,
            Some(Err(error)) => error.column().saturating_sub(1).max(1),
            _ => values.byte_offset().max(1),
        };
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMPLETE_REPLY: &str =
        r#"{"summary": "a { é", "findings": [{"line": 12, "quote": "x = {\"k\": 1}"}], "verdict": "FAIL"}"#;

    #[test]
    fn every_prefix_after_a_draft_is_truncated() {
        let text = format!("[THINK]{{\"verdict\": \"PASS\"}}[/THINK]\n{COMPLETE_REPLY}");
        for (length, _) in text.char_indices().skip("[THINK]".len()) {
            assert!(is_visibly_truncated(&text[..length]), "{}", &text[..length]);
        }
        assert!(!is_visibly_truncated(&text));
    }

    #[test]
    fn a_complete_reply_is_not_truncated() {
        for text in [
            COMPLETE_REPLY,
            &format!("```json\n{COMPLETE_REPLY}\n```"),
            "Use `if x {` here.\n### Verdict\nPASS",
        ] {
            assert!(!is_visibly_truncated(text), "{text}");
        }
    }
}
