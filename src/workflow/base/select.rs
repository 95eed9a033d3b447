//! The rule that selects the base. It is pure: `resolve` runs git before and after it.

use serde::{Deserialize, Serialize};

use crate::git::ObjectId;
use crate::git::history::{Branch, Branches};

/// Names that mark a repository's default branch when no remote specifies it, in order.
const DEFAULT_BRANCH_NAMES: [&str; 4] = ["main", "master", "trunk", "default"];
/// Other branches that work is merged into.
const INTEGRATION_BRANCH_NAMES: [&str; 6] =
    ["develop", "development", "next", "stable", "staging", "production"];

/// A base that the user named.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NamedBase {
    /// A full ref name. The base follows the branch.
    Branch(String),
    /// Any other revision, resolved once, so that `HEAD~1` does not move with later commits.
    #[serde(alias = "anchor")]
    Commit(ObjectId),
}

/// Why a base was selected.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum BaseSource {
    #[strum(to_string = "named with `--base`")]
    Flag,
    #[strum(to_string = "named with `CCT_REVIEW_BASE_REF`")]
    Environment,
    #[strum(to_string = "the base of the pull request")]
    PullRequest,
    #[strum(to_string = "named in an earlier round")]
    EarlierRound,
    #[strum(to_string = "the branch's upstream")]
    Upstream,
    #[strum(to_string = "the default branch")]
    DefaultBranch,
    #[strum(to_string = "the nearest integration branch")]
    IntegrationBranch,
    #[strum(to_string = "the pushed branch that this one was created from")]
    ParentBranch,
    #[strum(to_string = "the last commit, since the default branch has no upstream")]
    Head,
    #[strum(to_string = "the branch has no commit yet")]
    Unborn,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidate<'a> {
    pub branch: &'a Branch,
    pub source: BaseSource,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BaseSpec<'a> {
    Named(&'a NamedBase, BaseSource),
    /// The nearest merge base with these branches. Among equals the first one names it.
    Nearest(Vec<Candidate<'a>>),
    Head,
    EmptyTree,
}

/// Which branches can be the base when none is named.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum CandidateScope {
    #[default]
    All,
    /// For `cct verify`, which checks the whole branch.
    DefaultBranches,
}

#[derive(Debug, Clone, Copy)]
pub struct BaseInputs<'a> {
    pub named: Option<(&'a NamedBase, BaseSource)>,
    pub branches: &'a Branches,
    /// The branch whose work is reviewed; `None` for a detached `HEAD`.
    pub branch_name: Option<&'a str>,
    pub has_commits: bool,
    /// The branch that was checked out when `branch_name` was created.
    pub parent_branch_name: Option<&'a str>,
    /// The branch that `git init` or `git clone` created. Needed only if [`find_default_names`] finds none.
    pub initial_branch_name: Option<&'a str>,
    pub scope: CandidateScope,
}

/// Returns `None` if there is no base. `HEAD` is selected only on the default branch.
pub fn select_base<'a>(inputs: &BaseInputs<'a>) -> Option<BaseSpec<'a>> {
    if let Some((named, source)) = inputs.named {
        return Some(BaseSpec::Named(named, source));
    }
    if !inputs.has_commits {
        return Some(BaseSpec::EmptyTree);
    }
    let mut default_names = find_default_names(inputs.branches);
    if default_names.is_empty() {
        default_names.extend(inputs.initial_branch_name.or_else(|| find_common_branch_name(inputs.branches)));
    }
    let is_on_default = inputs.branch_name.is_some_and(|name| default_names.contains(&name));
    let local_branch = inputs.branch_name.and_then(|name| inputs.branches.find_local_branch(name));
    let upstream_name = local_branch.and_then(|branch| branch.upstream.as_deref());

    let mut candidates = Vec::new();
    for branch in &inputs.branches.all {
        let name = branch.name();
        let is_remote = branch.remote().is_some();
        let has_own_name = Some(name) == inputs.branch_name;
        // A branch's own remote copy holds the author's work, unless others merge into that branch.
        let is_shared = is_on_default || (inputs.scope == CandidateScope::All && is_integration_name(name));
        if has_own_name && !(is_remote && is_shared) {
            continue;
        }
        let is_upstream = Some(branch.ref_name.as_str()) == upstream_name;
        let source = if is_upstream && (is_on_default || inputs.scope == CandidateScope::All) {
            BaseSource::Upstream
        } else if default_names.contains(&name) && (is_remote || !is_on_default) {
            BaseSource::DefaultBranch
        } else if is_on_default || inputs.scope == CandidateScope::DefaultBranches {
            continue;
        } else if is_integration_name(name) {
            BaseSource::IntegrationBranch
        } else if is_remote && Some(name) == inputs.parent_branch_name {
            BaseSource::ParentBranch
        } else {
            continue;
        };
        candidates.push(Candidate { branch, source });
    }
    candidates.sort_by_key(|candidate| (candidate.source as u8, candidate.branch.remote().is_none()));
    if !candidates.is_empty() {
        return Some(BaseSpec::Nearest(candidates));
    }
    is_on_default.then_some(BaseSpec::Head)
}

