//! GitLab's REST API, on gitlab.com and on self-managed servers.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use ureq::http::Method;
use url::Url;

use super::api::{Comment, Conversation, Forge, ForgeResult, NewThread, PullRequest, Thread, ThreadStatus};
use super::client::ApiClient;
use super::diff::DiffIndex;
use super::error::ForgeError;
use super::server::append_segments;

const PAGE_SIZE: usize = 100;

#[derive(Deserialize)]
pub struct MergeRequestPayload {
    pub iid: u64,
    /// The target project, to which `iid` belongs.
    pub project_id: u64,
    source_project_id: Option<u64>,
    title: String,
    description: Option<String>,
    pub sha: Option<String>,
    target_branch: String,
    author: Option<UserPayload>,
    /// Missing from lists, and until GitLab has computed the diff.
    diff_refs: Option<DiffRefs>,
}

#[derive(Deserialize, Clone, Default)]
#[expect(clippy::struct_field_names, reason = "these are the API's names")]
struct DiffRefs {
    base_sha: Option<String>,
    start_sha: Option<String>,
    head_sha: Option<String>,
}

#[derive(Deserialize, Default)]
struct UserPayload {
    id: u64,
    username: String,
}

#[derive(Deserialize)]
struct FilePayload {
    old_path: String,
    new_path: String,
    diff: Option<String>,
}

#[derive(Deserialize)]
struct DiscussionPayload {
    id: String,
    notes: Vec<NotePayload>,
}

#[derive(Deserialize)]
struct NotePayload {
    id: u64,
    body: Option<String>,
    author: Option<UserPayload>,
    #[serde(default, rename = "system")]
    is_system: bool,
    position: Option<PositionPayload>,
}

#[derive(Deserialize)]
struct PositionPayload {
    new_line: Option<u32>,
}

pub struct GitLab {
    client: ApiClient,
    project_url: Url,
    merge_request_url: Url,
    own_user_id: Cell<Option<u64>>,
    /// As of the last `fetch_pull_request`.
    diff_refs: RefCell<DiffRefs>,
    /// Whether a user is the merge request's author or a member of the project, by user id.
    participants: RefCell<HashMap<u64, bool>>,
}

/// The open merge requests into `project` from `branch`. Any fork can have a branch of that name, so
/// one from a fork counts only if its head is `commit`.
pub fn find_by_branch(
    client: &ApiClient,
    project: &str,
    branch: &str,
    commit: &str,
) -> ForgeResult<Vec<MergeRequestPayload>> {
    let mut url = append_segments(client.api_url(), &["projects", project, "merge_requests"]);
    url.query_pairs_mut().append_pair("source_branch", branch).append_pair("state", "opened");
    let mut merge_requests: Vec<MergeRequestPayload> = client.fetch_all_pages(&url, PAGE_SIZE)?;
    merge_requests.retain(|payload| {
        payload.source_project_id == Some(payload.project_id) || payload.sha.as_deref() == Some(commit)
    });
    Ok(merge_requests)
}

/// The open merge requests into `project` that were updated last, one page of them.
pub fn list_recent(client: &ApiClient, project: &str) -> ForgeResult<Vec<MergeRequestPayload>> {
    let mut url = append_segments(client.api_url(), &["projects", project, "merge_requests"]);
    url.set_query(Some(&format!("state=opened&order_by=updated_at&per_page={PAGE_SIZE}")));
    client.fetch_json(&url)
}

pub fn format_name(iid: u64) -> String {
    format!("merge request !{iid}")
}

impl GitLab {
    /// `project` is a numeric id or a path.
    pub fn new(client: ApiClient, project: &str, iid: u64) -> Self {
        let project_url = append_segments(client.api_url(), &["projects", project]);
        Self {
            merge_request_url: append_segments(&project_url, &["merge_requests", &iid.to_string()]),
            project_url,
            client,
            own_user_id: Cell::new(None),
            diff_refs: RefCell::default(),
            participants: RefCell::default(),
        }
    }

    fn build_url(&self, segments: &[&str]) -> Url {
        append_segments(&self.merge_request_url, segments)
    }

    fn build_thread_note_url(&self, thread: &Thread) -> Url {
        self.build_url(&["discussions", &thread.id, "notes", &thread.first_comment.id.to_string()])
    }

    fn fetch_own_user_id(&self) -> ForgeResult<u64> {
        if let Some(user_id) = self.own_user_id.get() {
            return Ok(user_id);
        }
        let user: UserPayload = self.client.fetch_json(&append_segments(self.client.api_url(), &["user"]))?;
        self.own_user_id.set(Some(user.id));
        Ok(user.id)
    }

    fn is_participant(&self, user_id: u64) -> ForgeResult<bool> {
        if let Some(&is_participant) = self.participants.borrow().get(&user_id) {
            return Ok(is_participant);
        }
        let url = append_segments(&self.project_url, &["members", "all", &user_id.to_string()]);
        let is_member = match self.client.fetch_json::<IgnoredAny>(&url) {
            Ok(_) => true,
            Err(ForgeError::NotFound { .. } | ForgeError::AccessDenied { .. }) => false,
            Err(error) => return Err(error),
        };
        self.participants.borrow_mut().insert(user_id, is_member);
        Ok(is_member)
    }

