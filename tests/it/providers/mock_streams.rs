//! Snapshots of the mock's streams, which the lab reads with the official SDKs, and which the parsers'
//! property tests split and cut.

use serde_json::json;

use crate::support::*;

#[test]
fn the_streams_match_their_snapshots() {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("streams");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    for format in WireFormat::ALL {
        let empty_turn = MockTurn {
            format,
            model: "m".into(),
            request_index: 0,
            text: String::new(),
            tool_calls: Vec::new(),
            is_truncated: false,
        };
        let tool_calls = vec![
            build_tool_call("read_file", json!({"path": "a.py", "start_line": 1, "end_line": 1})),
            build_tool_call("search", json!({"pattern": "naïve ✓", "path": null})),
        ];
        let turns = [
            ("text", MockTurn { text: build_pass_reply(), ..empty_turn.clone() }),
            ("truncated", MockTurn { text: "{\"summary\"".into(), is_truncated: true, ..empty_turn.clone() }),
            ("tool_calls", MockTurn { tool_calls, ..empty_turn }),
        ];
        for (name, turn) in turns {
            settings.bind(|| {
                insta::assert_snapshot!(format!("{}.{name}", format.provider_type()), turn.format_stream());
            });
        }
    }
}
