// The gate under subagents, sandboxes and conflicting settings, with the real hosts.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import {
  BLOCK_PATTERN,
  HostSession,
  isAuxiliaryRequest,
  STOP_TURN,
  SUBMIT_TURN,
  WRITE_BUG_TURN,
  WRITE_FIX_TURN,
} from "../lib/hosts-session.ts";
import { HOST_DRIVERS, writeHomeJson } from "../lib/hosts.ts";
import { Terminal } from "../lib/tmux.ts";

const SUBAGENT_TASK = "SUBAGENT-TASK: submit the work";

function updateClaudeSettings(context, update) {
  const settings = JSON.parse(context.readFile(`${context.home}/.claude/settings.json`));
  update(settings);
  writeHomeJson(context, ".claude/settings.json", settings);
}

/** Gives the turns `script` to the subagent, whose requests lack the user's prompt. */
function scriptSubagent(model, userPrompt, script) {
  model.intercept = (requestText, body) => {
    if (isAuxiliaryRequest(requestText, body)) return { text: "Title" };
    return requestText.includes(userPrompt) ? undefined : (script.shift() ?? STOP_TURN);
  };
}

test("codex: a subagent's FAIL blocks the root session", async () => {
  using session = await HostSession.create("codex");
  const { model } = session;
  scriptSubagent(model, "Delegate b.py", [WRITE_BUG_TURN, SUBMIT_TURN]);
  const namespace = "collaboration";
  model.script.push(
    {
      namespace,
      tool: "spawn_agent",
      input: { task_name: "sub", message: SUBAGENT_TASK, fork_turns: "none" },
    },
    { namespace, tool: "wait_agent", input: { timeout_ms: 300_000 } },
    STOP_TURN,
  );
  await session.runHeadless("cct launch codex --peer-review -s danger-full-access", "Delegate b.py");
  assert.match(await session.readStatus(), /^FAIL/);
  assert.match(model.requests[3], BLOCK_PATTERN);
});

test("opencode: a subagent's FAIL continues the root session, and its prompt records no decision", async () => {
  using session = await HostSession.create("opencode");
  const { context, model } = session;
  await context.runSuccessfully("cct enable");
  scriptSubagent(model, "Delegate b.py", [WRITE_BUG_TURN, SUBMIT_TURN]);
  const buildTask = (prompt) => ({
    tool: "task",
    input: { description: "Work", subagent_type: "general", prompt },
  });
  model.script.push(buildTask(SUBAGENT_TASK), buildTask("/review-decide approve"), STOP_TURN);
  const terminal = await session.openTerminal();
  await terminal.submitLine("Delegate b.py");
  await session.waitForRequestCount(4);
  assert.match(model.requests[3], BLOCK_PATTERN);
  assert.match(await session.readStatus(), /^FAIL/);
});

test("claude: submit works under Claude's sandbox", async () => {
  using session = await HostSession.create("claude");
  const { context, model } = session;
  updateClaudeSettings(context, (settings) => {
    Object.assign(settings.sandbox, {
      enabled: true,
      failIfUnavailable: true,
      enableWeakerNestedSandbox: true,
    });
  });
  const escapePath = `${context.home}/outside-sandbox`;
  const writeBugTurn = { shell: `touch ${escapePath}; echo BUG > b.py` };
  model.script.push(writeBugTurn, SUBMIT_TURN, STOP_TURN, WRITE_FIX_TURN, SUBMIT_TURN, {
    shell: "cct phase complete",
  });
  await session.runHeadless(
    `cct launch claude --peer-review ${HOST_DRIVERS.claude.unrestrictedArguments}`,
    "Add b.py",
  );
  assert.ok(!context.fileExists(escapePath), "the sandbox is not active");
  assert.match(model.requests[2], /FAIL: 1 blocking finding/);
  assert.match(model.requests[3], BLOCK_PATTERN);
  assert.match(model.requests[5], /PASS: no findings/);
  assert.match(model.requests[6], /PASS: [^\n]*complete/);
});

test("claude: `--peer-review-off` overrides the variable in settings.json", async () => {
  using session = await HostSession.create("claude");
  updateClaudeSettings(session.context, (settings) => {
    settings.env = { CCT_PEER_REVIEW_ENABLED: "true" };
  });
  await session.runHeadless("cct launch claude --peer-review-off", "Hello");
  await session.runHeadless("cct launch claude", "Hello");
  assert.doesNotMatch(session.model.requests[0], /dual session/);
  assert.match(session.model.requests[1], /dual session/);
});

test("claude: with another `cct` first on PATH, the hooks and the agent run the owned binary", async () => {
  using session = await HostSession.create("claude");
  const { context, model } = session;
  await context.runSuccessfully("cct enable");
  context.writeFile("../other/cct", "#!/bin/sh\necho 'unknown command' >&2\nexit 2\n", 0o755);
  context.env.PATH = `${context.root}/other:${context.env.PATH}`;
  model.script.push(WRITE_BUG_TURN, SUBMIT_TURN, STOP_TURN, WRITE_FIX_TURN, SUBMIT_TURN);
  await session.runHeadless(`claude ${HOST_DRIVERS.claude.unrestrictedArguments}`, "Add b.py");
  assert.match(model.requests[3], BLOCK_PATTERN);
  assert.match(model.requests[5], /PASS: no findings/);
  assert.equal(model.requests.length, 6);
});

for (const host of Object.keys(HOST_DRIVERS)) {
  test(`${host}: a missing binary does not block or break the session`, async () => {
    using session = await HostSession.create(host);
    rmSync(`${session.context.home}/.local/share/cct/bin/cct`);
    await session.runHeadless(`CCT_PEER_REVIEW_ENABLED=true ${host}`, "Hello");
    assert.equal(session.model.requests.length, 1);
  });
}

test("codex: doctor reports a hook that has changed since it was trusted", async () => {
  using session = await HostSession.create("codex");
  const { context } = session;
  assert.doesNotMatch((await context.runShell("cct doctor")).stdout, /untrusted/);
  await context.runSuccessfully(
    `sed -i 's/trusted_hash = "sha256:./trusted_hash = "sha256:x/' ~/.codex/config.toml`,
  );
  assert.match((await context.runShell("cct doctor")).stdout, /untrusted/);
});

test("gemini: no hook runs in a distrusted project, and doctor reports that", async () => {
  using session = await HostSession.create("gemini");
  const { context, model } = session;
  await context.runSuccessfully("cct enable");
  delete context.env.GEMINI_CLI_TRUST_WORKSPACE;
  writeHomeJson(context, ".gemini/trustedFolders.json", { [context.project]: "DO_NOT_TRUST" });
  const terminal = await session.openTerminal("");
  await terminal.submitLine("Hello there");
  await session.waitForRequestCount(1);
  assert.doesNotMatch(model.requests[0], /dual session/);
  assert.match((await context.runShell("cct doctor")).stdout, /does not trust this project/);
});

test("opencode: under `opencode serve` a FAIL continues the turn until the fix passes", async () => {
  using session = await HostSession.create("opencode");
  const { context, model } = session;
  await context.runSuccessfully("cct enable");
  model.script.push(WRITE_BUG_TURN, SUBMIT_TURN, STOP_TURN, WRITE_FIX_TURN, SUBMIT_TURN);
  using server = new Terminal(context, "opencode serve --port 4096");
  await server.waitForText(/listening/);
  await context.runSuccessfully("opencode run --attach http://127.0.0.1:4096 'Add b.py'");
  await session.waitForRequestCount(6);
  assert.match(model.requests[3], BLOCK_PATTERN);
  assert.match(model.requests[5], /PASS: no findings/);
});
