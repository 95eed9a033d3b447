// The GitHub action against a loopback release server, the workflows, and the documented GitLab job.

import assert from "node:assert/strict";
import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { after, test } from "node:test";
import { parse, stringify } from "yaml";
import { CCT_BINARY_PATH, REPOSITORY_ROOT, TestContext } from "../lib/context.ts";
import { startHttpServer, startReviewer } from "../lib/server.ts";
import { createContextWithoutCct, serveRelease } from "./release.ts";

const ACTION_MANIFEST = parse(readFileSync(`${REPOSITORY_ROOT}/action.yml`, "utf8"));
const DOCUMENTED_EXAMPLES = readFileSync(`${REPOSITORY_ROOT}/docs/ci.md`, "utf8")
  .matchAll(/```yaml\n([^]*?)```/g)
  .map((block) => block[1])
  .toArray();

const release = await serveRelease();
after(() => release[Symbol.dispose]());

/** Commits the work, and checks out its merge with `main` in the clone `../ci`. */
async function checkOutMergeCommit(context) {
  await context.runSuccessfully(`
    git add -A && git commit -q --allow-empty -m work
    rm -rf ../ci ../summary && git clone -q . ../ci
    cd ../ci && git checkout -q --detach origin/main && git merge -q --no-ff origin/work -m merge`);
}

/** Runs the action's steps as the runner does, and returns the output of the last one that ran. */
async function runAction(context, inputs, jobEnv = {}) {
  const values = { "github.action_repository": "owner/cct", "github.token": "job-token" };
  const evaluateExpression = (template) => template.replace(/\$\{\{ (\S+) \}\}/, (_, name) => values[name]);
  for (const [name, input] of Object.entries(ACTION_MANIFEST.inputs)) {
    values[`inputs.${name}`] = inputs[name] ?? evaluateExpression(input.default);
  }
  await checkOutMergeCommit(context);
  context.writeFile("../path", "");
  let output;
  for (const step of ACTION_MANIFEST.runs.steps) {
    const stepEnv = Object.entries(step.env).map(([name, template]) => [name, evaluateExpression(template)]);
    output = await context.runShell(`set -o pipefail; cd ../ci\n${step.run}`, {
      HOME: context.env.TMPDIR,
      PATH: context.readFile("../path").replaceAll("\n", ":") + context.env.PATH,
      GITHUB_ACTION_PATH: REPOSITORY_ROOT,
      GITHUB_BASE_REF: "main",
      GITHUB_PATH: `${context.root}/path`,
      GITHUB_REPOSITORY: "owner/project",
      GITHUB_SERVER_URL: release.serverUrl,
      GITHUB_STEP_SUMMARY: `${context.root}/summary`,
      RUNNER_TEMP: context.env.TMPDIR,
      ...jobEnv,
      ...Object.fromEntries(stepEnv),
    });
    if (output.code !== 0) break;
  }
  return output;
}

function buildReviewInputs(mockReviewer) {
  return { command: "review", preset: "vllm", model: "m", "base-url": mockReviewer.url };
}

async function runPassingReview(context) {
  using mockReviewer = await startReviewer();
  await context.runSuccessfully(
    `${mockReviewer.formatAddCommand("mock")} && cct review submit && cct phase complete`,
  );
}

test("actionlint accepts the workflows, the actions' steps and the documented workflow", async () => {
  using context = await TestContext.withRepository();
  context.linkProgram("actionlint");
  context.linkProgram("shellcheck");
  cpSync(`${REPOSITORY_ROOT}/.github`, `${context.project}/.github`, { recursive: true });
  cpSync(`${REPOSITORY_ROOT}/action.yml`, `${context.project}/action.yml`);
  context.writeFile(".github/workflows/docs.yml", DOCUMENTED_EXAMPLES[0].replaceAll(/OWNER\/cct@\S+/g, "./"));
  // actionlint reads an action's metadata, but checks steps only in a workflow.
  const inputs = Object.fromEntries(
    Object.keys(ACTION_MANIFEST.inputs).map((name) => [name, { type: "string" }]),
  );
  const setupAction = parse(context.readFile(".github/actions/set-up-runner/action.yml"));
  const steps = [...setupAction.runs.steps, ...ACTION_MANIFEST.runs.steps];
  const workflow = {
    on: { workflow_call: { inputs } },
    jobs: { steps: { "runs-on": "ubuntu-latest", steps } },
  };
  context.writeFile(".github/workflows/steps.yml", stringify(workflow));
  assert.equal(
    await context.runSuccessfully(`actionlint && shellcheck '${REPOSITORY_ROOT}/packaging/install.sh'`),
    "",
  );
});