/// The names of the default branches: what each remote's `HEAD` points to, or else a conventional name.
pub fn find_default_names(branches: &Branches) -> Vec<&str> {
    let remote_default_branches = branches.remote_heads.iter().filter_map(|ref_name| branches.find(ref_name));
    let mut names: Vec<&str> = remote_default_branches.map(Branch::name).collect();
    // A clone of another clone takes its `HEAD` from whichever branch was checked out there, so a
    // conventional name counts as well.
    let is_existing_branch = |name: &&str| branches.all.iter().any(|branch| branch.name() == *name);
    names.extend(DEFAULT_BRANCH_NAMES.into_iter().find(is_existing_branch));
    names
}

/// The name that every branch has, in a repository with one line of history.
fn find_common_branch_name(branches: &Branches) -> Option<&str> {
    let name = branches.all.first()?.name();
    branches.all.iter().all(|branch| branch.name() == name).then_some(name)
}

fn is_integration_name(name: &str) -> bool {
    let version = name.strip_prefix("release/").or_else(|| name.strip_prefix("release-"));
    INTEGRATION_BRANCH_NAMES.contains(&name)
        || version
            .is_some_and(|version| version.trim_prefix('v').starts_with(|first: char| first.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::history::shorten_ref_name;

    /// `*` marks the current branch, `>` its upstream, `^` a remote's `HEAD`, `+` the initial branch,
    /// and `<` the parent branch. A name that starts with `origin/` or `upstream/` is remote.
    fn describe_selection(layout: &str, scope: CandidateScope) -> String {
        let to_ref_name = |word: &str| {
            let name = word.trim_start_matches(['*', '>', '^', '+', '<']);
            let is_remote = name.starts_with("origin/") || name.starts_with("upstream/");
            format!("refs/{}/{name}", if is_remote { "remotes" } else { "heads" })
        };
        let find_marked_ref = |marker| layout.split(' ').find(|word| word.contains(marker)).map(to_ref_name);
        let mut branches = Branches::default();
        for word in layout.split(' ') {
            let upstream = find_marked_ref('>').filter(|_| word.contains('*'));
            branches.all.push(Branch {
                ref_name: to_ref_name(word),
                tip: "1".repeat(40).parse().unwrap(),
                upstream,
            });
            if word.contains('^') {
                branches.remote_heads.push(to_ref_name(word));
            }
        }
        let find_name = |marker| Some(branches.find(&find_marked_ref(marker)?)?.name());
        let inputs = BaseInputs {
            named: None,
            branches: &branches,
            branch_name: find_name('*'),
            has_commits: true,
            parent_branch_name: find_name('<'),
            initial_branch_name: find_name('+'),
            scope,
        };
        match select_base(&inputs) {
            Some(BaseSpec::Nearest(candidates)) => {
                let names = candidates.iter().map(|candidate| shorten_ref_name(&candidate.branch.ref_name));
                names.collect::<Vec<_>>().join(" ")
            }
            Some(BaseSpec::Head) => "HEAD".into(),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn candidates_are_the_branches_that_the_work_could_merge_into() {
        let cases = [
            ("main *work", "main"),
            ("trunk *work", "trunk"),
            ("+production-line *work", "production-line"),
            ("one *work", "None"),
            ("one two", "None"),
            ("main", "main"),
            ("main *work ^origin/main >origin/work", "origin/main main"),
            ("main *work ^origin/main >upstream/main", "upstream/main origin/main main"),
            ("*work ^origin/line origin/other", "origin/line"),
            ("main *work ^origin/main origin/develop", "origin/main main origin/develop"),
            ("main *work origin/release/2.1 origin/release-notes", "main origin/release/2.1"),
            ("main <a *b origin/a", "main origin/a"),
            ("main <a *b", "main"),
            ("*main", "HEAD"),
            ("*solo", "HEAD"),
            ("*main master develop", "HEAD"),
            ("*main >^origin/main upstream/main origin/develop", "origin/main upstream/main"),
            ("main *develop >origin/develop", "origin/develop main"),
        ];
        for (layout, expected) in cases {
            assert_eq!(describe_selection(layout, CandidateScope::All), expected, "{layout}");
        }
    }

    #[test]
    fn verify_compares_only_with_default_branches() {
        let cases = [
            ("main *develop >origin/develop", "main"),
            ("main <a *b >origin/a", "main"),
            ("*main >origin/main", "origin/main"),
        ];
        for (layout, expected) in cases {
            assert_eq!(describe_selection(layout, CandidateScope::DefaultBranches), expected, "{layout}");
        }
    }
}
