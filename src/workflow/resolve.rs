//! The author's resolution of a finding, which the next round shows to the reviewer.

use anyhow::Result;

use super::caller::Caller;
use super::work::Work;
use super::workspace::{AccessMode, AuthorshipHint, Project, Workspace};
use crate::error::{Exit, suggest_choice};
use crate::platform::fs;
use crate::review::Resolution;
use crate::{config, secrets, text};

const MAX_DETAIL_BYTES: usize = 4000;

/// Returns the number of blocking findings that still have no resolution.
pub fn resolve_finding(
    project: Project,
    caller: &Caller,
    finding_id: &str,
    mut resolution: Resolution,
) -> Result<usize> {
    let mut redactor = config::load_redactor(project.context);
    redactor.register_project_secrets(project.context, &project.repository.root);
    let lock = project.lock_rounds()?;
    let workspace = Workspace::load(project, AuthorshipHint::for_query(caller), AccessMode::ReadOnly)?;
    let work = Work::locate(&workspace, &caller.settings, None)?;
    let Some(mut review_loop) = work.current_loop().cloned() else {
        return Err(
            Exit::NoInput.error("no review is open for this work", "start one with `cct review submit`")
        );
    };
    let reviewed_paths = review_loop.digests().into_iter().flat_map(|digests| digests.keys());
    for path in reviewed_paths.filter(|path| secrets::is_credential_file(path)) {
        redactor.register_file_secrets(
            path,
            &fs::read_text(&workspace.repository.root.join(path)).unwrap_or_default(),
        );
    }
    resolution.detail = text::truncate(&redactor.redact(&resolution.detail), MAX_DETAIL_BYTES).into_owned();
    if !review_loop.resolve_finding(finding_id, resolution) {
        let open_ids = review_loop.open_findings().iter().take(30).map(|finding| finding.id.as_str());
        return Err(Exit::Usage.error(
            format!("no open finding has the id `{}`", text::to_single_line(finding_id)),
            suggest_choice(finding_id, open_ids),
        ));
    }
    workspace.store.write_loop(&review_loop, &lock)?;
    Ok(review_loop.count_unresolved_findings())
}
