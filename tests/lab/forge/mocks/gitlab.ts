// A mock self-managed GitLab, under a path prefix, with one merge request. It follows GitLab's API
// documentation; no machine-readable description checks it.

import assert from "node:assert/strict";
import { MockForge, PULL_REQUEST_NUMBER, FORGE_TOKEN } from "./forge.ts";
import type { ApiRequest, ApiResponse, StoredComment } from "./forge.ts";
import type { Json } from "./openapi.ts";

const PROJECT_ID = 42;
const PROJECT_PATH_PATTERN = /^\/gitlab\/api\/v4\/projects\/(42|acme%2Fteam%2Fapp)(?=\/)/;
const NOT_FOUND_RESPONSE: ApiResponse = { status: 404, body: { message: "404 Not found" } };

export class MockGitLab extends MockForge {
  login = "project_42_bot";
  /** False just after a push, until GitLab has computed the diff. */
  isDiffReady = true;
  /** A user's id is the index in this list. */
  readonly #usernames: string[] = ["", this.login, "author", "maintainer", "stranger", "other-app[bot]"];

  override get remoteUrl(): string {
    return `${this.url}/gitlab/acme/team/app.git`;
  }

  buildLocalEnv(): Record<string, string> {
    return { GITLAB_HOST: `${this.url}/gitlab`, GITLAB_TOKEN: FORGE_TOKEN };
  }

  buildCiEnv({ isFork = false } = {}): Record<string, string> {
    return {
      CI_API_V4_URL: `${this.url}/gitlab/api/v4`,
      CI_MERGE_REQUEST_IID: String(PULL_REQUEST_NUMBER),
      CI_MERGE_REQUEST_PROJECT_ID: String(PROJECT_ID),
      CI_MERGE_REQUEST_SOURCE_PROJECT_ID: String(isFork ? PROJECT_ID + 1 : PROJECT_ID),
      CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: this.headCommit,
      CI_MERGE_REQUEST_DIFF_BASE_SHA: this.mergeBase,
      CI_MERGE_REQUEST_TARGET_BRANCH_NAME: "main",
      CI_MERGE_REQUEST_TITLE: this.title,
      CI_MERGE_REQUEST_DESCRIPTION: this.description,
      GITLAB_TOKEN: FORGE_TOKEN,
    };
  }

  buildRateLimitResponse(): ApiResponse {
    return {
      status: 429,
      headers: { "retry-after": "1" },
      body: { message: { error: "Too many requests" } },
    };
  }

  buildRejection(): ApiResponse {
    return {
      status: 400,
      body: { message: '400 Bad request - Note {:line_code=>["must be a valid line code"]}' },
    };
  }

