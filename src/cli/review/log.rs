//! `cct review log`.

use anyhow::Result;

use crate::cli::ui;
use crate::context::Context;
use crate::output::log::ReviewLog;
use crate::workflow::history;

pub fn run(context: &Context, is_json: bool) -> Result<()> {
    let reports = history::list_loops(context)?;
    let log = ReviewLog::new(&reports);
    if is_json { ui::print_json(&log) } else { ui::print_text(log.render_text()) }
}
