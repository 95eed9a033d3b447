//! The GitHub operations that have no REST endpoint: resolving threads, and naming an app's account.

use std::collections::HashMap;

use serde_json::{Value, json};
use url::Url;

use crate::forge::api::{ForgeResult, ThreadStatus};
use crate::forge::client::{ApiClient, build_invalid_response_error};

const VIEWER_QUERY: &str = "query { viewer { login } }";
const THREADS_QUERY: &str = "query($owner: String!, $name: String!, $number: Int!, $cursor: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $cursor) {
        nodes { id comments(first: 1) { nodes { id } } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}";
const RESOLVE_MUTATION: &str =
    "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }";
const UNRESOLVE_MUTATION: &str =
    "mutation($id: ID!) { unresolveReviewThread(input: {threadId: $id}) { thread { id } } }";
const MAX_PAGES: usize = 100;

pub fn fetch_viewer(client: &ApiClient) -> ForgeResult<String> {
    match execute_query(client, VIEWER_QUERY, &json!({}))?["viewer"]["login"].as_str() {
        Some(login) => Ok(login.to_owned()),
        None => Err(build_invalid_response_error(&build_endpoint_url(client), "no viewer".into())),
    }
}

/// Returns the id of each review thread, by the id of its first comment.
pub fn fetch_thread_ids(
    client: &ApiClient,
    project: &str,
    number: u64,
) -> ForgeResult<HashMap<String, String>> {
    let (owner, name) = project.split_once('/').unwrap_or_default();
    let mut variables = json!({"owner": owner, "name": name, "number": number, "cursor": null});
    let mut thread_ids = HashMap::new();
    for _ in 0..MAX_PAGES {
        let data = execute_query(client, THREADS_QUERY, &variables)?;
        let page = &data["repository"]["pullRequest"]["reviewThreads"];
        for thread in page["nodes"].as_array().map_or_default(Vec::as_slice) {
            if let Some(comment_id) = thread["comments"]["nodes"][0]["id"].as_str()
                && let Some(thread_id) = thread["id"].as_str()
            {
                thread_ids.insert(comment_id.to_owned(), thread_id.to_owned());
            }
        }
        if page["pageInfo"]["hasNextPage"] != true {
            break;
        }
        variables["cursor"] = page["pageInfo"]["endCursor"].clone();
    }
    Ok(thread_ids)
}

pub fn set_thread_status(client: &ApiClient, thread_id: &str, status: ThreadStatus) -> ForgeResult<()> {
    let mutation = match status {
        ThreadStatus::Resolved => RESOLVE_MUTATION,
        ThreadStatus::Unresolved => UNRESOLVE_MUTATION,
    };
    execute_query(client, mutation, &json!({"id": thread_id})).map(drop)
}

/// Returns the response's `data`. GraphQL reports a failure as `errors` in an HTTP 200.
fn execute_query(client: &ApiClient, query: &str, variables: &Value) -> ForgeResult<Value> {
    let url = build_endpoint_url(client);
    let response: Value = client.post_query(&url, &json!({"query": query, "variables": variables}))?;
    if let Some(message) = response["errors"][0]["message"].as_str() {
        return Err(build_invalid_response_error(&url, client.sanitize_message(message)));
    }
    Ok(response["data"].clone())
}

/// `/api/graphql` beside an Enterprise Server's `/api/v3`, else `/graphql`.
fn build_endpoint_url(client: &ApiClient) -> Url {
    let mut url = client.api_url().clone();
    let parent_path = client.api_url().path().trim_end_matches('/').trim_suffix("/v3");
    url.set_path(&format!("{parent_path}/graphql"));
    url
}