test("the action downloads the release with no Rust toolchain, and rejects unreviewed work", async () => {
  using context = await createContextWithoutCct();
  context.writeFile("rust-toolchain.toml", '[toolchain]\nchannel = "1.60"\n');
  const output = await runAction(context, { require: "true" });
  assert.equal(output.code, 1, output.stderr);
  assert.match(output.stdout, /^::error file=rust-toolchain.toml,/m);
  assert.match(context.readFile("../summary"), /FAIL/);
});

test("the action accepts reviewed work", async () => {
  using context = await createContextWithoutCct();
  symlinkSync(CCT_BINARY_PATH, `${context.bin}/cct`);
  context.writeFile("b.py", "fine\n");
  await runPassingReview(context);
  const output = await runAction(context, { require: "true" });
  assert.equal(output.code, 0, output.stdout + output.stderr);
});

test("the action rejects an archive that does not match the release's checksum or the pinned one", async () => {
  using context = await createContextWithoutCct();
  for (const inputs of [{ "release-url": release.corruptedUrl }, { sha256: "0".repeat(64) }]) {
    const output = await runAction(context, inputs);
    assert.equal(output.code, 1);
    assert.match(output.stderr, /^error: the SHA-256 sum/);
  }
});

test("the action downloads the version that its input specifies", async () => {
  using context = await createContextWithoutCct();
  const output = await runAction(context, { version: "9.9.9" });
  assert.match(output.stderr, /cannot download .*\/owner\/cct\/releases\/download\/v9\.9\.9\//);
});

test("the action reviews a branch, and its inputs are not read as shell", async () => {
  using context = await createContextWithoutCct();
  using mockReviewer = await startReviewer();
  context.writeFile("b.py", "BUG\n");
  const output = await runAction(context, {
    ...buildReviewInputs(mockReviewer),
    request: "-x $(touch ../executed)",
  });
  assert.equal(output.code, 1, output.stderr);
  assert.match(output.stdout, /^::error file=b.py,line=1,/m);
  assert.match(context.readFile("../summary"), /divides by zero/);
  assert.ok(!context.fileExists("../executed"));
});

test("with `comment` the action calls the forge with the job's token, and a rejected request preserves the verdict", async () => {
  using context = await createContextWithoutCct();
  using mockReviewer = await startReviewer();
  const authorizations = new Set();
  using forge = await startHttpServer((_body, request, response) => {
    authorizations.add(request.headers.authorization);
    response.writeHead(404).end('{"message": "Not Found"}');
  });
  await context.runSuccessfully("echo fine >b.py && git add b.py && git commit -qm work");
  const baseId = (await context.runSuccessfully("git rev-parse main")).trim();
  const headId = (await context.runSuccessfully("git rev-parse work")).trim();
  const repo = { full_name: "owner/project" };
  const base = { ref: "main", sha: baseId, repo };
  const head = { ref: "work", sha: headId, repo };
  const event = { number: 7, pull_request: { number: 7, title: "Add b", body: "", base, head } };
  context.writeFile("../event.json", JSON.stringify(event));
  const output = await runAction(
    context,
    { ...buildReviewInputs(mockReviewer), comment: "true" },
    {
      GITHUB_ACTIONS: "true",
      GITHUB_API_URL: forge.url,
      GITHUB_GRAPHQL_URL: `${forge.url}/graphql`,
      GITHUB_EVENT_NAME: "pull_request",
      GITHUB_EVENT_PATH: `${context.root}/event.json`,
    },
  );
  assert.equal(output.code, 0, output.stderr);
  assert.deepEqual([...authorizations], ["Bearer job-token"]);
});

test("the documented GitLab job passes only after a review", async () => {
  using context = await TestContext.withRepository();
  const job = parse(DOCUMENTED_EXAMPLES.find((example) => example.includes("cct-verify:")))["cct-verify"];
  const runJob = async () => {
    await checkOutMergeCommit(context);
    const env = { HOME: context.env.TMPDIR, CI_MERGE_REQUEST_TARGET_BRANCH_NAME: "main" };
    return context.runShell(`cd ../ci\n${job.script.join("\n")}`, env);
  };
  context.writeFile("b.py", "fine\n");
  assert.equal((await runJob()).code, 1);
  await runPassingReview(context);
  assert.equal((await runJob()).code, 0);
});
