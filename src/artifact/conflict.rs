//! Merge conflicts in an artifact, which arise when two branches use one feature id.

use anyhow::Result;

use super::front_matter::FrontMatter;
use crate::git::Repository;
use crate::platform::fs;
use crate::text;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Shared,
    Ours,
    /// The common ancestor's lines, with `merge.conflictStyle = diff3`.
    Ancestor,
    Theirs,
}

/// Rewrites each unmerged artifact with the phases of both sides, and returns their paths.
pub fn resolve_conflicts(repository: &Repository) -> Result<Vec<String>> {
    let mut resolved_paths = Vec::new();
    // An unreadable index has no conflict to resolve. The capture reports it.
    for path in repository.list_unmerged_paths().unwrap_or_default() {
        if !path.contains("/collaboration/") {
            continue;
        }
        let resolved_path = fs::resolve_within(&repository.root, &repository.root.join(&path))?;
        if let Some(merged_source) = fs::read_text(&resolved_path).and_then(|source| merge_sides(&source)) {
            fs::write(&resolved_path, merged_source.as_bytes())?;
            resolved_paths.push(path);
        }
    }
    Ok(resolved_paths)
}

/// Returns the side with the newer phase, with the other side's phases added. Returns `None` unless
/// `source` has conflict markers and both sides are artifacts.
pub(super) fn merge_sides(source: &str) -> Option<String> {
    let [our_source, their_source] = split_sides(source)?;
    let mut sides = [
        (FrontMatter::parse(&our_source).ok()?, our_source),
        (FrontMatter::parse(&their_source).ok()?, their_source),
    ];
    // On a tie the same loop is on both sides, and the one with more rounds is newer.
    sides.sort_by_key(|(side, _)| {
        (side.phases.last().map(|phase| phase.id.clone()), side.attempt_count, side.rounds_completed)
    });
    let [(older, _), (mut newer, newer_source)] = sides;
    let mut merged_phases = older.phases;
    merged_phases.retain(|phase| newer.phases.iter().all(|known| known.id != phase.id));
    newer.phases.splice(..0, merged_phases);
    let (_, body) = text::split_front_matter(&newer_source)?;
    Some(format!("{}{body}", newer.render().ok()?))
}

fn split_sides(source: &str) -> Option<[String; 2]> {
    let mut our_version = String::new();
    let mut their_version = String::new();
    let mut section = Section::Shared;
    let mut has_conflict = false;
    for line in source.split_inclusive('\n') {
        let marker = line.split_whitespace().next().filter(|marker| line.starts_with(marker));
        match (section, marker) {
            (Section::Shared, Some("<<<<<<<")) => {
                section = Section::Ours;
                has_conflict = true;
            }
            (Section::Ours, Some("|||||||")) => section = Section::Ancestor,
            (Section::Ours | Section::Ancestor, Some("=======")) => section = Section::Theirs,
            (Section::Theirs, Some(">>>>>>>")) => section = Section::Shared,
            (Section::Shared, _) => {
                our_version.push_str(line);
                their_version.push_str(line);
            }
            (Section::Ours, _) => our_version.push_str(line),
            (Section::Theirs, _) => their_version.push_str(line),
            (Section::Ancestor, _) => {}
        }
    }
    has_conflict.then_some([our_version, their_version])
}
