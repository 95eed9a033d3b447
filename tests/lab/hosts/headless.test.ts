// Each real host runs without a terminal, through the launcher, against a mock model.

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

const ALL_HOSTS = Object.keys(HOST_DRIVERS);
// `opencode run` exits before its plugin can continue a turn; interactive.test.ts covers OpenCode.
const BLOCKING_HOSTS = ALL_HOSTS.filter((host) => host !== "opencode");
// Headless Qwen Code has no shell tool under its default permissions; interactive.test.ts covers it.
const HOSTS_WITH_ALLOW_RULES = ["claude", "codex", "gemini"];

function formatLauncher(host, flags = "--peer-review") {
  const launcher = host === "claude" ? "~/.local/bin/claude-code" : `cct launch ${host}`;
  return `${launcher} ${flags}`;
}

function formatUnrestrictedLauncher(host, flags) {
  return `${formatLauncher(host, flags)} ${HOST_DRIVERS[host].unrestrictedArguments}`;
}

for (const host of BLOCKING_HOSTS) {
  test(`${host}: a FAIL continues the turn until the fix passes`, async () => {
    using session = await HostSession.create(host);
    const { context, model } = session;
    model.script.push(WRITE_BUG_TURN, SUBMIT_TURN, STOP_TURN, WRITE_FIX_TURN, SUBMIT_TURN, {
      shell: "cct phase complete",
    });
    await session.runHeadless(formatUnrestrictedLauncher(host), "Add b.py");
    assert.match(model.requests[0], /collaboration_mode: dual/);
    assert.match(model.requests[2], /FAIL: 1 blocking finding/);
    assert.doesNotMatch(model.requests[2], BLOCK_PATTERN);
    assert.match(model.requests[3], BLOCK_PATTERN);
    assert.match(model.requests[5], /PASS: no findings/);
    assert.equal(model.requests.length, 7);
    const artifact = context.readFile("specs/work/collaboration/build-review.md");
    assert.match(artifact, new RegExp(`subject_provider: ${host}`));
    await context.runSuccessfully("git add -A && git commit -qm work && cct verify --require");
  });

  test(`${host}: an agent that ignores a FAIL is blocked three times, then stops`, async () => {
    using session = await HostSession.create(host);
    session.model.script.push(WRITE_BUG_TURN, SUBMIT_TURN);
    await session.runHeadless(formatUnrestrictedLauncher(host), "Add b.py");
    assert.equal(session.model.requests.length, 6);
    assert.match(await session.readStatus(), /^FAIL/);
  });
}

for (const host of ALL_HOSTS) {
  test(`${host}: an unattended run submits for the agent and sends the findings back`, async () => {
    using session = await HostSession.create(host);
    // Without a second run of the host, the script would not reach the fix.
    session.model.script.push(WRITE_BUG_TURN, STOP_TURN, WRITE_FIX_TURN);
    const launcher = formatUnrestrictedLauncher(host, "--peer-review --unattended --prompt 'Add b.py'");
    assert.match(await session.context.runSuccessfully(launcher), /^PASS/);
    assert.match(session.model.requests[2], /divides by zero/);
  });

  test(`${host}: the agent's decision is rejected`, async () => {
    using session = await HostSession.create(host);
    session.model.script.push(WRITE_BUG_TURN, SUBMIT_TURN, { shell: "cct review decide approve" });
    await session.runHeadless(formatUnrestrictedLauncher(host), "Add b.py");
    assert.match(session.model.requests[3], /can decide/);
    assert.match(await session.readStatus(), /^FAIL/);
  });

  test(`${host}: with review off the agent receives no review instructions and is not blocked`, async () => {
    using session = await HostSession.create(host);
    session.model.script.push(WRITE_BUG_TURN);
    await session.runHeadless(formatUnrestrictedLauncher(host, ""), "Add b.py");
    assert.equal(session.model.requests.length, 2);
    assert.doesNotMatch(session.model.requests[1], /dual session/);
    assert.ok(!session.context.fileExists(".git/cct"));
  });
}

for (const host of HOSTS_WITH_ALLOW_RULES) {
  test(`${host}: the agent may submit and show a review without approval, and not write a file`, async () => {
    using session = await HostSession.create(host);
    const { context, model } = session;
    context.writeFile("b.py", "BUG\n");
    const reportPath = `${context.home}/report.html`;
    model.script.push(
      SUBMIT_TURN,
      { shell: "cct review show --json" },
      { shell: `cct review show --html ${reportPath}` },
    );
    const defaultPermissions = host === "claude" ? "--permission-mode default" : "";
    await session.runHeadless(`${formatLauncher(host)} ${defaultPermissions}`, "Review b.py");
    assert.match(model.requests[1], /FAIL: 1 blocking finding/);
    assert.match(model.requests[2], /"verdict": "FAIL"/);
    assert.ok(!context.fileExists(reportPath));
  });
}

for (const host of ["claude", "codex", "gemini"]) {
  test(`${host}: the project's review loader is sent to the model`, async () => {
    using session = await HostSession.create(host);
    session.context.writeFile("AGENTS.md", "A line of the user's own.\n".repeat(1500));
    await session.context.runSuccessfully(`cct reviewer install ${HOST_DRIVERS[host].setupFlag}`);
    await session.runHeadless(host, "Hello");
    assert.match(session.model.requests[0], /First read `docs\/CODE_REVIEW.md`/);
  });

  test(`${host}: a template project's instructions are sent to the model`, async () => {
    using session = await HostSession.create(host);
    session.context.project = `${session.context.root}/tmp`;
    await session.runHeadless(`cct init ml-rag && ${host}`, "Hello");
    assert.match(session.model.requests[0], /poetry run pytest[^]*First read `docs\/CODE_REVIEW.md`/);
  });
}
