//! The repository's objects, read in this process. Starting git for each query costs more than the query.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context as _, Result};
use bstr::ByteSlice;
use gix_hash::oid;
use gix_object::{CommitRefIter, Data, Find, FindHeader, Header, Kind};
use gix_pack::cache;

use super::command::spawn_command;
use super::object::ObjectId;
use super::repository::Repository;
use super::tree::TreeEntries;
use crate::platform::fs;
use crate::platform::process::lock_mutex;

/// The size of the largest blob that cct reads whole.
pub const MAX_BLOB_BYTES: u64 = 8 << 20;
/// The number of bytes that cct reads from a larger blob, to distinguish text from binary data.
pub const BLOB_PREFIX_BYTES: u64 = 8000;
/// The size of each of two caches: of recent objects, and of the bases of deltas.
const MAX_CACHE_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, Default)]
pub struct Blob {
    pub size: u64,
    /// The content, or its first [`BLOB_PREFIX_BYTES`] bytes.
    pub bytes: Vec<u8>,
}

impl Blob {
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { size: bytes.len() as u64, bytes }
    }

    pub fn is_complete(&self) -> bool {
        self.bytes.len() as u64 == self.size
    }
}

/// The fields are initialised lazily. Replace refs and grafts are ignored.
#[derive(Default)]
pub(super) struct ObjectDatabase {
    handle: Mutex<Option<gix_odb::HandleArc>>,
    shallow_commits: OnceLock<HashSet<gix_hash::ObjectId>>,
    commit_graph: OnceLock<Option<gix_commitgraph::Graph>>,
    /// Set once a partial clone's remote has failed, so that later lookups skip the fetch.
    pub has_fetch_failed: AtomicBool,
    /// The trees that a lookup by path has parsed.
    pub tree_cache: Mutex<HashMap<gix_hash::ObjectId, TreeEntries>>,
}

impl fmt::Debug for ObjectDatabase {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("ObjectDatabase").finish_non_exhaustive()
    }
}

impl Repository {
    fn query_database<T>(
        &self,
        query: impl FnOnce(&gix_odb::HandleArc) -> gix_error::Result<T>,
    ) -> gix_error::Result<T> {
        let mut handle = lock_mutex(&self.database.handle);
        if let Some(handle) = &*handle {
            return query(handle);
        }
        let store = gix_odb::Store::at_opts(
            self.object_directory.clone(),
            self.object_format.into(),
            &mut std::iter::empty(),
            gix_odb::store::init::Options::default(),
        );
        let new_handle = Arc::new(store.map_err(gix_error::Error::from_error)?)
            .to_cache_arc()
            .with_object_cache(|| Box::new(cache::object::MemoryCappedHashmap::new(MAX_CACHE_BYTES)))
            .with_pack_cache(|| Box::new(cache::lru::MemoryCappedHashmap::new(MAX_CACHE_BYTES)));
        query(handle.insert(new_handle))
    }

    /// Returns `None` for a missing or corrupt object, such as the empty file that a crash can leave.
    /// It never fetches.
    pub(super) fn find_header(&self, id: ObjectId) -> Result<Option<Header>> {
        match self.query_database(|handle| Ok(handle.try_header(&id.to_gix_id())))? {
            Err(error) if error.is_corrupted() => Ok(None),
            header => Ok(header?),
        }
    }

    /// Whether this clone stores the commit `id`. Git prunes those unreachable from any ref or reflog.
    pub fn has_commit(&self, id: ObjectId) -> Result<bool> {
        Ok(self.find_header(id)?.is_some_and(|header| header.kind == Kind::Commit))
    }

    /// The only stored object whose id starts with the hexadecimal digits `prefix`.
    pub(super) fn expand_abbreviated_id(&self, prefix: &str) -> Option<ObjectId> {
        let prefix = gix_hash::Prefix::from_hex(prefix).ok()?;
        let id = self.query_database(|handle| handle.lookup_prefix(prefix, None)).ok()??.ok()?;
        Some(id.as_ref().into())
    }

    /// The size of a blob that this clone stores.
    pub fn find_blob_size(&self, id: ObjectId) -> Result<Option<u64>> {
        Ok(self.find_header(id)?.map(|header| header.size))
    }

    /// Returns `None` if the repository does not have the blob and cannot fetch it.
    pub fn read_blob(&self, id: ObjectId) -> Result<Option<Blob>> {
        let mut size = self.find_blob_size(id)?;
        if size.is_none() {
            self.fetch_missing_objects(&[id]);
            size = self.find_blob_size(id)?;
        }
        let Some(size) = size else { return Ok(None) };
        if size > MAX_BLOB_BYTES {
            return Ok(Some(Blob { size, bytes: read_blob_prefix(self.build_git_command(), id)? }));
        }
        let mut buffer = Vec::new();
        let object = self.query_database(|handle| handle.try_find(&id.to_gix_id(), &mut buffer))?;
        Ok(object.map(|object| Blob::from_bytes(object.data.to_vec())))
    }

