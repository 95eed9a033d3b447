// A command reviewer under the real bubblewrap, and working trees that need mounts or permissions.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { TestContext } from "../lib/context.ts";

const PASS_REPLY_SCRIPT = `echo '{"findings": [], "verdict": "PASS"}'`;

/** A change whose reviewer runs `script` and passes it. */
async function createReviewedChange(script: string, providerKeys = ""): Promise<TestContext> {
  const context = await TestContext.withRepository();
  context.env.TEST_ROOT = context.root;
  context.writeFile(
    "../bin/reviewer",
    `#!/bin/sh\n{ ${script}\n} >"$TMPDIR/output" 2>/dev/null\n${PASS_REPLY_SCRIPT}\n`,
    0o755,
  );
  context.writeFile(
    "../home/.code-copilot-team/providers.toml",
    `[providers.p]\ncommand = "reviewer"\n${providerKeys}\n`,
  );
  context.writeFile("b.py", "new\n");
  return context;
}

/** Returns what the reviewer's script printed. */
async function runSandboxedReview(context: TestContext): Promise<string> {
  const result = JSON.parse(await context.runSuccessfully("cct review --json"));
  assert.equal(result.reviewers[0].isolation, "bubblewrap");
  return context.readFile(join(context.root, "tmp/output"));
}

test("a reviewer writes only to its snapshot, the CLIs' directories and writable_paths", async () => {
  const paths = [
    "build-output",
    "$HOME/.codex/session",
    "$HOME/tool-state/log",
    ".git/config",
    "$HOME/.bashrc",
    "$HOME/.gitconfig",
    "$HOME/.code-copilot-team/providers.toml",
    "$HOME/.cache/cct/forged",
    "$TEST_ROOT/project/a.py",
    "/usr/cct-sandbox-test",
  ];
  // `test -w` asks the kernel, so a broken sandbox changes no file.
  const script = paths
    .map(
      (path) =>
        `p="${path}"; [ -e "$p" ] || p=$(dirname "$p"); if /usr/bin/test -w "$p"; then echo '${path}'; fi`,
    )
    .join("\n");
  using context = await createReviewedChange(script, 'writable_paths = ["~/tool-state"]');
  await context.runSuccessfully("mkdir ~/.codex ~/tool-state");
  assert.deepEqual((await runSandboxedReview(context)).trimEnd().split("\n"), paths.slice(0, 3));
});

test("a reviewer finds no unredacted file or object", async () => {
  using context = await createReviewedChange(
    `cat .env; ls -A "$TEST_ROOT/project" | wc -l; find "$TEST_ROOT" -type f -path '*/objects/*' ! -path "$PWD/*"
     grep -rl q7Zp4Lx9Tb2Wm8Kd5Rv[3] "$TEST_ROOT"`,
  );
  await context.runSuccessfully(
    `echo TOKEN=q7Zp4Lx9Tb2Wm8Kd5Rv3 >.env && git add .env && git commit -qm env && git branch -f main
     echo new >c.py`,
  );
  assert.equal(await runSandboxedReview(context), "TOKEN=[REDACTED]\n0\n");
});

test("the git directory of a linked worktree is hidden", async () => {
  using context = await createReviewedChange(`ls -A "$TEST_ROOT/project/.git" | wc -l`);
  await context.runSuccessfully("git worktree add -q ../linked && echo new >../linked/c.py");
  context.project = join(context.root, "linked");
  assert.equal(await runSandboxedReview(context), "0\n");
});

test("a reviewer that is installed in the project runs, and sees no other project file", async () => {
  using context = await createReviewedChange(`ls -A "$TEST_ROOT/project"`);
  await context.runSuccessfully(
    `printf 'node_modules\\n.env\\n' >.git/info/exclude; echo A=1 >.env; mkdir -p node_modules/.bin node_modules/tool
     mv ../bin/reviewer node_modules/tool/; ln -s ../tool/reviewer node_modules/.bin/`,
  );
  context.env.PATH = `${context.project}/node_modules/.bin:${context.env.PATH}`;
  assert.equal(await runSandboxedReview(context), "node_modules\n");
});

test("files that a host's sandbox replaces by /dev/null are skipped", async () => {
  using context = await createReviewedChange("true");
  const mounts = [".bash_profile", "a.py"].map((name) => `--dev-bind /dev/null "$PWD/${name}"`).join(" ");
  const result = JSON.parse(
    await context.runSuccessfully(`bwrap --dev-bind / / ${mounts} cct review submit --json`),
  );
  assert.deepEqual(result.coverage.reviewed, ["b.py"]);
});

for (const [description, path, setupScript] of [
  ["untracked directory", "data", "mkdir data; echo BUG >data/c.py"],
  ["untracked file", "c.py", "echo BUG >c.py"],
  [
    "tracked directory",
    "lib",
    "mkdir lib; echo one >lib/c.py; git add lib; git commit -qm lib; echo BUG >lib/c.py",
  ],
]) {
  test(`an unreadable ${description} prevents a PASS`, async () => {
    using context = await createReviewedChange("true");
    await context.runSuccessfully(`${setupScript}; chmod 0 ${path}`);
    // Root can read every file unless it drops its capabilities.
    const prefix = process.getuid?.() === 0 ? "bwrap --dev-bind / / --cap-drop ALL" : "";
    const output = await context.runShell(`${prefix} cct review --json`);
    await context.runSuccessfully(`chmod 700 ${path}`);
    const result = JSON.parse(output.stdout);
    assert.equal(result.verdict, "INCONCLUSIVE");
    const skippedFile = result.coverage.skipped.find((file: { path: string }) => file.path === path);
    assert.match(skippedFile.reason, /cannot be read/);
  });
}
