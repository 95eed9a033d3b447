//! The files built into the binary.

use include_dir::{Dir, include_dir};

pub static DOCS_DIRECTORY: Dir = include_dir!("$CARGO_MANIFEST_DIR/docs");
pub static EMBEDDED_DIRECTORY: Dir = include_dir!("$CARGO_MANIFEST_DIR/embedded");
pub static SHARED_DIRECTORY: Dir = include_dir!("$CARGO_MANIFEST_DIR/shared");
pub static TEMPLATES_DIRECTORY: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// The text of a file that is known to be built in.
pub fn read_text(directory: &Dir<'static>, path: &str) -> &'static str {
    directory
        .get_file(path)
        .and_then(include_dir::File::contents_utf8)
        .unwrap_or_else(|| panic!("`{path}` is not built in"))
}

pub fn read_review_rules() -> &'static str {
    read_text(&SHARED_DIRECTORY, "review/CODE_REVIEW.md")
}

pub fn read_project_rules_template() -> &'static str {
    read_text(&TEMPLATES_DIRECTORY, "CODE_REVIEW_PROJECT.md")
}

/// Replaces each `{{name}}` in one pass, so that a value is never read as a placeholder.
pub fn fill_template(template: &str, values: &[(&str, &str)]) -> String {
    let mut parts = template.split("{{");
    let mut filled_template = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let substitution = part
            .split_once("}}")
            .and_then(|(name, rest)| Some((values.iter().find(|(key, _)| *key == name)?.1, rest)));
        let (value, rest) = substitution.unwrap_or(("{{", part));
        filled_template.push_str(value);
        filled_template.push_str(rest);
    }
    filled_template
}
