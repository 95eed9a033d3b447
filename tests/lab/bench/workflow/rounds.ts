// Rounds, hooks and queries beside git's own work.

import assert from "node:assert/strict";
import type { TestContext } from "../../lib/context.ts";
import { startReviewer } from "../../lib/server.ts";
import {
  createRepository,
  createScriptBaseline,
  formatSourcePath,
  generateSource,
} from "../changeset/repository.ts";
import { compareWithBaseline, printHeading, type Baseline } from "../measure.ts";

const GIT_COMMAND = "git --no-replace-objects -c core.hooksPath=/dev/null -c core.fsmonitor=false";
const HASH_SCRIPT = `cp -p .git/index ../index; export GIT_INDEX_FILE=../index; ${GIT_COMMAND} add -A; TREE=$(${GIT_COMMAND} write-tree)`;
const DIFF_SCRIPT = `${HASH_SCRIPT}; ${GIT_COMMAND} diff-tree -r -p -M --text main $TREE`;
const REFRESH_SCRIPT = `${DIFF_SCRIPT}; unset GIT_INDEX_FILE; cd ../snapshot; ${GIT_COMMAND} read-tree --reset -u $TREE; ${GIT_COMMAND} clean -qffdx`;
const RESET_SCRIPT = "rm -rf .cct .git/cct specs ../home/.cache/cct/replies*";
const STATUS_BASELINE: Baseline = { name: "`git status`", command: "git status" };
const LOOKUP_BASELINE: Baseline = { name: "`git rev-parse`", command: "git rev-parse HEAD" };

type RepositoryScenario = { fileCount: number; changedCount: number; ignoredCount: number };

function appendToChangedFiles(context: TestContext, scenario: RepositoryScenario, addedLines: string): void {
  for (let index = 0; index < scenario.changedCount; index++) {
    const fileIndex = Math.floor((index * scenario.fileCount) / scenario.changedCount);
    context.writeFile(formatSourcePath(fileIndex), generateSource(fileIndex, 48) + addedLines);
  }
}

async function measureRounds(context: TestContext, scenario: RepositoryScenario): Promise<void> {
  const diffBaseline = createScriptBaseline(context, "git: hash, diff", DIFF_SCRIPT);
  appendToChangedFiles(context, scenario, "BUG 1\nBUG 2\nBUG 3\nBUG 4\n");
  const label = `\`review submit\`, ${4 * scenario.changedCount} findings`;
  await compareWithBaseline(context, label, "cct review submit", diffBaseline, RESET_SCRIPT);
  appendToChangedFiles(context, scenario, "checked = True\n");
  await compareWithBaseline(
    context,
    "`review submit`, no findings",
    "cct review submit",
    diffBaseline,
    RESET_SCRIPT,
  );
  await compareWithBaseline(context, "`review`", "cct review --fresh", diffBaseline);
  await compareWithBaseline(context, "`review --dry-run`", "cct review --dry-run", diffBaseline);
  await context.runSuccessfully(
    `git clone -qs . ../snapshot
     cct provider add local --command "echo '{\\"findings\\": [], \\"verdict\\": \\"PASS\\"}'"`,
  );
  await compareWithBaseline(
    context,
    "`review` by a command, warm snapshot",
    "cct review --fresh --provider local",
    createScriptBaseline(context, "git: hash, diff, refresh", REFRESH_SCRIPT),
  );
}

/** A host starts a shell for each hook, so the baseline starts `git status` from a shell too. */
async function measureHooks(context: TestContext): Promise<void> {
  await context.runSuccessfully(`${RESET_SCRIPT}; cct setup --claude-code; cct enable`);
  const { hooks } = JSON.parse(context.readFile(`${context.home}/.claude/settings.json`));
  const input = { session_id: "session", cwd: context.project, prompt: "Add a test." };
  context.writeFile("../input.json", JSON.stringify(input));
  const baseline = createScriptBaseline(
    context,
    "`git status`",
    "exec <../input.json\ngit status || echo failed\n",
  );
  for (const event of ["SessionStart", "UserPromptSubmit", "Stop"]) {
    context.writeFile("../hook.sh", `exec <../input.json\n${hooks[event][0].hooks[0].command}\n`);
    assert.doesNotMatch(await context.runSuccessfully("sh ../hook.sh"), /failed/);
    await compareWithBaseline(context, `the installed \`${event}\` hook`, "sh ../hook.sh", baseline);
  }
  context.env.CLAUDE_CODE_SESSION_ID = "session";
  await context.runSuccessfully("cct review submit");
  assert.match(await context.runSuccessfully("sh ../hook.sh"), /PASS/);
  await compareWithBaseline(context, "the installed `Stop` hook after a PASS", "sh ../hook.sh", baseline);
}

async function measureQueries(context: TestContext): Promise<void> {
  await compareWithBaseline(context, "`review status`", "cct review status", STATUS_BASELINE);
  await compareWithBaseline(
    context,
    "`review show --html`",
    "cct review show --html ../report.html",
    STATUS_BASELINE,
  );
  await compareWithBaseline(context, "`review log`", "cct review log", LOOKUP_BASELINE);
  await context.runSuccessfully("cp -R .git/cct ../passed");
  const restoreScript = "rm -r .git/cct; cp -R ../passed .git/cct";
  await compareWithBaseline(
    context,
    "`phase complete`",
    "cct phase complete",
    STATUS_BASELINE,
    restoreScript,
  );
}

async function measureScenario(scenario: RepositoryScenario): Promise<void> {
  using reviewer = await startReviewer();
  using context = await createRepository(scenario.fileCount, reviewer.url);
  context.writeFile(".git/info/exclude", "build\n");
  for (let index = 0; index < scenario.ignoredCount; index++) {
    context.writeFile(`build/${formatSourcePath(index)}`, "generated\n");
  }
  await context.runSuccessfully("cct provider use mock");
  const [fileCount, ignoredCount] = [scenario.fileCount, scenario.ignoredCount].map((count) =>
    count.toLocaleString("en"),
  );
  printHeading(
    `${scenario.changedCount} changed of ${fileCount} files, ${ignoredCount} more ignored; an instant reviewer`,
  );
  await measureRounds(context, scenario);
  await measureHooks(context);
  await measureQueries(context);
}

export async function run(): Promise<void> {
  await measureScenario({ fileCount: 200, changedCount: 5, ignoredCount: 0 });
  await measureScenario({ fileCount: 20_000, changedCount: 50, ignoredCount: 50_000 });
}
