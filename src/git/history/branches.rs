//! The local and remote-tracking branches, read with one git process.

use anyhow::Result;

use crate::git::{ObjectId, Repository};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Branch {
    /// Such as `refs/heads/main` or `refs/remotes/origin/main`.
    pub ref_name: String,
    pub tip: ObjectId,
    /// The full ref name of the branch that this one tracks.
    pub upstream: Option<String>,
}

impl Branch {
    /// The remote of a remote-tracking branch.
    pub fn remote(&self) -> Option<&str> {
        Some(self.ref_name.strip_prefix("refs/remotes/")?.split_once('/')?.0)
    }

    pub fn name(&self) -> &str {
        get_branch_name(&self.ref_name)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Branches {
    /// `None` on an unborn branch.
    pub head: Option<ObjectId>,
    /// The name of the checked-out branch; `None` if `HEAD` is detached.
    pub current: Option<String>,
    pub all: Vec<Branch>,
    /// The targets of `refs/remotes/REMOTE/HEAD`.
    pub remote_heads: Vec<String>,
}

impl Branches {
    pub fn read(repository: &Repository) -> Result<Self> {
        let format = "--format=%(HEAD)%09%(refname)%09%(objectname)%09%(symref)%09%(upstream)%09";
        let listing = repository.run_query(&["for-each-ref", format, "refs/heads", "refs/remotes"])?;
        let mut branches = Self::default();
        for row in listing.unwrap_or_default().lines() {
            let mut fields = row.split('\t');
            let [marker, ref_name, tip, symbolic_target, upstream] =
                std::array::from_fn(|_| fields.next().unwrap_or_default());
            if ref_name.starts_with("refs/remotes/") && ref_name.ends_with("/HEAD") {
                branches.remote_heads.push(symbolic_target.to_owned());
                continue;
            }
            let upstream = (!upstream.is_empty()).then(|| upstream.to_owned());
            let branch = Branch { ref_name: ref_name.to_owned(), tip: tip.parse()?, upstream };
            if marker == "*" {
                branches.head = Some(branch.tip);
                branches.current = Some(branch.name().to_owned());
            }
            branches.all.push(branch);
        }
        if branches.head.is_none() {
            branches.head = repository.resolve_commit("HEAD")?;
        }
        if branches.head.is_none() {
            let ref_name = repository.run_query(&["symbolic-ref", "--quiet", "HEAD"])?;
            branches.current = ref_name.map(|ref_name| shorten_ref_name(&ref_name).to_owned());
        }
        Ok(branches)
    }

    pub fn find(&self, ref_name: &str) -> Option<&Branch> {
        self.all.iter().find(|branch| branch.ref_name == ref_name)
    }

    pub fn find_local_branch(&self, name: &str) -> Option<&Branch> {
        self.find(&format!("refs/heads/{name}"))
    }
}

/// `ref_name` without `refs/heads/` or `refs/remotes/REMOTE/`.
pub fn get_branch_name(ref_name: &str) -> &str {
    match ref_name.strip_prefix("refs/remotes/") {
        Some(qualified_name) => qualified_name.split_once('/').map_or(qualified_name, |(_, name)| name),
        None => ref_name.trim_prefix("refs/heads/"),
    }
}

/// Formats a full ref name as users write it: `main` or `origin/main`.
pub fn shorten_ref_name(ref_name: &str) -> &str {
    ref_name.trim_prefix("refs/heads/").trim_prefix("refs/remotes/")
}
