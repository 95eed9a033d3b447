// The archive and the shell installer, downloaded from a loopback server into a scratch home.

import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { after, test } from "node:test";
import {
  ARCHIVE_NAME,
  assertInstalledHookBlocks,
  assertReviewFindsBug,
  createContextWithoutCct,
  PLATFORM_NAME,
  serveRelease,
} from "./release.ts";

const release = await serveRelease();
after(() => release[Symbol.dispose]());

const INSTALL_COMMAND = `curl -fsSL ${release.url}/install.sh | sh`;

test("the installed binary runs setup, a review and a hook with no Rust and no Node", async () => {
  using context = await createContextWithoutCct();
  rmSync(`${context.bin}/node`);
  context.env.PATH = `${context.home}/.local/bin:${context.env.PATH}`;
  assert.match(
    await context.runSuccessfully(INSTALL_COMMAND),
    /^Installed cct \d.*\nNext, run: cct setup\n$/,
  );
  await context.runSuccessfully("cct setup --claude-code");
  await assertReviewFindsBug(context);
  await assertInstalledHookBlocks(context);
});

test("installing over a binary that was set up leaves the hooks working", async () => {
  using context = await createContextWithoutCct();
  context.env.PATH = `${context.home}/.local/bin:${context.env.PATH}`;
  await context.runSuccessfully(`${INSTALL_COMMAND} && cct setup --claude-code`);
  await context.runSuccessfully(`${INSTALL_COMMAND} && cct setup --claude-code`);
  await assertInstalledHookBlocks(context);
});

test("a directory that is not on PATH is reported in the next step", async () => {
  using context = await createContextWithoutCct();
  const stdout = await context.runSuccessfully(INSTALL_COMMAND, {
    CCT_INSTALL_DIR: `${context.root}/my tools`,
  });
  assert.match(stdout, /put .*my tools at the start of your PATH/);
  assert.deepEqual(readdirSync(`${context.root}/my tools`), ["cct"]);
});

test("an archive with the wrong checksum installs nothing", async () => {
  using context = await createContextWithoutCct();
  const output = await context.runShell(INSTALL_COMMAND, { CCT_RELEASE_URL: release.corruptedUrl });
  assert.equal(output.code, 1);
  assert.match(output.stderr, /^error: the SHA-256 sum of cct-.* is \w{64}, expected \w{64}/);
  assert.deepEqual(readdirSync(`${context.home}/.local/bin`), []);
});

test("a missing release is reported in the error", async () => {
  using context = await createContextWithoutCct();
  const output = await context.runShell(INSTALL_COMMAND, { CCT_RELEASE_URL: `${release.serverUrl}/missing` });
  assert.equal(output.code, 1);
  assert.match(output.stderr, /error: cannot download .*\/missing\/cct-/);
});

test("another program named cct is neither run nor replaced", async () => {
  using context = await createContextWithoutCct();
  const script = "#!/bin/sh\ntouch executed\necho cct 2.1.0\n";
  context.writeFile(`${context.home}/.local/bin/cct`, script, 0o755);
  const output = await context.runShell(INSTALL_COMMAND);
  assert.equal(output.code, 1);
  assert.match(output.stderr, /is another program/);
  assert.equal(context.readFile(`${context.home}/.local/bin/cct`), script);
  assert.ok(!context.fileExists("executed"));
});

test("an unsupported system is reported in the error", async () => {
  using context = await createContextWithoutCct();
  context.writeFile(`${context.bin}/uname`, "#!/bin/sh\necho Plan9\n", 0o755);
  const output = await context.runShell(INSTALL_COMMAND);
  assert.equal(output.code, 1);
  assert.match(output.stderr, /^error: cct has no binary for Plan9/);
});

test("the archive contains the licence, man pages and completions, and SHA256SUMS covers every file", async () => {
  using context = await createContextWithoutCct();
  const entries = (await context.runSuccessfully(`tar -tzf '${release.directory}/${ARCHIVE_NAME}'`)).split(
    "\n",
  );
  for (const path of ["cct", "LICENSE", "man/cct.1", "completions/cct.zsh"]) {
    assert.ok(entries.includes(`cct-${PLATFORM_NAME}/${path}`), path);
  }
  const report = await context.runSuccessfully(`cd '${release.directory}' && shasum -a 256 -c SHA256SUMS`);
  assert.equal(report.match(/: OK$/gm).length, readdirSync(release.directory).length - 1);
});
