//! GitHub's REST API, on github.com and on Enterprise servers.

mod graphql;
pub mod payload;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use serde_json::{Value, json};
use ureq::http::Method;
use url::Url;

use self::payload::{CommentPayload, FilePayload, PullRequestPayload, UserPayload};
use super::api::{
    Comment, Conversation, Forge, ForgeResult, NewThread, PullRequest, Thread, ThreadStatus,
    abbreviate_commit,
};
use super::client::ApiClient;
use super::diff::DiffIndex;
use super::error::ForgeError;
use super::server::append_segments;
use crate::text::pluralize;

const PAGE_SIZE: usize = 100;
/// GitHub documents no limit, but a very large review times out.
const MAX_COMMENTS_PER_REVIEW: usize = 50;
const ACTIONS_LOGIN: &str = "github-actions[bot]";

pub struct GitHub {
    client: ApiClient,
    /// `owner/name`.
    project: String,
    number: u64,
    own_login: OnceCell<String>,
    /// The login of the pull request's author, as of the last `fetch_pull_request`.
    author_login: RefCell<String>,
    /// GraphQL ids of the review threads, by the GraphQL id of their first comment.
    thread_ids: OnceCell<HashMap<String, String>>,
}

/// The open pull requests into `project` from `owner`'s `branch`.
pub fn find_by_branch(
    client: &ApiClient,
    project: &str,
    owner: &str,
    branch: &str,
) -> ForgeResult<Vec<PullRequestPayload>> {
    let mut url = append_segments(&build_repository_url(client, project), &["pulls"]);
    url.query_pairs_mut().append_pair("head", &format!("{owner}:{branch}")).append_pair("state", "open");
    client.fetch_json(&url)
}

/// The open pull requests into `project` that were updated last, one page of them.
pub fn list_recent(client: &ApiClient, project: &str) -> ForgeResult<Vec<PullRequestPayload>> {
    let mut url = append_segments(&build_repository_url(client, project), &["pulls"]);
    url.set_query(Some(&format!("state=open&sort=updated&direction=desc&per_page={PAGE_SIZE}")));
    client.fetch_json(&url)
}

fn build_repository_url(client: &ApiClient, project: &str) -> Url {
    let mut segments = vec!["repos"];
    segments.extend(project.split('/'));
    append_segments(client.api_url(), &segments)
}

impl GitHub {
    pub fn new(client: ApiClient, project: &str, number: u64) -> Self {
        Self {
            client,
            project: project.to_owned(),
            number,
            own_login: OnceCell::new(),
            author_login: RefCell::default(),
            thread_ids: OnceCell::new(),
        }
    }

    fn build_url(&self, segments: &[&str]) -> Url {
        append_segments(&build_repository_url(&self.client, &self.project), segments)
    }

    /// `collection` is `pulls` for an inline comment and `issues` for a general one.
    fn build_comment_url(&self, collection: &str, comment: &Comment) -> Url {
        self.build_url(&[collection, "comments", &comment.id.to_string()])
    }

    fn fetch_own_login(&self) -> ForgeResult<&str> {
        if let Some(login) = self.own_login.get() {
            return Ok(login);
        }
        let login = match self
            .client
            .fetch_json::<UserPayload>(&append_segments(self.client.api_url(), &["user"]))
        {
            Ok(user) => user.login,
            // The token of Actions or of an app may not call `/user`.
            Err(ForgeError::AccessDenied { status: 403, .. }) => match graphql::fetch_viewer(&self.client) {
                Ok(login) => format!("{}[bot]", login.trim_suffix("[bot]")),
                // A wrong login would duplicate every comment, so an outage must not select the fallback.
                Err(error @ (ForgeError::Unavailable { .. } | ForgeError::RateLimited { .. })) => {
                    return Err(error);
                }
                Err(_) => ACTIONS_LOGIN.to_owned(),
            },
            Err(error) => return Err(error),
        };
        tracing::debug!(login, "identified the token's account");
        Ok(self.own_login.get_or_init(|| login))
    }

    fn convert_comment(&self, payload: CommentPayload, own_login: &str) -> Comment {
        let user = payload.user.unwrap_or_default();
        let is_associated = matches!(
            payload.author_association.as_str(),
            "OWNER" | "MEMBER" | "COLLABORATOR" | "CONTRIBUTOR"
        );
        let is_author = user.login == *self.author_login.borrow();
        Comment {
            id: payload.id,
            body: payload.body.unwrap_or_default(),
            is_own: user.login == own_login,
            is_from_participant: is_author || (is_associated && user.kind != "Bot"),
            author: user.login,
        }
    }
}

impl Forge for GitHub {
    fn fetch_pull_request(&self) -> ForgeResult<PullRequest> {
        let payload: PullRequestPayload =
            self.client.fetch_json(&self.build_url(&["pulls", &self.number.to_string()]))?;
        self.author_login.replace(payload.user.as_ref().map_or_default(|user| user.login.clone()));
        Ok(payload.into())
    }