    /// The commits at which a shallow clone's history ends.
    fn list_shallow_commits(&self) -> &HashSet<gix_hash::ObjectId> {
        self.database.shallow_commits.get_or_init(|| {
            let listing = fs::read_text(&self.common_dir.join("shallow")).unwrap_or_default();
            listing.lines().filter_map(|line| line.parse().ok()).collect()
        })
    }

    /// Git's cache of the commits' parents. Returns `None` in a shallow clone, whose parents differ.
    pub(super) fn find_commit_graph(&self) -> Option<&gix_commitgraph::Graph> {
        let open_graph =
            || gix_commitgraph::at(self.object_directory.join("info"), self.object_format.into());
        let graph = self.database.commit_graph.get_or_init(|| open_graph().ok());
        graph.as_ref().filter(|_| self.list_shallow_commits().is_empty())
    }
}

/// Returns the first [`BLOB_PREFIX_BYTES`] bytes of a larger blob. Git streams it, whereas
/// gitoxide would load it whole.
pub(super) fn read_blob_prefix(mut command: Command, id: ObjectId) -> Result<Vec<u8>> {
    command.args(["cat-file", "blob"]).arg(id).stdin(Stdio::null()).stderr(Stdio::null());
    let mut child = spawn_command(&mut command)?;
    let mut bytes = vec![0; usize::try_from(BLOB_PREFIX_BYTES)?];
    let mut stdout = child.stdout.take().context("the stdout of `git cat-file` is not piped")?;
    let read_result = stdout.read_exact(&mut bytes);
    child.kill()?;
    child.wait()?;
    read_result.with_context(|| format!("`git cat-file` failed to read the blob {id}"))?;
    Ok(bytes)
}

/// Commits and trees as git presents them: the empty tree always exists, a partial clone fetches a
/// missing object, the oldest commits of a shallow clone have no parents, and malformed headers are replaced.
impl Find for Repository {
    fn try_find<'a>(&self, id: &oid, buffer: &'a mut Vec<u8>) -> gix_error::Result<Option<Data<'a>>> {
        let object_hash = id.kind();
        if id == object_hash.empty_tree() {
            buffer.clear();
            return Ok(Some(Data { kind: Kind::Tree, object_hash, data: buffer }));
        }
        let mut read_object = || {
            let object = self.query_database(|handle| handle.try_find(id, buffer))?;
            gix_error::Result::Ok(object.map(|object| (object.kind, object.data.len())))
        };
        let mut object = read_object()?;
        if object.is_none() {
            self.fetch_missing_objects(&[id.into()]);
            object = read_object()?;
        }
        let Some((kind, size)) = object else { return Ok(None) };
        buffer.truncate(size);
        if kind == Kind::Commit {
            if self.list_shallow_commits().contains(id) {
                buffer.drain(find_parent_headers(buffer));
            }
            if CommitRefIter::from_bytes(buffer, object_hash).message().is_err() {
                replace_malformed_headers(buffer);
            }
        }
        Ok(Some(Data { kind, object_hash, data: buffer }))
    }
}

/// A commit starts with a `tree` header, and its `parent` headers follow that.
fn find_parent_headers(commit: &[u8]) -> Range<usize> {
    let mut lines = commit.lines_with_terminator();
    let start_index = lines.next().map_or(0, <[u8]>::len);
    let size: usize = lines.take_while(|line| line.starts_with(b"parent ")).map(<[u8]>::len).sum();
    start_index..start_index + size
}

/// Replaces all headers after the parents with a valid author and committer. It preserves the committer's
/// timestamp, which orders a walk.
fn replace_malformed_headers(commit: &mut Vec<u8>) {
    let start_index = find_parent_headers(commit).end;
    let end_index = commit.find(b"\n\n").map_or(commit.len(), |index| index + 2).max(start_index);
    let committer = commit[start_index..end_index].lines().find(|line| line.starts_with(b"committer "));
    let time: u64 = committer
        .and_then(|line| line.rsplit_str(" ").nth(1)?.to_str().ok()?.parse().ok())
        .unwrap_or_default();
    let headers = format!("author unknown <> {time} +0000\ncommitter unknown <> {time} +0000\n\n");
    commit.splice(start_index..end_index, headers.into_bytes());
}
