// A mock GitHub with one pull request. Every REST request and response is checked against GitHub's
// OpenAPI description. That has no rule about lines and no GraphQL, which follow GitHub's documentation.

import assert from "node:assert/strict";
import type { TestContext } from "../../lib/context.ts";
import { MockForge, PULL_REQUEST_NUMBER, FORGE_TOKEN } from "./forge.ts";
import type { ApiRequest, ApiResponse, StoredComment } from "./forge.ts";
import { ApiDescription, type Json } from "./openapi.ts";

const MAX_BODY_LENGTH = 65_536;
const REPOSITORY_TEMPLATE = "/repos/{owner}/{repo}";
const AUTHOR_ASSOCIATIONS: Record<string, string> = { maintainer: "MEMBER", "other-app[bot]": "CONTRIBUTOR" };

type RouteHandler = (request: ApiRequest, parameters: Record<string, string>) => ApiResponse;

function buildError(status: number, message: string, errors?: Json[]): ApiResponse {
  return { status, body: { message, errors, documentation_url: "https://docs.example/rest" } };
}

export class MockGitHub extends MockForge {
  login = "github-actions[bot]";
  /** What the token may do. Resolving a thread needs `contents`. */
  permissions = { pullRequests: "write", contents: "write" };
  readonly #apiPath: string;
  readonly #description: ApiDescription;

  constructor(context: TestContext, edition: "cloud" | "enterprise" = "enterprise") {
    super(context);
    this.#apiPath = edition === "cloud" ? "" : "/api/v3";
    this.#description = ApiDescription.load(edition === "cloud" ? "api.github.com" : "ghes-3.17");
  }

  buildLocalEnv(): Record<string, string> {
    return { GH_HOST: this.url, GITHUB_TOKEN: FORGE_TOKEN };
  }

  buildCiEnv({ isFork = false } = {}): Record<string, string> {
    const pullRequest = this.#buildPullRequest();
    if (isFork) pullRequest.head.repo.full_name = "stranger/app";
    this.context.writeFile("../event.json", JSON.stringify({ pull_request: pullRequest }));
    return {
      GITHUB_API_URL: this.url + this.#apiPath,
      GITHUB_REPOSITORY: "acme/app",
      GITHUB_EVENT_PATH: `${this.context.root}/event.json`,
      GITHUB_TOKEN: FORGE_TOKEN,
    };
  }

  buildRateLimitResponse(): ApiResponse {
    return {
      ...buildError(403, "You have exceeded a secondary rate limit."),
      headers: { "retry-after": "1" },
    };
  }

  buildRejection(): ApiResponse {
    return buildError(422, "Unprocessable Entity", ["Line could not be resolved"]);
  }

