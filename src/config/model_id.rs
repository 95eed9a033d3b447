//! Comparison of model ids, which gateways and clouds format differently.

/// Whether two ids name the same model, ignoring case, vendor prefix, date suffix and variant tags.
pub fn is_same_model(first: &str, second: &str) -> bool {
    let normalized_id = normalize_model_id(first);
    !normalized_id.is_empty() && normalized_id == normalize_model_id(second)
}

fn normalize_model_id(id: &str) -> String {
    let lowercase_id = id.trim().to_lowercase();
    let mut name = lowercase_id.rsplit('/').next().unwrap_or_default();
    // Bedrock writes `us.anthropic.claude-…-v1:0`.
    if let Some((_, model)) = name.split_once("anthropic.") {
        name = model.rsplit_once("-v").map_or(model, |(model, _version)| model);
    }
    // Vertex appends `@DATE`, and Claude Code `[1m]`.
    name = name.split(['@', '[']).next().unwrap_or_default();
    name = name.trim_suffix(":latest").trim_suffix("-latest").trim_suffix(":free");
    // OpenRouter writes `claude-opus-5.6` for `claude-opus-5-6`.
    strip_date_suffix(name).replace('.', "-")
}

fn strip_date_suffix(name: &str) -> &str {
    for pattern in ["-0000-00-00", "-00000000"] {
        let Some((prefix, suffix)) = name.split_at_checked(name.len().saturating_sub(pattern.len())) else {
            continue;
        };
        if suffix.replace(|character: char| character.is_ascii_digit(), "0") == pattern {
            return prefix;
        }
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equivalent_model_ids_match() {
        for (first, second) in [
            ("claude-opus-5-6", "Anthropic/Claude-Opus-5.6"),
            ("claude-opus-4-5", "claude-opus-4-5-20251101"),
            ("claude-opus-4-5", "us.anthropic.claude-opus-4-5-20251101-v1:0"),
            ("claude-opus-4-5", "claude-opus-4-5@20251101"),
            ("claude-opus-5-6[1m]", "claude-opus-5-6"),
            ("gpt-5.5", "openai/gpt-5.5-2026-04-23"),
            ("qwen3-coder", "qwen3-coder:latest"),
        ] {
            assert!(is_same_model(first, second), "{first} and {second}");
        }
    }

    #[test]
    fn different_models_do_not_match() {
        for (first, second) in
            [("claude-opus-5-5", "claude-opus-5-6"), ("gpt-5.4", "gpt-5.4-mini"), ("q:7b", "q:32b"), ("", "")]
        {
            assert!(!is_same_model(first, second), "{first} and {second}");
        }
    }
}
