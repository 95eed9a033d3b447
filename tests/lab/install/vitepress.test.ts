// A real VitePress build of a site that contains the installed files.

import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { test } from "node:test";
import { LAB_DIRECTORY, TestContext } from "../lib/context.ts";
import { ALL_TOOL_FLAGS, writeReleasedProject } from "./fixtures.ts";

function createContext(): TestContext {
  const context = new TestContext();
  context.linkProgram("vitepress");
  symlinkSync(`${LAB_DIRECTORY}/node_modules`, `${context.root}/node_modules`);
  return context;
}

test("a site that cct 0.1.0 broke builds after `reviewer install`", async () => {
  using context = createContext();
  context.writeFile("docs/index.md", "# Home\n");
  writeReleasedProject(context);
  const failedBuild = await context.runShell("vitepress build docs");
  assert.notEqual(failedBuild.code, 0);
  assert.match(failedBuild.stdout + failedBuild.stderr, /CODE_REVIEW_PROJECT\.md/);
  await context.runSuccessfully(`cct reviewer install ${ALL_TOOL_FLAGS} && vitepress build docs`);
  assert.match(context.readFile("docs/.vitepress/dist/CODE_REVIEW.html"), /INCONCLUSIVE/);
});

test("a site at the root builds with every loader and every template", async () => {
  using context = createContext();
  context.writeFile("index.md", "# Home\n");
  await context.runSuccessfully(`cct init --list | while read -r name _; do cct init "$name" "$name"; done`);
  await context.runSuccessfully(`cct reviewer install ${ALL_TOOL_FLAGS} && vitepress build .`);
  assert.match(context.readFile(".vitepress/dist/ml-rag/docs/CODE_REVIEW_PROJECT.html"), /Common faults/);
});