    fn convert_note(&self, note: NotePayload) -> ForgeResult<Comment> {
        let author = note.author.unwrap_or_default();
        let is_own = author.id == self.fetch_own_user_id()?;
        Ok(Comment {
            id: note.id,
            body: note.body.unwrap_or_default(),
            is_own,
            is_from_participant: is_own || self.is_participant(author.id)?,
            author: author.username,
        })
    }
}

impl Forge for GitLab {
    fn fetch_pull_request(&self) -> ForgeResult<PullRequest> {
        let payload: MergeRequestPayload = self.client.fetch_json(&self.merge_request_url)?;
        if let Some(author) = payload.author {
            self.participants.borrow_mut().insert(author.id, true);
        }
        let diff_refs = payload.diff_refs.unwrap_or_default();
        let base_commit = diff_refs.base_sha.clone().filter(|_| diff_refs.head_sha == payload.sha);
        self.diff_refs.replace(diff_refs);
        Ok(PullRequest {
            name: format_name(payload.iid),
            title: payload.title,
            description: payload.description.unwrap_or_default(),
            head_commit: payload.sha.unwrap_or_default(),
            base_commit,
            base_branch: payload.target_branch,
        })
    }

    fn fetch_diff(&self, head_commit: &str) -> ForgeResult<DiffIndex> {
        let mut index = DiffIndex::default();
        if self.diff_refs.borrow().head_sha.as_deref() != Some(head_commit) {
            tracing::debug!(head_commit, "GitLab has no diff for this commit yet");
            return Ok(index);
        }
        for file in self.client.fetch_all_pages::<FilePayload>(&self.build_url(&["diffs"]), PAGE_SIZE)? {
            index.insert_patch(file.new_path, file.old_path, file.diff.unwrap_or_default());
        }
        Ok(index)
    }

    fn fetch_conversation(&self) -> ForgeResult<Conversation> {
        let discussions: Vec<DiscussionPayload> =
            self.client.fetch_all_pages(&self.build_url(&["discussions"]), PAGE_SIZE)?;
        let mut conversation = Conversation::default();
        for mut discussion in discussions {
            discussion.notes.retain(|note| !note.is_system);
            let position = discussion.notes.first_mut().and_then(|note| note.position.take());
            let mut comments = Vec::new();
            for note in discussion.notes {
                comments.push(self.convert_note(note)?);
            }
            match position {
                Some(position) => conversation.threads.push(Thread {
                    id: discussion.id,
                    line: position.new_line,
                    first_comment: comments.remove(0),
                    replies: comments,
                }),
                None => conversation.general_comments.extend(comments),
            }
        }
        Ok(conversation)
    }

    /// Publishing drafts in bulk would also publish those that the token's user is still writing.
    fn max_batch_size(&self) -> usize {
        1
    }

    fn create_threads(&self, head_commit: &str, threads: &[&NewThread]) -> ForgeResult<()> {
        let diff_refs = self.diff_refs.borrow();
        for thread in threads {
            let mut position = json!({
                "position_type": "text",
                "base_sha": diff_refs.base_sha,
                "start_sha": diff_refs.start_sha,
                "head_sha": head_commit,
                "old_path": thread.position.old_path,
                "new_path": thread.position.path,
                "new_line": thread.position.line,
            });
            if let Some(old_line) = thread.position.old_line {
                position["old_line"] = old_line.into();
            }
            let body = json!({"body": thread.body, "position": position});
            self.client.send_write(&Method::POST, &self.build_url(&["discussions"]), Some(&body))?;
        }
        Ok(())
    }

    fn update_thread(&self, thread: &Thread, body: &str) -> ForgeResult<()> {
        self.client.send_write(
            &Method::PUT,
            &self.build_thread_note_url(thread),
            Some(&json!({"body": body})),
        )
    }

    fn set_thread_status(&self, thread: &Thread, status: ThreadStatus) -> ForgeResult<()> {
        let body = json!({"resolved": status == ThreadStatus::Resolved});
        self.client.send_write(&Method::PUT, &self.build_url(&["discussions", &thread.id]), Some(&body))
    }

    fn delete_thread(&self, thread: &Thread) -> ForgeResult<()> {
        self.client.send_write(&Method::DELETE, &self.build_thread_note_url(thread), None)
    }

    /// A general note, unlike a thread, cannot block a merge.
    fn create_comment(&self, body: &str) -> ForgeResult<()> {
        self.client.send_write(&Method::POST, &self.build_url(&["notes"]), Some(&json!({"body": body})))
    }

    fn update_comment(&self, comment: &Comment, body: &str) -> ForgeResult<()> {
        let url = self.build_url(&["notes", &comment.id.to_string()]);
        self.client.send_write(&Method::PUT, &url, Some(&json!({"body": body})))
    }

    fn delete_comment(&self, comment: &Comment) -> ForgeResult<()> {
        self.client.send_write(&Method::DELETE, &self.build_url(&["notes", &comment.id.to_string()]), None)
    }
}