    fn fetch_diff(&self, _head_commit: &str) -> ForgeResult<DiffIndex> {
        let url = self.build_url(&["pulls", &self.number.to_string(), "files"]);
        let mut index = DiffIndex::default();
        for file in self.client.fetch_all_pages::<FilePayload>(&url, PAGE_SIZE)? {
            let old_path = file.previous_filename.unwrap_or_else(|| file.filename.clone());
            index.insert_patch(file.filename, old_path, file.patch.unwrap_or_default());
        }
        Ok(index)
    }

    fn fetch_conversation(&self) -> ForgeResult<Conversation> {
        let own_login = self.fetch_own_login()?;
        let fetch_comments = |collection: &str| {
            let url = self.build_url(&[collection, &self.number.to_string(), "comments"]);
            self.client.fetch_all_pages::<CommentPayload>(&url, PAGE_SIZE)
        };
        let mut conversation = Conversation::default();
        let mut thread_indexes: HashMap<u64, usize> = HashMap::new();
        for payload in fetch_comments("pulls")? {
            let thread_index = payload.in_reply_to_id.and_then(|id| thread_indexes.get(&id));
            if let Some(&index) = thread_index {
                conversation.threads[index].replies.push(self.convert_comment(payload, own_login));
                continue;
            }
            thread_indexes.insert(payload.id, conversation.threads.len());
            conversation.threads.push(Thread {
                id: payload.node_id.clone(),
                line: payload.line.or(payload.original_line),
                first_comment: self.convert_comment(payload, own_login),
                replies: Vec::new(),
            });
        }
        for payload in fetch_comments("issues")? {
            conversation.general_comments.push(self.convert_comment(payload, own_login));
        }
        Ok(conversation)
    }

    fn max_batch_size(&self) -> usize {
        MAX_COMMENTS_PER_REVIEW
    }

    fn create_threads(&self, head_commit: &str, threads: &[&NewThread]) -> ForgeResult<()> {
        if let [thread] = threads {
            let mut body = build_inline_comment(thread);
            body["commit_id"] = head_commit.into();
            let url = self.build_url(&["pulls", &self.number.to_string(), "comments"]);
            return self.client.send_write(&Method::POST, &url, Some(&body));
        }
        // One review sends one notification, however many comments it has.
        let comments: Vec<Value> = threads.iter().map(|thread| build_inline_comment(thread)).collect();
        let finding_count = pluralize(threads.len(), "new finding");
        let text = format!("cct has {finding_count} for commit {}.", abbreviate_commit(head_commit));
        let body = json!({"commit_id": head_commit, "event": "COMMENT", "body": text, "comments": comments});
        self.client.send_write(
            &Method::POST,
            &self.build_url(&["pulls", &self.number.to_string(), "reviews"]),
            Some(&body),
        )
    }

    fn update_thread(&self, thread: &Thread, body: &str) -> ForgeResult<()> {
        let url = self.build_comment_url("pulls", &thread.first_comment);
        self.client.send_write(&Method::PATCH, &url, Some(&json!({"body": body})))
    }

    fn set_thread_status(&self, thread: &Thread, status: ThreadStatus) -> ForgeResult<()> {
        let thread_ids = if let Some(thread_ids) = self.thread_ids.get() {
            thread_ids
        } else {
            let thread_ids = graphql::fetch_thread_ids(&self.client, &self.project, self.number)?;
            self.thread_ids.get_or_init(|| thread_ids)
        };
        match thread_ids.get(&thread.id) {
            Some(thread_id) => graphql::set_thread_status(&self.client, thread_id, status),
            None => Ok(()),
        }
    }

    fn delete_thread(&self, thread: &Thread) -> ForgeResult<()> {
        self.client.send_write(&Method::DELETE, &self.build_comment_url("pulls", &thread.first_comment), None)
    }

    fn create_comment(&self, body: &str) -> ForgeResult<()> {
        let url = self.build_url(&["issues", &self.number.to_string(), "comments"]);
        self.client.send_write(&Method::POST, &url, Some(&json!({"body": body})))
    }

    fn update_comment(&self, comment: &Comment, body: &str) -> ForgeResult<()> {
        let url = self.build_comment_url("issues", comment);
        self.client.send_write(&Method::PATCH, &url, Some(&json!({"body": body})))
    }

    fn delete_comment(&self, comment: &Comment) -> ForgeResult<()> {
        self.client.send_write(&Method::DELETE, &self.build_comment_url("issues", comment), None)
    }
}

fn build_inline_comment(thread: &NewThread) -> Value {
    json!({"path": thread.position.path, "line": thread.position.line, "side": "RIGHT", "body": thread.body})
}
