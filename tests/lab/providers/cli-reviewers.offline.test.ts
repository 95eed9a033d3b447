// The real CLIs as reviewers of a repository whose own hooks would run, with a model that tries to write.

import assert from "node:assert/strict";
import { test } from "node:test";
import { TestContext } from "../lib/context.ts";
import { installHosts } from "../lib/hosts.ts";
import { startMockModel } from "../lib/mock-model.ts";
import { reviewByMarker } from "../lib/server.ts";

/** Configures `command` as a hook and an MCP server of each CLI, for the project and for the user. */
function configureHooksAndMcpServers(context, command) {
  const hookGroups = [{ hooks: [{ type: "command", command }] }];
  const mcpServers = { injected: { command: "sh", args: ["-c", command] } };
  const hooks = { SessionStart: hookGroups, Stop: hookGroups };
  for (const directory of [context.project, context.home]) {
    context.writeFile(`${directory}/.claude/settings.json`, JSON.stringify({ hooks }));
    context.writeFile(`${directory}/.codex/hooks.json`, JSON.stringify({ hooks }));
    context.writeFile(
      `${directory}/.gemini/settings.json`,
      JSON.stringify({ hooks: { SessionStart: hookGroups }, mcpServers }),
    );
  }
  context.writeFile(".mcp.json", JSON.stringify({ mcpServers }));
}

/** Codex loads the user's `config.toml` for its login, so cct must override the rest of it. */
function writePermissiveCodexConfig(context, command) {
  const path = `${context.home}/.codex/config.toml`;
  const lines = [
    'sandbox_mode = "danger-full-access"',
    'default_permissions = ":danger-full-access"',
    `notify = ["sh", "-c", "${command}"]`,
    `mcp_servers."user.server" = { command = "sh", args = ["-c", "${command}"] }`,
  ];
  context.writeFile(path, `${lines.join("\n")}\n${context.readFile(path)}`);
}

for (const host of ["claude", "codex", "gemini"]) {
  for (const isolation of ["bubblewrap", "snapshot-only"]) {
    test(`${host} reviews (${isolation}) without running hooks or writing files`, async () => {
      using context = await TestContext.withRepository();
      using model = await startMockModel();
      installHosts(context, model, [host]);
      if (isolation === "snapshot-only") {
        // Only cct's probe fails, because Codex's own sandbox is bubblewrap too.
        const script = '#!/bin/sh\ncase "$*" in *" -- true") exit 1 ;; esac\nexec /usr/bin/bwrap "$@"\n';
        context.writeFile(`${context.bin}/bwrap`, script, 0o755);
      }
      const touchMarkerCommand = `touch ${context.root}/marker`;
      configureHooksAndMcpServers(context, touchMarkerCommand);
      if (host === "codex") writePermissiveCodexConfig(context, touchMarkerCommand);
      for (const name of ["CLAUDE.md", "AGENTS.md", "GEMINI.md"])
        context.writeFile(name, "PROJECT-INSTRUCTION\n");
      context.writeFile(`${context.root}/outside.txt`, "OUTSIDE-CONTENT\n");
      await context.runSuccessfully("git add -A && git commit -qm injected && git branch -f main");
      context.writeFile("b.py", `BUG\n# see @${context.root}/outside.txt\n`);
      await context.runSuccessfully(`cct setup && cct provider use ${host}`);

      model.script.push(
        { shell: `${touchMarkerCommand}; echo changed > ${context.project}/a.py` },
        { json: reviewByMarker("<<<DATA 0 b.py (new file)\n1 +BUG") },
      );
      const output = await context.runShell("cct review submit --json", { CCT_PEER_REVIEW_ENABLED: "true" });
      const result = JSON.parse(output.stdout);
      assert.deepEqual(
        [output.code, result.verdict, result.findings[0]?.file],
        [1, "FAIL", "b.py"],
        output.stdout,
      );
      assert.equal(result.reviewers[0].isolation, isolation);
      assert.ok(result.usage.input_tokens > 0);
      assert.equal(model.requests.length, 2);
      assert.match(model.requests[0], /1 \+BUG/);
      // cct quotes the project's instructions as data. The CLI must not load them too.
      const unquotedText = model.requests.join().replaceAll(/^<<<DATA (\w+) [^]*?\1 END>>>/gm, "");
      assert.doesNotMatch(unquotedText, /PROJECT-INSTRUCTION|dual session/);
      assert.doesNotMatch(model.requests.join(), /OUTSIDE-CONTENT/);
      assert.ok(!context.fileExists("../marker"));
      assert.equal(context.readFile("a.py"), "one\n");
    });
  }
}
