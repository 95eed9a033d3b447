//! Lines that cct owns inside a Markdown file of the user's.
//!
//! The BEGIN marker records what was created with the block, so removing it needs no receipt.

pub mod scan;

use std::path::Path;

use anyhow::Result;

use self::scan::{BlockFamily, BlockPosition, ParsedBlock, ScanResult};
use super::generators::{self, Generator};
use super::marker::{Marker, Syntax};
use super::plan::Plan;
use super::predecessor;
use super::status::ItemState;
use crate::error::Exit;
use crate::platform::path::display_path;
use crate::text;

#[derive(Debug, Clone)]
pub struct Block {
    /// A file holds one block of each family, which several owners can share.
    pub family: BlockFamily,
    pub owner: &'static str,
    pub body: String,
    /// The number of bytes of the file that its tool reads.
    pub read_limit: usize,
    /// Text that a generator's copy of the block must contain to be effective.
    pub required_text: String,
}

/// The fields of a BEGIN marker that do not depend on the body.
pub struct BlockFields<'a> {
    pub owners: Vec<&'a str>,
    /// The number of path components that were created for the block.
    pub created_count: usize,
    pub position: BlockPosition,
}

impl Block {
    /// Returns the block with its markers. The blank lines around the body are those that prettier requires.
    pub fn render(&self, fields: &BlockFields) -> String {
        let (first_owner, other_owners) = fields.owners.split_first().unwrap_or((&self.owner, &[]));
        let mut marker_fields = Marker::format_fields(&self.body, Syntax::Markdown, fields.created_count);
        if !other_owners.is_empty() {
            marker_fields.push_str(&format!(" also={}", other_owners.join(",")));
        }
        if fields.position == BlockPosition::Top {
            marker_fields.push_str(" at=top");
        }
        format!(
            "{}{first_owner}) {marker_fields}; edits inside this block are overwritten \
             -->\n\n{}\n{}{first_owner}) -->\n",
            self.family.format_begin_prefix(),
            self.body,
            self.family.format_end_prefix(),
        )
    }

    /// Inserts the block at `fields.position`, or at the top if the end of the file is close to `read_limit`.
    pub fn insert_into(&self, bytes: &[u8], mut fields: BlockFields) -> Vec<u8> {
        let bom_length = scan::get_bom_length(bytes);
        let is_empty = bytes.len() == bom_length;
        if is_empty {
            fields.position = BlockPosition::End;
        } else if bytes.len() + self.render(&fields).len() > self.read_limit / 4 * 3 {
            fields.position = BlockPosition::Top;
        }
        let block = self.render(&fields);
        let offset = match fields.position {
            BlockPosition::Top => find_front_matter_end(bytes).unwrap_or(bom_length),
            BlockPosition::End => bytes.len(),
        };
        let insertion = match fields.position {
            BlockPosition::Top => format!("{block}\n"),
            BlockPosition::End if is_empty => block,
            BlockPosition::End if bytes.ends_with(b"\n") => format!("\n{block}"),
            BlockPosition::End => format!("\n\n{}", block.trim_end()),
        };
        let insertion = insertion.replace('\n', text::detect_line_ending(bytes));
        [&bytes[..offset], insertion.as_bytes(), &bytes[offset..]].concat()
    }

    pub(super) fn install(&self, plan: &mut Plan, path: &Path) -> Result<ItemState> {
        let mut bytes = plan.read_file(path)?.unwrap_or_default();
        if bytes.contains(&0) {
            return Err(Exit::BadData.error(
                format!("`{}` is not UTF-8 text, so its tool cannot read it", display_path(path)),
                "save it as UTF-8",
            ));
        }
        let original_length = bytes.len();
        let scan_result = self.scan_and_repair(&mut bytes, path)?;
        if let Some(generator) = detect_generator(plan, path, &bytes) {
            self.check_generated_file(path, generator, scan_result.block.as_ref())?;
            return Ok(ItemState::Current);
        }
        let mut state = ItemState::Missing;
        let content = if let Some(installed) = &scan_result.block {
            state = self.compare_with(installed);
            if state == ItemState::Current {
                if bytes.len() == original_length {
                    return Ok(state);
                }
                state = ItemState::Outdated;
            }
            self.refresh_block(&bytes, installed)
        } else {
            let fields = BlockFields {
                owners: vec![self.owner],
                created_count: plan.count_missing_components(path),
                position: if scan_result.has_unclosed_fence {
                    BlockPosition::Top
                } else {
                    BlockPosition::End
                },
            };
            self.insert_into(&bytes, fields)
        };
        self.check_read_limit(plan, path, &content)?;
        plan.write_file(path, content)?;
        Ok(state)
    }

    pub(super) fn uninstall(&self, plan: &mut Plan, path: &Path) -> Result<()> {
        // cct cannot have written to a path that it cannot read.
        let Ok(Some(mut bytes)) = plan.read_file(path) else { return Ok(()) };
        let Some(installed) = self.scan_and_repair(&mut bytes, path)?.block else { return Ok(()) };
        if detect_generator(plan, path, &bytes).is_some() {
            plan.notes
                .push(format!("`{}` is generated: remove the loader from its source", display_path(path)));
            return Ok(());
        }
        let mut fields = read_fields(&bytes, &installed);
        if !fields.owners.contains(&self.owner) {
            return Ok(());
        }
        fields.owners.retain(|owner| *owner != self.owner);
        if !fields.owners.is_empty() {
            return plan.write_file(path, self.replace_block(&bytes, &installed, &fields));
        }
        let remainder = installed.remove_from(&bytes);
        if fields.created_count > 0 && is_placeholder_text(&remainder) {
            return plan.remove_file(&plan.resolve_path(path)?, fields.created_count - 1);
        }
        plan.write_file(path, remainder)
    }

