// The npm package, installed by the real npm from a loopback registry into a scratch home.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { RELEASE_CONFIGURATION } from "../../../packaging/release.ts";
import { CCT_BINARY_PATH } from "../lib/context.ts";
import { startReviewer } from "../lib/server.ts";
import {
  assertInstalledHookBlocks,
  assertReviewFindsBug,
  createContextWithoutCct,
  serveRelease,
} from "./release.ts";

const release = await serveRelease();
after(() => release[Symbol.dispose]());

async function createNpmContext() {
  const context = await createContextWithoutCct();
  context.linkProgram("npm");
  const settings = [`registry=${release.serverUrl}`, "prefix=~/npm", "audit=false", "update-notifier=false"];
  context.writeFile(`${context.home}/.npmrc`, settings.join("\n"));
  context.env.PATH = `${context.home}/npm/bin:${context.env.PATH}`;
  return context;
}

test("a global install puts the native binary on PATH, which runs setup, a review and a hook", async () => {
  using context = await createNpmContext();
  await context.runSuccessfully(
    `npm install --global ${RELEASE_CONFIGURATION.npmPackage} && cct setup --claude-code`,
  );
  assert.ok(readFileSync(`${context.home}/npm/bin/cct`).equals(readFileSync(CCT_BINARY_PATH)));
  await assertReviewFindsBug(context);
  await assertInstalledHookBlocks(context);
});

test("without install scripts the launcher propagates the exit code, and hooks still need no Node", async () => {
  using context = await createNpmContext();
  await context.runSuccessfully(`npm install --global --ignore-scripts ${RELEASE_CONFIGURATION.npmPackage}`);
  assert.match(context.readFile(`${context.home}/npm/bin/cct`), /^#!\/usr\/bin\/env node/);
  assert.equal((await context.runShell("cct no-such-command")).code, 64);
  await context.runSuccessfully("cct setup --claude-code");
  await assertInstalledHookBlocks(context);
});

test("doctor accepts the launcher on PATH as cct", async () => {
  using context = await createNpmContext();
  using mockReviewer = await startReviewer();
  context.env.PATH += `:${context.home}/.local/bin`;
  await context.runSuccessfully(`npm install --global --ignore-scripts ${RELEASE_CONFIGURATION.npmPackage}`);
  await context.runSuccessfully(`cct setup --claude-code && ${mockReviewer.formatAddCommand("mock")}`);
  assert.doesNotMatch(await context.runSuccessfully("cct doctor"), /npm\/bin|node_modules/);
});

test("the hooks keep working after the npm package is removed", async () => {
  using context = await createNpmContext();
  await context.runSuccessfully(
    `npm install --global ${RELEASE_CONFIGURATION.npmPackage} && cct setup --claude-code`,
  );
  await context.runSuccessfully(`npm uninstall --global ${RELEASE_CONFIGURATION.npmPackage}`);
  context.env.PATH += `:${context.home}/.local/share/cct/bin`;
  await assertInstalledHookBlocks(context);
});

test("an install without optional dependencies reports the missing package", async () => {
  using context = await createNpmContext();
  context.writeFile("package.json", "{}");
  await context.runSuccessfully(
    `npm install --omit=optional --ignore-scripts ${RELEASE_CONFIGURATION.npmPackage}`,
  );
  const output = await context.runShell("node_modules/.bin/cct --version");
  assert.equal(output.code, 1);
  assert.match(output.stderr, /^error: the package cct-review-.* is not installed\nhint: .*--omit=optional/);
});