  protected handleRequest(request: ApiRequest): ApiResponse {
    if (request.headers["private-token"] !== FORGE_TOKEN)
      return { status: 401, body: { message: "401 Unauthorized" } };
    assert.doesNotMatch(request.body?.body ?? "", /^\s*\/\w/m, "a line could run as a quick action");
    if (request.url.pathname === "/gitlab/api/v4/user")
      return { status: 200, body: this.#buildUser(this.login) };
    if (!PROJECT_PATH_PATTERN.test(request.url.pathname)) return NOT_FOUND_RESPONSE;
    const path = request.url.pathname.replace(PROJECT_PATH_PATTERN, "");
    const memberId = /^\/members\/all\/(\d+)$/.exec(path)?.[1];
    if (memberId) {
      const username = this.#usernames[Number(memberId)];
      return username === "maintainer"
        ? { status: 200, body: this.#buildUser(username) }
        : NOT_FOUND_RESPONSE;
    }
    if (path === "/merge_requests") {
      const isMatch = [null, "work"].includes(request.url.searchParams.get("source_branch"));
      return this.paginate(
        request,
        isMatch ? [{ ...this.#buildMergeRequest(), diff_refs: undefined }] : [],
        20,
      );
    }
    const prefix = `/merge_requests/${PULL_REQUEST_NUMBER}`;
    return path.startsWith(prefix)
      ? this.#handleMergeRequest(request, path.slice(prefix.length))
      : NOT_FOUND_RESPONSE;
  }

  protected override paginate(request: ApiRequest, items: Json[], defaultPageSize: number): ApiResponse {
    const response = super.paginate(request, items, defaultPageSize);
    const nextPage = Number(request.url.searchParams.get("page") ?? 1) + 1;
    response.headers!["x-next-page"] = response.headers!.link ? String(nextPage) : "";
    return response;
  }

  #handleMergeRequest(request: ApiRequest, path: string): ApiResponse {
    const { method, body } = request;
    const route = `${method} ${path.replaceAll(/d?\d+/g, "ID")}`;
    const comment = this.comments.find(({ id }) => path.endsWith(String(id)));
    if (path.includes("/notes/") || path.includes("/discussions/")) {
      assert.equal(comment?.author, this.login, "cct changed a comment that is not its own");
    }
    switch (route) {
      case "GET ":
        return { status: 200, body: this.#buildMergeRequest() };
      case "GET /diffs": {
        const files = this.computeDiff();
        const diffs = files.map((file) => ({
          old_path: file.oldPath,
          new_path: file.path,
          diff: file.patch,
        }));
        return this.paginate(request, diffs, 20);
      }
      case "GET /discussions":
        return this.paginate(request, this.#buildDiscussions(), 20);
      case "POST /discussions": {
        if (!this.#isValidPosition(body.position)) return this.buildRejection();
        const position = { path: body.position.new_path, line: body.position.new_line };
        const { id } = this.addComment({ author: this.login, body: body.body, ...position });
        return { status: 201, body: { id: `d${id}` } };
      }
      case "POST /notes":
        return {
          status: 201,
          body: this.#buildNote(this.addComment({ author: this.login, body: body.body })),
        };
      case "PUT /discussions/ID":
        comment!.isResolved = body.resolved;
        return { status: 200, body: { id: `d${comment!.id}` } };
      case "PUT /discussions/ID/notes/ID":
      case "PUT /notes/ID":
        assert.deepEqual(Object.keys(body), ["body"]);
        comment!.body = body.body;
        return { status: 200, body: this.#buildNote(comment!) };
      case "DELETE /discussions/ID/notes/ID":
      case "DELETE /notes/ID":
        return this.removeComment(comment!);
      default:
        assert.fail(`no route for ${route}`);
    }
  }

  /** An added line has only `new_line`, and an unchanged one needs `old_line` too. */
  #isValidPosition(position: Json): boolean {
    const file = this.computeDiff().find(({ path }) => path === position.new_path);
    return (
      position.position_type === "text" &&
      Object.entries(this.#buildDiffRefs()).every(([name, commit]) => position[name] === commit) &&
      file?.oldPath === position.old_path &&
      file?.lines.get(position.new_line) === (position.old_line ?? null)
    );
  }

  #buildDiffRefs(): Record<string, string> {
    return { base_sha: this.mergeBase, start_sha: this.baseCommit, head_sha: this.headCommit };
  }

  #buildMergeRequest(): Json {
    return {
      iid: PULL_REQUEST_NUMBER,
      project_id: PROJECT_ID,
      source_project_id: PROJECT_ID,
      state: "opened",
      title: this.title,
      description: this.description || null,
      author: this.#buildUser("author"),
      sha: this.headCommit,
      source_branch: "work",
      target_branch: "main",
      diff_refs: this.isDiffReady ? this.#buildDiffRefs() : null,
    };
  }

  #buildDiscussions(): Json[] {
    const systemNote = {
      ...this.#buildNote({ id: 1, author: "author", body: "added 1 commit" }),
      system: true,
    };
    const discussions = [{ id: "d1", notes: [systemNote] }];
    for (const [id, comments] of Map.groupBy(this.comments, (comment) => comment.parentId ?? comment.id)) {
      discussions.push({ id: `d${id}`, notes: comments.map((comment) => this.#buildNote(comment)) });
    }
    return discussions;
  }

  /** GitLab strips the whitespace around a note. */
  #buildNote({ id, author, body, path, line }: StoredComment): Json {
    const position = path && { position_type: "text", new_path: path, new_line: line, old_line: null };
    return { id, body: body.trim(), author: this.#buildUser(author), system: false, position };
  }

  #buildUser(username: string): Json {
    return { id: this.#usernames.indexOf(username), username };
  }
}
