//! Commits and their ancestry.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use gix_object::FindExt;
use gix_revision::{Graph, merge_base};
use gix_traverse::commit::{Info, Simple};

use crate::git::{ObjectId, Repository};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Commit {
    pub id: ObjectId,
    pub parents: Vec<ObjectId>,
    /// The author's timestamp and email, and the subject. These survive a rebase.
    pub identity: String,
    pub message: String,
}

impl Repository {
    pub fn read_commit(&self, id: ObjectId) -> Result<Commit> {
        let mut buffer = Vec::new();
        let commit = self.find_commit(&id.to_gix_id(), &mut buffer)?;
        let encoding = commit.encoding.and_then(|label| encoding_rs::Encoding::for_label(label));
        let message = encoding.unwrap_or(encoding_rs::UTF_8).decode(commit.message).0.trim().to_owned();
        let author = commit.author().unwrap_or_default();
        // The ledger stores the subject as git's `%s` formats it: the first paragraph, on one line.
        let subject_lines = message.lines().map(str::trim_end).take_while(|line| !line.is_empty());
        let subject = subject_lines.collect::<Vec<_>>().join(" ");
        Ok(Commit {
            id,
            parents: commit.parents().map(|parent| parent.as_ref().into()).collect(),
            identity: format!("{} {} {subject}", author.seconds(), author.email),
            message,
        })
    }

    /// The best common ancestors of `head` and any of `others`, as `git merge-base --all` lists them.
    pub fn list_merge_bases(&self, head: ObjectId, others: &[ObjectId]) -> Result<Vec<ObjectId>> {
        let other_ids: Vec<_> = others.iter().copied().map(ObjectId::to_gix_id).collect();
        let merge_bases = self.run_walk(|commit_graph| {
            Ok(merge_base(head.to_gix_id(), &other_ids, &mut Graph::new(self, commit_graph))?)
        })?;
        Ok(merge_bases.into_iter().flatten().map(|id| id.as_ref().into()).collect())
    }

    /// True if the ids are equal or `ancestor` is the empty tree; otherwise false if either is missing.
    pub fn is_ancestor(&self, ancestor: ObjectId, descendant: ObjectId) -> Result<bool> {
        Ok(self.find_descendant_index(ancestor, &[descendant])?.is_some())
    }

    /// The index of the first of `tips` for which [`Self::is_ancestor`] holds.
    pub fn find_descendant_index(&self, ancestor: ObjectId, tips: &[ObjectId]) -> Result<Option<usize>> {
        self.run_walk(|commit_graph| {
            let mut graph = Graph::new(self, commit_graph);
            for (index, &tip) in tips.iter().enumerate() {
                if ancestor == tip
                    || ancestor == self.empty_tree_id()
                    || (self.has_commit(ancestor)?
                        && self.has_commit(tip)?
                        && merge_base::is_ancestor(ancestor.to_gix_id(), tip.to_gix_id(), &mut graph)?)
                {
                    return Ok(Some(index));
                }
            }
            Ok(None)
        })
    }

    /// Repeats a failed `walk` without the commit graph. With `core.commitGraph` off, git ignores a
    /// corrupt graph, but cct does not read that setting.
    fn run_walk<T>(&self, walk: impl Fn(Option<&gix_commitgraph::Graph>) -> Result<T>) -> Result<T> {
        match self.find_commit_graph() {
            Some(commit_graph) => walk(Some(commit_graph)).or_else(|_| walk(None)),
            None => walk(None),
        }
    }

    /// The commits reachable from `tips` but not from `hidden_tip`, which may be the empty tree.
    fn walk_commits(&self, tips: &[ObjectId], hidden_tip: ObjectId) -> Result<Vec<Info>> {
        if tips.is_empty() {
            return Ok(Vec::new());
        }
        let hidden_id = (hidden_tip != self.empty_tree_id()).then(|| hidden_tip.to_gix_id());
        self.run_walk(|commit_graph| {
            let walk = Simple::new(tips.iter().copied().map(ObjectId::to_gix_id), self);
            Ok(walk.with_commit_graph(commit_graph).hide(hidden_id)?.collect::<Result<_, _>>()?)
        })
    }

    /// The newest `max_count` commits that `head` adds to `base`, oldest first, without merges.
    pub fn list_commits(&self, base: ObjectId, head: ObjectId, max_count: usize) -> Result<Vec<Commit>> {
        if base == head || head == self.empty_tree_id() {
            return Ok(Vec::new());
        }
        let range_commits = self.walk_commits(&[head], base)?;
        let non_merges =
            sort_topologically(&range_commits).into_iter().filter(|commit| commit.parent_ids.len() <= 1);
        let ids: Vec<ObjectId> = non_merges.take(max_count).map(|commit| commit.id.as_ref().into()).collect();
        ids.into_iter().rev().map(|id| self.read_commit(id)).collect()
    }

    /// Those of `commits` that this clone stores and that are reachable from `tip`.
    pub fn filter_reachable_commits(&self, commits: &[ObjectId], tip: ObjectId) -> Result<HashSet<ObjectId>> {
        let mut stored_commits = Vec::new();
        for &commit in commits {
            if tip != self.empty_tree_id() && self.has_commit(commit)? {
                stored_commits.push(commit);
            }
        }
        let unreachable_commits = self.walk_commits(&stored_commits, tip)?;
        let unreachable_ids: HashSet<ObjectId> =
            unreachable_commits.iter().map(|commit| commit.id.as_ref().into()).collect();
        Ok(stored_commits.into_iter().filter(|commit| !unreachable_ids.contains(commit)).collect())
    }
}

/// Orders `commits` so that each precedes its parents. The first of them must be their only tip.
fn sort_topologically(commits: &[Info]) -> Vec<&Info> {
    let mut nodes: HashMap<_, _> = commits.iter().map(|commit| (commit.id, (commit, 0_usize))).collect();
    for parent_id in commits.iter().flat_map(|commit| &commit.parent_ids) {
        nodes.entry(*parent_id).and_modify(|(_, child_count)| *child_count += 1);
    }
    let mut sorted_commits = Vec::new();
    let mut ready_commits = Vec::from_iter(commits.first());
    while let Some(commit) = ready_commits.pop() {
        sorted_commits.push(commit);
        for parent_id in &commit.parent_ids {
            if let Some((parent, child_count)) = nodes.get_mut(parent_id) {
                *child_count -= 1;
                ready_commits.extend((*child_count == 0).then_some(*parent));
            }
        }
    }
    sorted_commits
}