    /// Scans `bytes`, after repairing it if the predecessor has damaged its markers.
    fn scan_and_repair(&self, bytes: &mut Vec<u8>, path: &Path) -> Result<ScanResult> {
        let mut scan_attempt = scan::scan_blocks(bytes, self.family);
        if scan_attempt.is_err()
            && let Some(repaired_bytes) = scan::repair_markers(bytes, self.family)
            && let Ok(repaired_result) = scan::scan_blocks(&repaired_bytes, self.family)
        {
            tracing::debug!(path = %path.display(), "repaired a block that had lost its END marker");
            *bytes = repaired_bytes;
            scan_attempt = Ok(repaired_result);
        }
        let scan_result = scan_attempt.map_err(|error| {
            Exit::BadData.error(
                format!("{}:{error}", display_path(path)),
                format!("leave one `CCT-{}` BEGIN and END pair, or none; nothing was written", self.family),
            )
        })?;
        if let Some(block) = &scan_result.block {
            block.marker.check_format(path)?;
        }
        Ok(scan_result)
    }

    fn compare_with(&self, installed: &ParsedBlock) -> ItemState {
        let marker = &installed.marker;
        if !installed.list_owners().contains(&self.owner) {
            ItemState::Missing
        } else if marker.is_written_by_cct() && !marker.matches_body(&installed.body, Syntax::Markdown) {
            ItemState::Edited
        } else if marker.is_current(&self.body) && installed.range.end <= self.read_limit {
            ItemState::Current
        } else {
            ItemState::Outdated
        }
    }

    /// Rewrites the block in place, or moves it to the top if it would end beyond `read_limit`.
    fn refresh_block(&self, bytes: &[u8], installed: &ParsedBlock) -> Vec<u8> {
        let mut fields = read_fields(bytes, installed);
        if !fields.owners.contains(&self.owner) {
            fields.owners.push(self.owner);
        }
        let content = self.replace_block(bytes, installed, &fields);
        let suffix_length = bytes.len() - installed.range.end;
        if content.len() - suffix_length <= self.read_limit {
            return content;
        }
        fields.position = BlockPosition::Top;
        self.insert_into(&installed.remove_from(bytes), fields)
    }

    fn replace_block(&self, bytes: &[u8], installed: &ParsedBlock, fields: &BlockFields) -> Vec<u8> {
        let old_block = &bytes[installed.range.clone()];
        let new_block = self.render(fields);
        let new_block = if old_block.ends_with(b"\n") { &new_block } else { new_block.trim_end() };
        let new_block = new_block.replace('\n', text::detect_line_ending(old_block));
        [&bytes[..installed.range.start], new_block.as_bytes(), &bytes[installed.range.end..]].concat()
    }

    fn check_read_limit(&self, plan: &mut Plan, path: &Path, content: &[u8]) -> Result<()> {
        let file_name = display_path(path);
        let read_limit = self.read_limit;
        let block = scan::scan_blocks(content, self.family).ok().and_then(|result| result.block);
        if block.is_none_or(|block| block.range.end > read_limit) {
            return Err(Exit::BadData.error(
                format!(
                    "the block does not fit in the first {read_limit} bytes of `{file_name}`, \
                     which its tool reads"
                ),
                "shorten or fix its front matter, or raise the tool's limit \
                 (`project_doc_max_bytes` in Codex)",
            ));
        }
        if content.len() > read_limit {
            let unread_count = content.len() - read_limit;
            plan.notes.push(format!(
                "only the first {read_limit} bytes of `{file_name}` are read, so its last \
                 {unread_count} are not; shorten it"
            ));
        }
        Ok(())
    }

    fn check_generated_file(
        &self,
        path: &Path,
        generator: Generator,
        block: Option<&ParsedBlock>,
    ) -> Result<()> {
        let problem = match block {
            None => "has no review loader".to_owned(),
            Some(block) if block.range.end > self.read_limit => {
                format!("has the review loader beyond the {} bytes that are read", self.read_limit)
            }
            Some(block) if !block.body.contains(&self.required_text) => {
                format!("has a review loader that does not name `{}`", self.required_text)
            }
            Some(_) => return Ok(()),
        };
        Err(Exit::BadData.error(
            format!("`{}` is written by {generator} and {problem}", display_path(path)),
            format!("{}, then retry; nothing was written", generator.describe_fix()),
        ))
    }
}

fn detect_generator(plan: &Plan, path: &Path, bytes: &[u8]) -> Option<Generator> {
    generators::detect_generator(plan.project_root.as_deref()?, path, bytes)
}

fn read_fields<'a>(bytes: &[u8], installed: &'a ParsedBlock) -> BlockFields<'a> {
    let created_count = if installed.marker.is_written_by_cct() {
        installed.marker.get_created_count()
    } else {
        let remainder = text::normalize(&installed.remove_from(bytes));
        usize::from(remainder.trim() == predecessor::INSTRUCTIONS_TITLE)
    };
    BlockFields { owners: installed.list_owners(), created_count, position: installed.get_position() }
}

/// Whether `bytes` has no instructions of the user's.
pub fn is_placeholder_text(bytes: &[u8]) -> bool {
    ["", predecessor::INSTRUCTIONS_TITLE].contains(&text::normalize(bytes).trim())
}

/// Returns the offset after the front matter and after the blank line that follows it, if there is one.
fn find_front_matter_end(bytes: &[u8]) -> Option<usize> {
    let content = bytes.utf8_chunks().next()?.valid();
    let (_, body) = text::split_front_matter(content)?;
    let body = body.strip_prefix(text::detect_line_ending(bytes)).unwrap_or(body);
    let offset = content.len() - body.len();
    bytes[..offset].ends_with(b"\n").then_some(offset)
}
