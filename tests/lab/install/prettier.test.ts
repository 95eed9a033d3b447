// The real prettier, over every file that cct installs.

import assert from "node:assert/strict";
import { test } from "node:test";
import { TestContext } from "../lib/context.ts";
import { ALL_TOOL_FLAGS, writeReleasedProject } from "./fixtures.ts";

const ALL_HOST_FLAGS = "--claude-code --codex --gemini --copilot --qwen --pi --opencode";
const CUSTOM_PRETTIER_OPTIONS =
  "--prose-wrap always --print-width 60 --use-tabs --single-quote --no-semi --end-of-line crlf";

function createContext(): TestContext {
  const context = new TestContext();
  context.linkProgram("prettier");
  return context;
}

test("the reviewer's files pass, in new and in existing instruction files", async () => {
  using context = createContext();
  context.writeFile("GEMINI.md", "# Instructions\n\n- Use tabs.\n");
  // This file is near Copilot's read limit, so the loader goes below its front matter.
  const longText = "A paragraph of instructions.\n\n".repeat(120).trimEnd();
  context.writeFile(".github/copilot-instructions.md", `---\ntitle: Instructions\n---\n\n${longText}\n`);
  await context.runSuccessfully(`cct reviewer install ${ALL_TOOL_FLAGS} && prettier --check .`);
});

test("every template passes", async () => {
  using context = createContext();
  await context.runSuccessfully(`cct init --list | while read -r name _; do cct init "$name" "$name"; done`);
  assert.ok(context.fileExists("ml-rag/AGENTS.md"));
  await context.runSuccessfully("prettier --check .");
});

test("the managed files of all hosts pass", async () => {
  using context = createContext();
  await context.runSuccessfully(`cct setup ${ALL_HOST_FLAGS}`);
  const paths = await context.runSuccessfully("cd && grep -rl 'managed by cct' --exclude-dir=share .");
  assert.match(paths, /\.md\n/);
  assert.match(paths, /\.js\n/);
  await context.runSuccessfully(`cd && prettier --check --ignore-unknown ${paths.replaceAll("\n", " ")}`);
});

test("reformatting a project's files is not an edit", async () => {
  using context = createContext();
  await context.runSuccessfully(
    `cct reviewer install ${ALL_TOOL_FLAGS} && prettier --write ${CUSTOM_PRETTIER_OPTIONS} .`,
  );
  assert.match(context.readFile("docs/CODE_REVIEW.md"), /\r\n/);
  assert.match(await context.runSuccessfully(`cct reviewer install ${ALL_TOOL_FLAGS}`), /Nothing to change/);
  assert.equal(
    await context.runSuccessfully(`cct reviewer uninstall ${ALL_TOOL_FLAGS} >/dev/null && ls -A`),
    "",
  );
});

test("reformatting a home's files is not an edit", async () => {
  using context = createContext();
  await context.runSuccessfully(
    `cct setup ${ALL_HOST_FLAGS} && cd && prettier --write ${CUSTOM_PRETTIER_OPTIONS} .`,
  );
  assert.match(await context.runSuccessfully("cct setup"), /Nothing to change/);
  assert.equal(
    await context.runSuccessfully("cct uninstall >/dev/null && cd && find . -type f"),
    "./.gitconfig\n",
  );
});

test("reformatted files of cct 0.1.0 are upgraded without copies, and then pass", async () => {
  using context = createContext();
  writeReleasedProject(context);
  await context.runSuccessfully("prettier --write .");
  assert.doesNotMatch(await context.runSuccessfully(`cct reviewer install ${ALL_TOOL_FLAGS}`), /cct-edited/);
  await context.runSuccessfully(`prettier --check . && cct reviewer uninstall ${ALL_TOOL_FLAGS}`);
  assert.equal(
    await context.runSuccessfully("ls -A && cat AGENTS.md"),
    "AGENTS.md\n# Instructions\n\nUse tabs.\n",
  );
});
