// The real rule generators. Each test follows the hint that cct prints.

import assert from "node:assert/strict";
import { test } from "node:test";
import { TestContext } from "../lib/context.ts";

const INSTRUCTION_GENERATORS = [
  {
    program: "ruler",
    generateCommand: "ruler apply --agents codex --no-gitignore",
    tools: "--codex",
    outputs: ["AGENTS.md"],
  },
  {
    program: "rulesync",
    generateCommand: "rulesync generate --features rules",
    tools: "--codex --claude-code",
    outputs: ["AGENTS.md", "CLAUDE.md"],
  },
];

for (const { program, generateCommand, tools, outputs } of INSTRUCTION_GENERATORS) {
  test(`${program}: the hinted command adds a loader that persists after regeneration`, async () => {
    using context = await TestContext.withRepository();
    context.linkProgram(program);
    await context.runSuccessfully(`${program} init && ${generateCommand}`);
    const installCommand = `cct reviewer install ${tools}`;
    const failedInstall = await context.runShell(installCommand);
    assert.equal(failedInstall.code, 65, failedInstall.stderr);
    assert.ok(!context.fileExists("docs"));
    const hintedCommand = /`(cct reviewer loader .*?)`/.exec(failedInstall.stderr)[1];
    await context.runSuccessfully(`${hintedCommand} && ${generateCommand}`);
    await context.runSuccessfully(`${installCommand} && ${generateCommand}`);
    for (const path of outputs) assert.equal(context.readFile(path).match(/BEGIN CCT-REVIEWER/g).length, 1);
    assert.match(await context.runSuccessfully(installCommand), /Nothing to change/);
  });
}
