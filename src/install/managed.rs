//! Files that cct owns completely. A marker line near the top holds the hashes of the rest.

use std::path::Path;

use anyhow::Result;

use super::backup::{self, FileOwner};
use super::marker::{MARKER_TEXT, Marker, Syntax};
use super::plan::Plan;
use super::predecessor::{self, RULES_MARKER};
use super::status::ItemState;
use crate::config::layout::RULES_FILE;
use crate::platform::fs;
use crate::platform::path::display_path;
use crate::text;

/// Tools that add a licence header move the marker down by a few lines.
const MAX_MARKER_LINE_NUMBER: usize = 8;
const HTML_COMMENT_START: &str = "<!-- ";
const JSON_MARKER_KEY: &str = "\"$comment\"";

#[derive(Debug, Clone)]
pub struct ManagedFile {
    /// Ends with one line feed.
    pub body: String,
    /// SHA-256 hashes of the predecessor's file at this path, or substrings that only it contains.
    pub predecessor_signatures: &'static [&'static str],
}

/// A file that has a marker.
pub struct ParsedFile {
    marker: Marker,
    /// The content without the marker line.
    pub body: String,
    pub is_edited: bool,
}

/// Returns `None` if `bytes` has no marker.
pub fn parse_file(bytes: &[u8], syntax: Syntax) -> Option<ParsedFile> {
    let content = text::normalize(bytes);
    let line =
        content.split_inclusive('\n').take(MAX_MARKER_LINE_NUMBER).find(|line| is_marker_line(line))?;
    let remainder = content.replacen(line, "", 1);
    let remainder =
        if line.starts_with(HTML_COMMENT_START) { remainder.trim_prefix('\n') } else { &remainder };
    // Editors add and remove the last line feed.
    let body = format!("{}\n", remainder.trim_end());
    let marker = Marker { line: line.to_owned() };
    let is_edited = !marker.matches_body(&body, syntax) && !predecessor::is_unmodified_rules(&content);
    Some(ParsedFile { marker, body, is_edited })
}

fn is_marker_line(line: &str) -> bool {
    let is_comment = ["# ", "// ", HTML_COMMENT_START].iter().any(|prefix| line.starts_with(prefix))
        || line.trim_start().starts_with(JSON_MARKER_KEY);
    let has_fields = line.contains(MARKER_TEXT) && line.contains("sha256=") && !line.contains("BEGIN ");
    is_comment && (has_fields || line.contains(RULES_MARKER))
}

impl ManagedFile {
    /// Returns the body with its marker, in a comment that the file's syntax allows.
    fn render(&self, path: &Path, created_count: usize) -> String {
        let body = &self.body;
        let syntax = Syntax::detect(path);
        let fields = Marker::format_fields(body, syntax, created_count);
        let (first_line, remainder) = body.split_once('\n').unwrap_or_default();
        match syntax {
            // Front matter and a shebang are recognised only on the first line.
            _ if first_line == "---" || first_line.starts_with("#!") => {
                format!("{first_line}\n# {fields}\n{remainder}")
            }
            Syntax::Markdown if path.ends_with(RULES_FILE) => {
                format!("{HTML_COMMENT_START}{RULES_MARKER}: {fields} -->\n\n{body}")
            }
            Syntax::Markdown => format!("{HTML_COMMENT_START}{fields} -->\n\n{body}"),
            Syntax::JavaScript => format!("// {fields}\n{body}"),
            Syntax::Json => format!("{first_line}\n  {JSON_MARKER_KEY}: \"{fields}\",\n{remainder}"),
            Syntax::Yaml | Syntax::Verbatim => format!("# {fields}\n{body}"),
        }
    }

    pub fn install(&self, plan: &mut Plan, path: &Path) -> Result<ItemState> {
        let Some(bytes) = plan.read_file(path)? else {
            let content = self.render(path, plan.count_missing_components(path));
            plan.write_file(path, content.into_bytes())?;
            return Ok(ItemState::Missing);
        };
        let Some(parsed) = parse_file(&bytes, Syntax::detect(path)) else {
            backup::save_file(plan, path, self.identify_owner(&bytes))?;
            plan.replace_file(path, bytes, self.render(path, 0).into_bytes());
            return Ok(ItemState::Foreign);
        };
        parsed.marker.check_format(path)?;
        let is_execute_permission_missing = self.body.starts_with("#!") && !fs::is_executable(path);
        if parsed.is_edited {
            backup::save_edited_copy(plan, path, &bytes)?;
        } else if is_execute_permission_missing {
            plan.replace_file(&plan.resolve_path(path)?, bytes, self.render(path, 0).into_bytes());
            return Ok(ItemState::Outdated);
        } else if parsed.marker.is_current(&self.body) {
            return Ok(ItemState::Current);
        }
        let bom = if bytes.starts_with(text::BOM.as_bytes()) { text::BOM } else { "" };
        let content = self.render(path, parsed.marker.get_created_count());
        let content = content.replace('\n', text::detect_line_ending(&bytes));
        plan.write_file(path, format!("{bom}{content}").into_bytes())?;
        Ok(if parsed.is_edited { ItemState::Edited } else { ItemState::Outdated })
    }

    fn identify_owner(&self, bytes: &[u8]) -> FileOwner {
        let content = text::normalize(bytes);
        let hash = text::sha256(bytes);
        let matches_signature = |signature: &&str| hash == *signature || content.contains(signature);
        if self.predecessor_signatures.iter().any(matches_signature) {
            FileOwner::Predecessor
        } else {
            FileOwner::User
        }
    }
}

/// Removes an unedited managed file, or restores the file that it replaced.
pub fn uninstall_file(plan: &mut Plan, path: &Path) -> Result<()> {
    if path.is_symlink() && !path.exists() {
        return Ok(());
    }
    let Some(bytes) = plan.read_file(path)? else {
        backup::restore_file(plan, path)?;
        return Ok(());
    };
    let Some(parsed) = parse_file(&bytes, Syntax::detect(path)) else {
        if backup::is_identical_to_backup(path) {
            backup::restore_file(plan, path)?;
        }
        return Ok(());
    };
    if parsed.is_edited {
        let mut note = format!("kept `{}`, which you edited", display_path(path));
        let backup_path = backup::build_backup_path(path);
        if backup_path.exists() {
            note.push_str(&format!("; the file that it replaced is `{}`", display_path(&backup_path)));
        }
        plan.notes.push(note);
        return Ok(());
    }
    parsed.marker.check_format(path)?;
    if !backup::restore_file(plan, path)? {
        // The predecessor does not record whether it created `docs/`.
        let created_count =
            if parsed.marker.is_written_by_cct() { parsed.marker.get_created_count() } else { 2 };
        plan.remove_file(path, created_count.saturating_sub(1))?;
    }
    Ok(())
}
