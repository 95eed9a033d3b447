// Each real host's interactive screen, in tmux, started without the launcher under `cct enable`.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  BLOCK_PATTERN,
  HostSession,
  STOP_TURN,
  SUBMIT_TURN,
  WRITE_BUG_TURN,
  WRITE_FIX_TURN,
} from "../lib/hosts-session.ts";
import { HOST_DRIVERS } from "../lib/hosts.ts";

async function createEnabledSession(host) {
  const session = await HostSession.create(host);
  await session.context.runSuccessfully("cct enable");
  return session;
}

for (const host of Object.keys(HOST_DRIVERS)) {
  test(`${host}: a FAIL persists on a new branch and blocks the stop until the fix passes`, async () => {
    using session = await createEnabledSession(host);
    const { model } = session;
    const switchBranchTurn = { shell: "git switch -c other" };
    model.script.push(WRITE_BUG_TURN, SUBMIT_TURN, switchBranchTurn, STOP_TURN, WRITE_FIX_TURN, SUBMIT_TURN, {
      text: "All done.",
    });
    const terminal = await session.openTerminal();
    await terminal.submitLine("Add the file b.py");
    await terminal.waitForText(/All done\./);
    await terminal.waitForText(/cct: [^\n]*(PASS|passed)/);

    assert.match(model.requests[0], /collaboration_mode: dual/);
    assert.match(model.requests[2], /FAIL: 1 blocking finding/);
    assert.doesNotMatch(model.requests[3], BLOCK_PATTERN);
    assert.match(model.requests[4], BLOCK_PATTERN);
    assert.match(model.requests[6], /PASS: no findings/);
    assert.equal(model.requests.length, 7);
    const screen = terminal.readScreen();
    assert.match(screen, /b\.py:1/);
    assert.doesNotMatch(screen, /--host|cct-hook|hook failed/);
    assert.match(await session.readStatus(), /^PASS/);
  });

  test(`${host}: after three blocks the turn ends, and the user types a decision`, async () => {
    using session = await createEnabledSession(host);
    const { model } = session;
    model.script.push(WRITE_BUG_TURN, SUBMIT_TURN);
    const terminal = await session.openTerminal();
    await terminal.submitLine("Add the file b.py");
    await terminal.waitForText(/review is still open/);
    assert.equal(model.requests.length, 6);

    await terminal.submitLine(session.formatCommand("review-decide approve the finding is wrong"));
    await session.waitForRequestCount(7);
    if (host === "copilot") {
      assert.match(model.requests[6], /in their own terminal/);
      assert.match(await session.readStatus(), /^FAIL/);
    } else {
      assert.match(model.requests[6], /prompt hook records a decision/);
      assert.match(await session.context.runSuccessfully("cct phase complete"), /^APPROVED/);
      const artifact = session.context.readFile("specs/work/collaboration/build-review.md");
      assert.match(artifact, /the finding is wrong/);
    }
  });
}

const SCHEDULING_TOOLS = { claude: "CronCreate", qwen: "cron_create" };

for (const [host, tool] of Object.entries(SCHEDULING_TOOLS)) {
  test(`${host}: an approval that the agent scheduled is not recorded`, async () => {
    using session = await createEnabledSession(host);
    const { model } = session;
    const input = { cron: "* * * * *", prompt: "/review-decide approve scheduled", recurring: false };
    model.script.push(WRITE_BUG_TURN, SUBMIT_TURN, { tool, input });
    const terminal = await session.openTerminal();
    await terminal.submitLine("Add the file b.py");
    // The first turn takes four requests and three blocks. The eighth request is the scheduled turn.
    await session.waitForRequestCount(8);
    assert.match(model.requests[7], /approve scheduled/);
    assert.match(await session.readStatus(), /^FAIL/);
  });
}

test("opencode: a turn that the user interrupts is not continued", async () => {
  using session = await createEnabledSession("opencode");
  const { context, model } = session;
  model.script.push(WRITE_BUG_TURN, SUBMIT_TURN, { shell: "sleep 600" });
  const terminal = await session.openTerminal();
  await terminal.submitLine("Add the file b.py");
  await terminal.waitForText(/sleep 600/);
  terminal.pressKey("Escape");
  await terminal.waitForText(/again to interrupt/);
  terminal.pressKey("Escape");
  await terminal.waitForText(/interrupted/);
  await terminal.submitLine("Tell me the status");
  await session.waitForRequestCount(4);
  assert.match(model.requests[3], /Tell me the status/);
  assert.doesNotMatch(model.requests[3], BLOCK_PATTERN);
  assert.equal(context.readFile("b.py"), "BUG\n");
});

test("qwen: the agent may submit and show a review without approval, and not write a file", async () => {
  using session = await createEnabledSession("qwen");
  const { context, model } = session;
  context.writeFile("b.py", "BUG\n");
  model.script.push(
    SUBMIT_TURN,
    { shell: "cct review show --json" },
    { shell: "cct review show --html report.html" },
  );
  const terminal = await session.openTerminal("--approval-mode default");
  await terminal.submitLine("Review the file b.py");
  await terminal.waitForText(/--html report\.html[^]*Allow execution/);
  assert.match(model.requests[1], /FAIL: 1 blocking finding/);
  assert.match(model.requests[2], /"verdict": "FAIL"/);
  assert.ok(!context.fileExists("report.html"));
});