  protected handleRequest(request: ApiRequest): ApiResponse {
    if (request.headers.authorization !== `Bearer ${FORGE_TOKEN}`) return buildError(401, "Bad credentials");
    assert.match(request.headers["user-agent"] ?? "", /^cct\//);
    assert.equal(request.headers["x-github-api-version"], "2022-11-28");
    if (request.url.pathname === `${this.#apiPath.replace("/v3", "")}/graphql`) {
      return { status: 200, body: this.#executeGraphql(request.body) };
    }
    for (const [route, handle] of Object.entries(this.#routes)) {
      const [method, shortTemplate] = route.split(" ");
      const template = shortTemplate.replace("~", REPOSITORY_TEMPLATE);
      const pattern = new RegExp(`^${this.#apiPath}${template.replaceAll(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`);
      const match = pattern.exec(request.url.pathname);
      if (method !== request.method || !match) continue;
      const operation = this.#description.findOperation(method, template);
      this.#description.validateRequest(operation, request.url.searchParams, request.body);
      const parameters = match.groups ?? {};
      const response = this.#checkAccess(request, parameters) ?? handle(request, parameters);
      const wireBody = response.body && JSON.parse(JSON.stringify(response.body));
      this.#description.validateResponse(operation, response.status, wireBody);
      return response;
    }
    assert.fail(`no route for ${request.method} ${request.url}`);
  }

  #checkAccess(request: ApiRequest, parameters: Record<string, string>): ApiResponse | undefined {
    const pullRequestNumber = Number(
      parameters.pull_number ?? parameters.issue_number ?? PULL_REQUEST_NUMBER,
    );
    const isOtherRepository = parameters.owner && `${parameters.owner}/${parameters.repo}` !== "acme/app";
    if (isOtherRepository || pullRequestNumber !== PULL_REQUEST_NUMBER) return buildError(404, "Not Found");
    if (request.method === "GET") return undefined;
    if (this.permissions.pullRequests !== "write")
      return buildError(403, "Resource not accessible by integration");
    for (const { body } of [request.body ?? { body: "" }, ...(request.body?.comments ?? [])]) {
      assert.ok(body.length <= MAX_BODY_LENGTH, `a body has ${body.length} characters`);
    }
    return undefined;
  }

  /** `~` stands for the repository's path. */
  readonly #routes: Record<string, RouteHandler> = {
    "GET /user": () => {
      if (this.login.endsWith("[bot]")) return buildError(403, "Resource not accessible by integration");
      const user = this.#description.copyExample(
        "private-user-response-with-public-and-private-profile-information",
      );
      return { status: 200, body: { ...user, login: this.login } };
    },
    "GET ~/pulls": (request) => {
      const isMatch = [null, "acme:work"].includes(request.url.searchParams.get("head"));
      return { status: 200, body: isMatch ? [this.#buildPullRequest()] : [] };
    },
    "GET ~/pulls/{pull_number}": () => ({ status: 200, body: this.#buildPullRequest() }),
    "GET ~/pulls/{pull_number}/files": (request) => {
      const [example] = this.#description.copyExample("diff-entry-items");
      const files = this.computeDiff().map(({ path, oldPath, patch }) => {
        const previous_filename = oldPath === path ? undefined : oldPath;
        return { ...example, filename: path, previous_filename, patch: patch.replace(/\n$/, "") };
      });
      return this.paginate(request, files, 30);
    },
    "GET ~/pulls/{pull_number}/comments": (request) =>
      this.#listComments(request, ({ path }) => Boolean(path)),
    "GET ~/issues/{issue_number}/comments": (request) => this.#listComments(request, ({ path }) => !path),
    "POST ~/pulls/{pull_number}/reviews": ({ body }) => {
      assert.equal(body.event, "COMMENT", "a review with no event stays pending");
      assert.ok(body.body, "a COMMENT review needs a body");
      if (!this.#isInDiff(body.commit_id, body.comments)) return this.buildRejection();
      body.comments.forEach((comment: Json) => this.#addInlineComment(comment));
      return { status: 200, body: this.#description.copyExample("pull-request-review") };
    },
    "POST ~/pulls/{pull_number}/comments": ({ body }) => {
      if (!this.#isInDiff(body.commit_id, [body])) {
        const error = {
          code: "custom",
          field: "pull_request_review_thread.line",
          message: "could not be resolved",
        };
        return buildError(422, "Validation Failed", [error]);
      }
      return { status: 201, body: this.#buildComment(this.#addInlineComment(body)) };
    },
    "POST ~/issues/{issue_number}/comments": ({ body }) => {
      return {
        status: 201,
        body: this.#buildComment(this.addComment({ author: this.login, body: body.body })),
      };
    },
    "PATCH ~/pulls/comments/{comment_id}": (request) => this.#updateComment(request),
    "PATCH ~/issues/comments/{comment_id}": (request) => this.#updateComment(request),
    "DELETE ~/pulls/comments/{comment_id}": (request) => this.removeComment(this.#findOwnComment(request)),
    "DELETE ~/issues/comments/{comment_id}": (request) => this.removeComment(this.#findOwnComment(request)),
  };

  #isInDiff(commit: string, comments: Json[]): boolean {
    const files = this.computeDiff();
    const hasLine = ({ path, line, side }: Json): boolean =>
      side === "RIGHT" && files.some((file) => file.path === path && file.lines.has(line));
    return commit === this.headCommit && comments.every(hasLine);
  }

  #addInlineComment({ path, line, body }: Json): StoredComment {
    return this.addComment({ author: this.login, path, line, body });
  }

  #findOwnComment({ url }: ApiRequest): StoredComment {
    const comment = this.comments.find(({ id }) => url.pathname.endsWith(`/${id}`));
    assert.equal(comment?.author, this.login, "cct changed a comment that is not its own");
    assert.equal(Boolean(comment.path), url.pathname.includes("/pulls/"));
    return comment;
  }

  #updateComment(request: ApiRequest): ApiResponse {
    const comment = this.#findOwnComment(request);
    comment.body = request.body.body;
    return { status: 200, body: this.#buildComment(comment) };
  }

  #listComments(request: ApiRequest, isListed: (comment: StoredComment) => boolean): ApiResponse {
    const comments = this.comments.filter(isListed).map((comment) => this.#buildComment(comment));
    return this.paginate(request, comments, 30);
  }

  #buildPullRequest(): Json {
    const example = this.#description.copyExample("pull-request");
    const [{ head, base }] = this.#description.copyExample("pull-request-simple-items");
    const repo = { ...base.repo, full_name: "acme/app", template_repository: undefined };
    return {
      ...example,
      number: PULL_REQUEST_NUMBER,
      title: this.title,
      body: this.description || null,
      user: { ...example.user, login: "author" },
      labels: [],
      requested_teams: [],
      head: { ...head, ref: "work", sha: this.headCommit, repo: { ...repo } },
      base: { ...base, ref: "main", sha: this.baseCommit, repo },
    };
  }

  #buildComment({ id, author, body, path, line, parentId }: StoredComment): Json {
    const example = this.#description.copyExample(path ? "pull-request-review-comment-2" : "issue-comment");
    const user = { ...example.user, login: author, type: author.endsWith("[bot]") ? "Bot" : "User" };
    const position = path ? { path, line, original_line: line, in_reply_to_id: parentId } : {};
    const author_association = AUTHOR_ASSOCIATIONS[author] ?? "NONE";
    return { ...example, ...position, id, node_id: `comment-${id}`, user, body, author_association };
  }

  #executeGraphql({ query, variables }: Json): Json {
    if (query.includes("viewer")) return { data: { viewer: { login: this.login } } };
    const threads = this.comments.filter(({ path, parentId }) => path && !parentId);
    if (query.includes("reviewThreads")) {
      assert.deepEqual(
        [variables.owner, variables.name, variables.number],
        ["acme", "app", PULL_REQUEST_NUMBER],
      );
      const startIndex = Number(variables.cursor ?? 0);
      const nodes = threads.slice(startIndex, startIndex + 100).map(({ id }) => {
        return { id: `thread-${id}`, comments: { nodes: [{ id: `comment-${id}` }] } };
      });
      const pageInfo = {
        hasNextPage: startIndex + 100 < threads.length,
        endCursor: String(startIndex + 100),
      };
      return { data: { repository: { pullRequest: { reviewThreads: { nodes, pageInfo } } } } };
    }
    if (this.permissions.contents !== "write") {
      return {
        data: null,
        errors: [{ type: "FORBIDDEN", message: "Resource not accessible by integration" }],
      };
    }
    const mutation = /\b(un)?resolveReviewThread/.exec(query)!;
    threads.find(({ id }) => `thread-${id}` === variables.id)!.isResolved = !mutation[1];
    return { data: { [mutation[0]]: { thread: { id: variables.id } } } };
  }
}
