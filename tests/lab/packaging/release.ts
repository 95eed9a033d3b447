// Packs a release from the binary under test, and serves it on loopback as GitHub and npm would.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, mkdtempDisposableSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { CRATE_VERSION } from "../../../packaging/release.ts";
import { CCT_BINARY_PATH, REPOSITORY_ROOT, TestContext } from "../lib/context.ts";
import { startHttpServer, startReviewer } from "../lib/server.ts";

const runProgram = promisify(execFile);

export const PLATFORM_NAME: string = `${process.platform}-${process.arch}`;
export const ARCHIVE_NAME: string = `cct-${PLATFORM_NAME}.tar.gz`;
const RELEASE_PATH: string = `/owner/cct/releases/download/v${CRATE_VERSION}`;
/** The release's files are served here too, with one byte of the archive changed. */
const CORRUPTED_PATH_PREFIX = "/corrupted";

export type Release = Disposable & {
  directory: string;
  /** Stands for `https://github.com` and for the npm registry. */
  serverUrl: string;
  url: string;
  corruptedUrl: string;
};

export async function serveRelease(): Promise<Release> {
  const directory = mkdtempDisposableSync(join(tmpdir(), "cct-release-"));
  const server = await startHttpServer(async (_body, request, response) => {
    const content = await readResource(directory.path, `http://${request.headers.host}`, request.url ?? "");
    response.writeHead(content === undefined ? 404 : 200).end(content);
  });
  const url = server.url + RELEASE_PATH;
  await runProgram(process.execPath, [
    `${REPOSITORY_ROOT}/packaging/pack-platform.ts`,
    CCT_BINARY_PATH,
    directory.path,
  ]);
  await runProgram(process.execPath, [`${REPOSITORY_ROOT}/packaging/pack-release.ts`, url, directory.path]);
  return {
    directory: directory.path,
    serverUrl: server.url,
    url,
    corruptedUrl: server.url + CORRUPTED_PATH_PREFIX,
    [Symbol.dispose]: () => {
      server[Symbol.dispose]();
      directory.remove();
    },
  };
}

async function readResource(directory: string, serverUrl: string, path: string): Promise<Buffer | undefined> {
  const name = basename(path);
  if (path === `/${name}`) return buildPackument(directory, serverUrl, name);
  const isCorrupted = path === `${CORRUPTED_PATH_PREFIX}/${name}`;
  if (!isCorrupted && path !== `${RELEASE_PATH}/${name}`) return undefined;
  if (!existsSync(join(directory, name))) return undefined;
  const content = readFileSync(join(directory, name));
  if (isCorrupted && name === ARCHIVE_NAME) content[content.length >> 1] ^= 1;
  return content;
}

/** Builds the registry's document for a package from its tarball. */
async function buildPackument(
  directory: string,
  serverUrl: string,
  name: string,
): Promise<Buffer | undefined> {
  const tarballName = `${name}-${CRATE_VERSION}.tgz`;
  const tarballPath = join(directory, tarballName);
  if (!existsSync(tarballPath)) return undefined;
  const manifest = JSON.parse(
    (await runProgram("tar", ["-xzOf", tarballPath, "package/package.json"])).stdout,
  );
  const dist = {
    tarball: `${serverUrl}${RELEASE_PATH}/${tarballName}`,
    integrity: `sha512-${hash("sha512", readFileSync(tarballPath), "base64")}`,
  };
  const versions = { [CRATE_VERSION]: { ...manifest, dist } };
  return Buffer.from(JSON.stringify({ name, "dist-tags": { latest: CRATE_VERSION }, versions }));
}

/** A scratch repository with neither cct nor a Rust toolchain on its `PATH`. */
export async function createContextWithoutCct(): Promise<TestContext> {
  const context = await TestContext.withRepository();
  rmSync(join(context.bin, "cct"));
  assert.equal((await context.runShell("command -v cct || command -v cargo || command -v rustc")).stdout, "");
  return context;
}

export async function assertReviewFindsBug(context: TestContext): Promise<void> {
  using mockReviewer = await startReviewer();
  context.writeFile("b.py", "BUG\n");
  await context.runSuccessfully(mockReviewer.formatAddCommand("mock"));
  assert.match((await context.runShell("cct review")).stdout, /^FAIL: 1 blocking finding/);
}

/** Runs the hooks that setup installed for Claude Code, with no Node on `PATH`, around a failing round. */
export async function assertInstalledHookBlocks(context: TestContext): Promise<void> {
  const { hooks } = JSON.parse(context.readFile(`${context.home}/.claude/settings.json`));
  const sessionEnv = { CCT_PEER_REVIEW_ENABLED: "true", CLAUDE_CODE_SESSION_ID: "session" };
  const runHook = (event: string): Promise<string> =>
    context.runSuccessfully('printf %s "$HOOK_INPUT" | PATH="$PWD/../git-only" /bin/sh -c "$HOOK_COMMAND"', {
      ...sessionEnv,
      HOOK_COMMAND: hooks[event][0].hooks[0].command,
      HOOK_INPUT: JSON.stringify({ session_id: "session", cwd: context.project, hook_event_name: event }),
    });
  await context.runSuccessfully('mkdir ../git-only && ln -s "$(command -v git)" ../git-only');
  using mockReviewer = await startReviewer();
  await context.runSuccessfully(mockReviewer.formatAddCommand("hook-mock"));
  await runHook("SessionStart");
  context.writeFile("c.py", "BUG\n");
  assert.equal((await context.runShell("cct review submit", sessionEnv)).code, 1);
  assert.equal(JSON.parse(await runHook("Stop")).decision, "block");
}
