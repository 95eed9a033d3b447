// What the mock GitHub and the mock GitLab share: one pull request, its comments, and injected faults.

import { execFileSync } from "node:child_process";
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import type { TestContext } from "../../lib/context.ts";
import { startHttpServer, type ServerHandle } from "../../lib/server.ts";
import type { Json } from "./openapi.ts";

export const FORGE_TOKEN = "mock-forge-token";
export const PULL_REQUEST_NUMBER = 7;

export type ApiRequest = { method: string; url: URL; headers: IncomingHttpHeaders; body: Json };
export type ApiResponse = { status: number; headers?: Record<string, string>; body?: Json };

export type StoredComment = {
  id: number;
  author: string;
  body: string;
  /** Set on an inline comment and on the replies to it. */
  path?: string;
  line?: number;
  parentId?: number;
  isResolved?: boolean;
};

/** Applies to the next request that matches `pattern`, which is tested on `METHOD /path`. */
export type InjectedFault = {
  pattern: RegExp;
  /** Without a response the connection stays open, so the client times out. */
  response?: ApiResponse;
  /** Whether the request takes effect nevertheless. */
  isSaved?: boolean;
};

/** `lines` maps each new line number in a hunk to its old number, or to `null` for an added line. */
export type DiffFile = { path: string; oldPath: string; patch: string; lines: Map<number, number | null> };

export abstract class MockForge implements Disposable {
  /** The account that `FORGE_TOKEN` belongs to. */
  abstract login: string;
  title = "Add the mean";
  description = "Empty lists are rare.";
  readonly comments: StoredComment[] = [];
  readonly requests: ApiRequest[] = [];
  readonly faults: InjectedFault[] = [];
  /** Failed assertions about a request or a response. Disposal throws the first. */
  readonly violations: unknown[] = [];
  protected readonly context: TestContext;
  #server?: ServerHandle;
  #lastCommentId = 1000;

  constructor(context: TestContext) {
    this.context = context;
  }

  /** The variables of a developer's shell that name this server and its token. */
  abstract buildLocalEnv(): Record<string, string>;
  /** The variables of a CI job for the pull request. */
  abstract buildCiEnv(options?: { isFork?: boolean }): Record<string, string>;
  abstract buildRateLimitResponse(): ApiResponse;
  abstract buildRejection(): ApiResponse;
  protected abstract handleRequest(request: ApiRequest): ApiResponse;

  async start(): Promise<this> {
    this.#server = await startHttpServer((body, request, response) => this.#serve(body, request, response));
    return this;
  }

  get url(): string {
    return this.#server!.url;
  }

  get remoteUrl(): string {
    return `${this.url}/acme/app.git`;
  }

  get headCommit(): string {
    return this.runGit("rev-parse", "work").trim();
  }

  get baseCommit(): string {
    return this.runGit("rev-parse", "main").trim();
  }

  get mergeBase(): string {
    return this.runGit("merge-base", "main", "work").trim();
  }

  /** The first comments of the threads that the token's account started. */
  get ownThreads(): StoredComment[] {
    return this.comments.filter(({ author, path, parentId }) => author === this.login && path && !parentId);
  }

  get summaries(): StoredComment[] {
    return this.comments.filter(({ author, path }) => author === this.login && !path);
  }

  get writeCount(): number {
    return this.requests.filter(({ method, url }) => method !== "GET" && !url.pathname.endsWith("graphql"))
      .length;
  }

  addComment(comment: Omit<StoredComment, "id">): StoredComment {
    const storedComment = { ...comment, id: ++this.#lastCommentId };
    this.comments.push(storedComment);
    return storedComment;
  }

  addReply(thread: StoredComment, author: string, body: string): StoredComment {
    return this.addComment({ author, body, path: thread.path, line: thread.line, parentId: thread.id });
  }

  protected removeComment(comment: StoredComment): ApiResponse {
    this.comments.splice(this.comments.indexOf(comment), 1);
    return { status: 204 };
  }

  /** Runs git in the server's bare repository. */
  protected runGit(...args: string[]): string {
    const options = { cwd: `${this.context.root}/server.git`, env: this.context.env };
    return execFileSync("git", args, { ...options, encoding: "utf8" });
  }

  protected computeDiff(): DiffFile[] {
    const output = this.runGit("-c", "core.quotePath=false", "diff", "-M", "main...work");
    const sections = output.split(/^diff --git .*\n/m).filter((section) => /^@@ /m.test(section));
    return sections.map((section) => {
      const oldPath = /^--- a\/(.*?)\t?$/m.exec(section)?.[1];
      const path = /^\+\+\+ b\/(.*?)\t?$/m.exec(section)?.[1] ?? oldPath!;
      const patch = section.slice(section.search(/^@@ /m));
      return { path, oldPath: oldPath ?? path, patch, lines: mapNewLines(patch) };
    });
  }

  /** One page of `items`, with a `Link` header if there is another. */
  protected paginate(request: ApiRequest, items: Json[], defaultPageSize: number): ApiResponse {
    const pageSize = Math.min(Number(request.url.searchParams.get("per_page") ?? defaultPageSize), 100);
    const page = Number(request.url.searchParams.get("page") ?? 1);
    const nextUrl = new URL(request.url);
    nextUrl.searchParams.set("page", String(page + 1));
    const headers: Record<string, string> = {};
    if (page * pageSize < items.length)
      headers.link = `<${request.url}>; rel="first", <${nextUrl}>; rel="next"`;
    return { status: 200, headers, body: items.slice((page - 1) * pageSize, page * pageSize) };
  }

  #serve(bodyText: string, incoming: IncomingMessage, outgoing: ServerResponse): void {
    const url = new URL(incoming.url!, this.url);
    const body = bodyText ? JSON.parse(bodyText) : undefined;
    const request = { method: incoming.method!, url, headers: incoming.headers, body };
    this.requests.push(request);
    const faultIndex = this.faults.findIndex(({ pattern }) =>
      pattern.test(`${request.method} ${url.pathname}`),
    );
    const fault = faultIndex < 0 ? undefined : this.faults.splice(faultIndex, 1)[0];
    let response: ApiResponse | undefined;
    try {
      if (!fault || fault.isSaved) response = this.handleRequest(request);
    } catch (error) {
      this.violations.push(error);
      response = { status: 418, body: { message: String(error) } };
    }
    if (fault) response = fault.response;
    if (!response) return;
    outgoing.writeHead(response.status, { "content-type": "application/json", ...response.headers });
    outgoing.end(response.body === undefined ? undefined : JSON.stringify(response.body));
  }

  [Symbol.dispose](): void {
    this.#server?.[Symbol.dispose]();
    if (this.violations.length > 0) throw this.violations[0];
  }
}

function mapNewLines(patch: string): Map<number, number | null> {
  const lines = new Map<number, number | null>();
  let oldLine = 0;
  let newLine = 0;
  for (const row of patch.split("\n")) {
    const header = /^@@ -(\d+)\S* \+(\d+)/.exec(row);
    if (header) [oldLine, newLine] = [Number(header[1]), Number(header[2])];
    else if (row.startsWith("+")) lines.set(newLine++, null);
    else if (row.startsWith(" ")) lines.set(newLine++, oldLine++);
    else if (row.startsWith("-")) oldLine++;
  }
  return lines;
}
