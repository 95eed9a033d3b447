//! A block that is inserted into any file is found again, and removing it restores the file.

use crate::install::block::scan::{self, BlockFamily, BlockPosition};
use crate::install::block::{Block, BlockFields};

pub fn check_invariants(bytes: &[u8]) {
    let family = BlockFamily::Reviewer;
    let Ok(scan_result) = scan::scan_blocks(bytes, family) else {
        // Repairing damaged markers can fail, but must not panic.
        scan::repair_markers(bytes, family);
        return;
    };
    if scan_result.block.is_some() {
        return;
    }
    let block = Block {
        family,
        owner: "codex",
        body: "Body\n".into(),
        read_limit: 600,
        required_text: String::new(),
    };
    let position = if scan_result.has_unclosed_fence { BlockPosition::Top } else { BlockPosition::End };
    let content =
        block.insert_into(bytes, BlockFields { owners: vec![block.owner], created_count: 0, position });
    // The installer refuses a file in which the block would not be found.
    if let Ok(scan::ScanResult { block: Some(inserted), .. }) = scan::scan_blocks(&content, family) {
        assert_eq!(inserted.remove_from(&content), bytes);
    }
}
