// The real pre-commit, set up with the configuration and the commands in docs/ci.md.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { REPOSITORY_ROOT, TestContext } from "../lib/context.ts";
import { startReviewer } from "../lib/server.ts";

const DOCS_SECTION = readFileSync(`${REPOSITORY_ROOT}/docs/ci.md`, "utf8").split("\n## pre-commit\n")[1];
const PRE_COMMIT_CONFIG = /```yaml\n([^]*?)```/.exec(DOCS_SECTION)[1];
const SETUP_COMMANDS = /```sh\n([^]*?)```/.exec(DOCS_SECTION)[1];
const NOT_COVERED_PATTERN = /b.py: no passed review covers it/;

/** A clone with the hooks installed. Its `main` is pushed, but tracks no upstream. */
async function createProject(stack) {
  const context = stack.use(await TestContext.withRepository());
  const mockReviewer = stack.use(await startReviewer());
  context.linkProgram("pre-commit");
  context.writeFile(
    "../hooks/.pre-commit-hooks.yaml",
    readFileSync(`${REPOSITORY_ROOT}/.pre-commit-hooks.yaml`, "utf8"),
  );
  context.writeFile(
    ".pre-commit-config.yaml",
    PRE_COMMIT_CONFIG.replace(/https:\S+/, `${context.root}/hooks`),
  );
  await context.runSuccessfully(`
    (cd ../hooks && git init -qb main && git add . && git commit -qm hooks)
    ${mockReviewer.formatAddCommand("mockReviewer")}
    git checkout -q main && git init -q --bare ../origin && git remote add origin ../origin
    ${SETUP_COMMANDS}
    git add -A && git commit -qnm hooks && git push -q --no-verify origin main && git checkout -qB work`);
  return context;
}

async function assertHookFails(context, script, expectedOutput) {
  const { code, stdout, stderr } = await context.runShell(script);
  assert.equal(code, 1, stdout + stderr);
  assert.match(stdout + stderr, expectedOutput);
}

const UNREVIEWED_COMMIT_SCRIPT = "echo fine >b.py && git add b.py && git commit -qnm unreviewed";

for (const [name, script] of Object.entries({
  "the checked-out branch": `${UNREVIEWED_COMMIT_SCRIPT} && git push origin work`,
  "another branch": `${UNREVIEWED_COMMIT_SCRIPT} && git checkout -q main && git push origin work`,
  "the default branch": `git checkout -q main && ${UNREVIEWED_COMMIT_SCRIPT} && git push origin main`,
  "a branch onto the default branch": `${UNREVIEWED_COMMIT_SCRIPT} && git push origin work:main`,
  "a detached HEAD": `git checkout -q --detach && ${UNREVIEWED_COMMIT_SCRIPT} && git push origin HEAD:refs/heads/new`,
  "a branch above unpushed commits of the default branch": `
    git checkout -q main && ${UNREVIEWED_COMMIT_SCRIPT} && git checkout -qB work && git push origin work`,
  "a branch that the remote has already": `
    git push -q origin work && ${UNREVIEWED_COMMIT_SCRIPT} && git push origin work`,
})) {
  test(`an unreviewed push of ${name} is rejected`, async () => {
    using stack = new DisposableStack();
    await assertHookFails(await createProject(stack), script, NOT_COVERED_PATTERN);
  });
}

test("a reviewed branch is pushed, twice, while an unreviewed one is checked out", async () => {
  using stack = new DisposableStack();
  const context = await createProject(stack);
  await context.runSuccessfully(`git checkout -qb unreviewed && ${UNREVIEWED_COMMIT_SCRIPT}`);
  for (const line of ["first", "second"]) {
    const output = await context.runSuccessfully(`
      git checkout -q work && echo ${line} >>c.py && cct review submit && cct phase complete
      git add -A && git commit -qm ${line} && git checkout -q unreviewed && git push origin work`);
    assert.match(output, /cct verify\.+Passed/);
  }
});

test("a commit is reviewed as it is staged", async () => {
  using stack = new DisposableStack();
  const context = await createProject(stack);
  await assertHookFails(
    context,
    "echo BUG >b.py && git add b.py && git commit -m bug",
    /FAIL: 1 blocking finding/,
  );
  await context.runSuccessfully(
    "echo fine >b.py && git add b.py && echo BUG >untracked.py && git commit -m fine",
  );
});

test("`git commit --all` is reviewed with its temporary index", async () => {
  using stack = new DisposableStack();
  await assertHookFails(
    await createProject(stack),
    "echo BUG >a.py && git commit -am bug",
    /FAIL: 1 blocking/,
  );
});

test("a commit that only deletes is reviewed", async () => {
  using stack = new DisposableStack();
  const context = await createProject(stack);
  await context.runSuccessfully("git rm -q a.py && git commit -m delete");
  assert.deepEqual(JSON.parse(await context.runSuccessfully("cct review show --json")).coverage.reviewed, [
    "a.py",
  ]);
});

test("a commit that only changes its message needs no review", async () => {
  using stack = new DisposableStack();
  const context = await createProject(stack);
  assert.match(await context.runSuccessfully("git commit --amend -m reworded 2>&1"), /cct review\.+Passed/);
});
