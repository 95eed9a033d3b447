//! Hook handlers in the nested layout `hooks.<event>[group].hooks[handler]`.

use serde_json::Value;

use crate::install::json::{self, Document, JsonError};

/// The shell comment that ends each hook command that cct installs.
pub const HOOK_MARKER: &str = "# cct-hook";
/// Part of the hook command of cct 0.1.0, which ends with `esac`.
const RELEASED_HOOK_TEXT: &str = "|| exit 0; if command -v cct ";

/// Whether cct installed `command`. A user's hook that calls cct, or extends its command, is the user's.
pub fn is_cct_hook_command(command: &str) -> bool {
    // The command can be wrapped in `sh -c '...'`.
    let script = command.trim_suffix(['\'', '"']);
    script.ends_with(HOOK_MARKER) || (script.contains(RELEASED_HOOK_TEXT) && script.ends_with("esac"))
}

/// A quick test of a file's text, which also works if the file is not valid JSON.
pub fn has_cct_hook_text(content: &str) -> bool {
    content.contains(HOOK_MARKER) || content.contains(RELEASED_HOOK_TEXT)
}

pub struct HandlerLocation {
    pub event: String,
    group_index: usize,
    handler_index: usize,
}

impl HandlerLocation {
    fn build_group_path(&self) -> Vec<String> {
        json::build_path(&["hooks", &self.event, &self.group_index.to_string()])
    }

    pub fn build_path(&self) -> Vec<String> {
        let mut path = self.build_group_path();
        path.extend(["hooks".to_owned(), self.handler_index.to_string()]);
        path
    }

    /// Removes the handler, and its group if that has no other handler.
    pub fn remove_from(&self, document: &mut Document) -> Result<(), JsonError> {
        let group_path = self.build_group_path();
        let handler_count = document.get(&group_path).map_or(0, |group| get_elements(&group["hooks"]).len());
        document.remove(&if handler_count == 1 { group_path } else { self.build_path() })
    }
}

/// Returns the handlers whose command satisfies `predicate`, in file order.
pub fn find_handlers(root: &Value, predicate: impl Fn(&str) -> bool) -> Vec<HandlerLocation> {
    let mut locations = Vec::new();
    let Some(events) = root["hooks"].as_object() else { return locations };
    for (event, groups) in events {
        for (group_index, group) in get_elements(groups).iter().enumerate() {
            for (handler_index, handler) in get_elements(&group["hooks"]).iter().enumerate() {
                if handler["command"].as_str().is_some_and(&predicate) {
                    locations.push(HandlerLocation { event: event.clone(), group_index, handler_index });
                }
            }
        }
    }
    locations
}

/// Returns no elements if `value` is not an array.
pub fn get_elements(value: &Value) -> &[Value] {
    value.as_array().map_or_default(Vec::as_slice)
}
