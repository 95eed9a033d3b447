// The hooks with review off, and the launcher.

import assert from "node:assert/strict";
import { TestContext } from "../../lib/context.ts";
import { compareWithBaseline, printHeading, type Baseline } from "../measure.ts";

/** A host starts a shell for each hook, so the baseline is a shell that starts one small program. */
const SHELL_BASELINE: Baseline = { name: "a shell that starts `cat`", command: "sh ../cat.sh" };
const PROCESS_BASELINE: Baseline = { name: "`cat`", command: "cat" };

export async function run(): Promise<void> {
  using context = await TestContext.withRepository();
  await context.runSuccessfully("cct setup --claude-code");
  const { hooks } = JSON.parse(context.readFile(`${context.home}/.claude/settings.json`));
  const input = { session_id: "session", cwd: context.project, prompt: "Add a test." };
  context.writeFile("../input.json", JSON.stringify(input));
  context.writeFile("../cat.sh", "exec <../input.json\ncat || echo failed\n");

  printHeading("Hooks with review off, and the launcher");
  for (const event of ["SessionStart", "UserPromptSubmit", "Stop"]) {
    context.writeFile("../hook.sh", `exec <../input.json\n${hooks[event][0].hooks[0].command}\n`);
    assert.equal(await context.runSuccessfully("sh ../hook.sh"), "");
    await compareWithBaseline(context, `the installed \`${event}\` hook`, "sh ../hook.sh", SHELL_BASELINE);
  }
  await context.runSuccessfully("ln -s /bin/cat ../bin/claude && cct provider add peer --command true --use");
  await compareWithBaseline(
    context,
    "`launch`, with `cat` as the host",
    "cct launch claude",
    PROCESS_BASELINE,
  );
  await compareWithBaseline(
    context,
    "`launch --peer-review`",
    "cct launch claude --peer-review",
    PROCESS_BASELINE,
  );
}
