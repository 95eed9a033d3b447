// `cct review --comment` against a mock GitHub and a mock GitLab.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { startHttpServer } from "../lib/server.ts";
import { FORGE_TOKEN } from "./mocks/forge.ts";
import { MockGitHub } from "./mocks/github.ts";
import { MockGitLab } from "./mocks/gitlab.ts";
import { Scenario, assertCommentsArePosted, buildFinding, buildSource } from "./scenario.ts";

const ONE_BUG_FILES = { "a.py": buildSource({ 10: "first = BUG" }) };
const TWO_BUG_FILES = { "a.py": buildSource({ 10: "first = BUG", 30: "second = BUG" }) };
const BUG_FREE_FILES = { "a.py": buildSource({ 10: "first = 1" }) };
/** A made-up token, split so that no scanner reports this file. */
const FAKE_GITHUB_TOKEN = ["ghp", "Zk3Qw9Lm2Xv7Rt5Yb8Nc4Hs6Jd1Fp0GaE7uT"].join("_");
const INLINE_POST_PATTERN = /^POST .*\/(reviews|discussions|pulls\/7\/comments)$/;
const SUMMARY_POST_PATTERN = /^POST .*\/(notes|issues\/7\/comments)$/;

function listThreadLocations(forge) {
  return forge.ownThreads.map(({ path, line }) => `${path}:${line}`);
}

for (const [forgeName, Mock] of Object.entries({ GitHub: MockGitHub, GitLab: MockGitLab })) {
  async function startScenario(files) {
    const scenario = await new Scenario((context) => new Mock(context)).start();
    await scenario.push(files);
    return scenario;
  }

  describe(`${forgeName}: comments`, () => {
    test("three pushes leave one summary and no duplicate, and fixed findings are marked", async () => {
      using scenario = await startScenario(TWO_BUG_FILES);
      const { forge } = scenario;
      await scenario.runJobAndPost(1);
      assert.deepEqual(listThreadLocations(forge), ["a.py:10", "a.py:30"]);

      await scenario.push({ "a.py": `import os\n${buildSource({ 30: "second = BUG", 50: "third = BUG" })}` });
      await scenario.runJobAndPost(1);
      assert.deepEqual(listThreadLocations(forge), ["a.py:10", "a.py:30", "a.py:51"]);
      assert.deepEqual(
        forge.ownThreads.map(({ isResolved }) => Boolean(isResolved)),
        [true, false, false],
      );
      assert.ok(forge.ownThreads[0].body.includes(`Fixed in ${forge.headCommit.slice(0, 7)}`));

      await scenario.push(BUG_FREE_FILES);
      await scenario.runJobAndPost(0);
      assert.deepEqual(
        forge.ownThreads.map(({ isResolved }) => isResolved),
        [true, true, true],
      );
      assert.equal(forge.summaries.length, 1);
      assert.match(forge.summaries[0].body, /cct review: PASS[^]*3 closed findings/);
    });

    test("a run with unchanged findings writes nothing", async () => {
      using scenario = await startScenario({ "b.py": "total = 1\n" });
      scenario.extraFindings = [
        buildFinding({ file: "b.py", line: 1, quote: "total = 1", problem: "Wrong." }),
      ];
      await scenario.runJobAndPost(1);
      const { writeCount } = scenario.forge;
      await scenario.runJobAndPost(1);
      assert.equal(scenario.forge.writeCount, writeCount);
    });

    test("a recurring finding reopens its thread", async () => {
      using scenario = await startScenario(ONE_BUG_FILES);
      await scenario.runJobAndPost(1);
      await scenario.push(BUG_FREE_FILES);
      await scenario.runJobAndPost(0);
      await scenario.push(ONE_BUG_FILES);
      await scenario.runJobAndPost(1);
      assert.deepEqual(
        scenario.forge.ownThreads.map(({ isResolved }) => isResolved),
        [false],
      );
      assert.doesNotMatch(scenario.forge.ownThreads[0].body, /Fixed/);
    });

    test("an outage of the reviewer closes no finding", async () => {
      using scenario = await startScenario(ONE_BUG_FILES);
      await scenario.runJobAndPost(1);
      await scenario.push(BUG_FREE_FILES);
      scenario.isReviewerDown = true;
      await scenario.runJobAndPost(3);
      assert.ok(!scenario.forge.ownThreads[0].isResolved);
      assert.match(scenario.forge.summaries[0].body, /Skipped peer/);
    });

    test("a finding that an outage carries over is not posted at its old line", async () => {
      using scenario = await startScenario(BUG_FREE_FILES);
      scenario.extraFindings = [
        buildFinding({ file: "a.py", line: 55, quote: "value_55 = 0", problem: "Far." }),
      ];
      await scenario.runJobAndPost(1);
      await scenario.push({ "a.py": buildSource({ 50: "inserted = 1\n".repeat(20) }) });
      scenario.isReviewerDown = true;
      await scenario.runJobAndPost(3);
      assert.deepEqual(scenario.forge.ownThreads, []);
    });

    test("out-of-diff and low-confidence findings are listed in the summary", async () => {
      using scenario = await startScenario({
        "a.py": buildSource({ 10: "first = BUG", 11: "other = DOUBT" }),
      });
      scenario.extraFindings = [
        buildFinding({ file: "a.py", line: 55, quote: "value_55 = 0", problem: "Far away." }),
        buildFinding({ file: "a.py", line: 10, quote: "invented()", problem: "Not in the file." }),
      ];
      await scenario.runJobAndPost(1);
      assert.deepEqual(listThreadLocations(scenario.forge), ["a.py:10"]);
      const { body } = scenario.forge.summaries[0];
      assert.match(body, /Without an inline comment[^]*Not in the file[^]*a.py:55: Far away[^]*#### Inline/);
      assert.match(body, /1 less certain finding[^]*a.py:11: other = DOUBT/);
      assert.equal(scenario.forge.writeCount, 2);
    });

    test("an unchanged line of a renamed file accepts a comment", async () => {
      using scenario = await startScenario(BUG_FREE_FILES);
      await scenario.context.runSuccessfully("git mv a.py 'new näme.py'");
      await scenario.push({ "new näme.py": buildSource({ 10: "first = 1\nsecond = 2" }) });
      scenario.extraFindings = [
        buildFinding({ file: "new näme.py", line: 13, quote: "value_12 = 0", problem: "Stale." }),
      ];
      await scenario.runJobAndPost(1);
      assert.deepEqual(listThreadLocations(scenario.forge), ["new näme.py:13"]);
    });

    test("comments and annotations use the head's lines, and SARIF those of the test merge", async () => {
      using scenario = await startScenario({ "a.py": buildSource({ 41: "first = BUG" }) });
      await scenario.context.runSuccessfully(`
        git checkout -q main && { seq 25; cat a.py; } >longer && mv longer a.py
        git commit -qam longer && git push -q ../server.git main && git checkout -q work`);
      await scenario.runJobAndPost(1);
      assert.deepEqual(listThreadLocations(scenario.forge), ["a.py:41"]);
      assert.match(
        (await scenario.runJob("cct review --format github")).stdout,
        /^::error file=a.py,line=41,/m,
      );
      assert.match((await scenario.runJob("cct review --format sarif")).stdout, /"startLine": 66/);
    });

    test("a model's text cannot inject mentions or line-initial commands", async () => {
      using scenario = await startScenario(BUG_FREE_FILES);
      const text = "/merge\n/approve @team `@all` <!-- cct:summary --> ![x](https://example.com/x) #12";
      const fields = { file: "a.py", category: text, problem: text, fix: text };
      scenario.extraFindings = [
        buildFinding({ ...fields, line: 10, quote: "first = 1" }),
        buildFinding({ ...fields, file: "/close", line: 1, quote: text }),
      ];
      await scenario.runJobAndPost(1);
      assert.equal(scenario.forge.comments.length, 2);
      for (const { body } of scenario.forge.comments) {
        assert.match(body, /approve/);
        assert.doesNotMatch(body.slice(1), /@\w|^\/|<!--|!\[|https:\/\/|#12/m);
      }
    });

    test("another user's copy of a marker is neither trusted nor edited", async () => {
      using scenario = await startScenario(ONE_BUG_FILES);
      await scenario.runJobAndPost(1);
      for (const comment of scenario.forge.comments) comment.author = "stranger";
      await scenario.runJobAndPost(1);
      assert.deepEqual([scenario.forge.ownThreads.length, scenario.forge.summaries.length], [1, 1]);
    });

    test("duplicates from concurrent runs are removed", async () => {
      using scenario = await startScenario(ONE_BUG_FILES);
      await scenario.runJobAndPost(1);
      const originalComments = scenario.forge.comments.slice();
      originalComments.forEach((comment) => scenario.forge.addComment(comment));
      await scenario.runJobAndPost(1);
      assert.deepEqual(scenario.forge.comments, originalComments);
    });
  });

  describe(`${forgeName}: reviewer input`, () => {
    test("the title and description are the request", async () => {
      using scenario = await startScenario(BUG_FREE_FILES);
      await scenario.runJobAndPost(0);
      assert.match(scenario.prompts[0], /Add the mean.*Empty lists are rare/);
    });

    test("the base is the pull request's, even if the local default branch is behind", async () => {
      using scenario = await startScenario(BUG_FREE_FILES);
      await scenario.context.runSuccessfully("git push -q ../server.git work:main");
      await scenario.push({ "b.py": "more = 1\n" });
      const output = await scenario.context.runSuccessfully(
        "cct review --comment",
        scenario.forge.buildLocalEnv(),
      );
      assert.match(output, /: the base of the pull request\n +read 1 of 1 changed file: b.py/);
    });

    test("a reply is the author's resolution, and persists after the finding is withdrawn", async () => {
      using scenario = await startScenario(ONE_BUG_FILES);
      const { forge } = scenario;
      await scenario.runJobAndPost(1);
      forge.addReply(forge.ownThreads[0], "author", "That is on purpose.");
      await scenario.runJobAndPost(0);
      assert.match(forge.ownThreads[0].body, /No longer raised as of/);
      await scenario.push({ "b.py": "more = 1\n" });
      await scenario.runJobAndPost(0);
    });

    test("a maintainer's comment that contains a finding's id is its resolution", async () => {
      using scenario = await startScenario(ONE_BUG_FILES);
      await scenario.runJobAndPost(1);
      const [findingId] = /f-\w{8}/.exec(scenario.forge.summaries[0].body);
      scenario.forge.addComment({ author: "maintainer", body: `${findingId} not-applicable: on purpose` });
      await scenario.runJobAndPost(0);
      assert.match(scenario.prompts.at(-1), /not-applicable: .*reply by maintainer/);
    });

    test("replies of non-members and bots are not resolutions", async () => {
      using scenario = await startScenario(ONE_BUG_FILES);
      await scenario.runJobAndPost(1);
      for (const author of ["stranger", "other-app[bot]"]) {
        scenario.forge.addReply(scenario.forge.ownThreads[0], author, "That is on purpose.");
      }
      await scenario.runJobAndPost(1);
    });

    test("a leaked secret is not posted, and only an explicit dispute clears it", async () => {
      using scenario = await startScenario({ "b.py": `token = "${FAKE_GITHUB_TOKEN}"\n` });
      const { forge } = scenario;
      await scenario.runJobAndPost(1);
      const { body } = forge.ownThreads[0];
      assert.ok(!(body + atob(body.split(" ")[2]) + forge.summaries[0].body).includes(FAKE_GITHUB_TOKEN));
      forge.addReply(forge.ownThreads[0], "author", "Thanks, I will rotate it.");
      await scenario.runJobAndPost(1);
      forge.addReply(forge.ownThreads[0], "author", "Disputed: it is a test fixture.");
      await scenario.runJobAndPost(0);
      await scenario.runJobAndPost(0);
    });

    test("the dispute of a secret does not apply to another value on the same line", async () => {
      using scenario = await startScenario({ "b.py": `token = "${FAKE_GITHUB_TOKEN}"\n` });
      await scenario.runJobAndPost(1);
      scenario.forge.addReply(scenario.forge.ownThreads[0], "author", "Disputed: it is a test fixture.");
      await scenario.push({ "b.py": `token = "${FAKE_GITHUB_TOKEN.replace("Zk3", "Vy8")}"\n` });
      await scenario.runJobAndPost(1);
      await scenario.runJobAndPost(1);
    });
  });

  describe(`${forgeName}: faults`, () => {
    test("own comments are found past 100 others", async () => {
      using scenario = await startScenario(TWO_BUG_FILES);
      const { forge } = scenario;
      for (let index = 0; index < 120; index++) {
        forge.addComment({ author: "maintainer", body: "A remark." });
        forge.addComment({ author: "maintainer", body: "A remark.", path: "a.py", line: 10 });
      }
      await scenario.runJobAndPost(1);
      await scenario.push(ONE_BUG_FILES);
      await scenario.runJobAndPost(1);
      assert.deepEqual(
        forge.ownThreads.map(({ isResolved }) => Boolean(isResolved)),
        [false, true],
      );
      assert.equal(forge.summaries.length, 1);
    });

    const faultBuilders = {
      "a rate limit": (forge) => ({ response: forge.buildRateLimitResponse() }),
      "a timeout after a saved post": () => ({ isSaved: true }),
      "a 502 after a saved post": () => ({ response: { status: 502 }, isSaved: true }),
      "a 502 before the post is saved": () => ({ response: { status: 502 } }),
    };
    for (const [faultName, buildFault] of Object.entries(faultBuilders)) {
      test(`${faultName} leaves one summary and no duplicate`, async () => {
        using scenario = await startScenario(TWO_BUG_FILES);
        const { forge } = scenario;
        forge.faults.push(
          ...[INLINE_POST_PATTERN, SUMMARY_POST_PATTERN].map((pattern) => ({
            pattern,
            ...buildFault(forge),
          })),
        );
        await scenario.runJobAndPost(1, { CCT_FORGE_TIMEOUT_SEC: "5" });
        assert.deepEqual(forge.faults, []);
        assert.deepEqual(listThreadLocations(forge), ["a.py:10", "a.py:30"]);
        assert.equal(forge.summaries.length, 1);
      });
    }

    test("a finding whose line the forge rejects is listed in the summary", async () => {
      using scenario = await startScenario(TWO_BUG_FILES);
      const { forge } = scenario;
      const rejection = { response: forge.buildRejection() };
      forge.faults.push(
        { pattern: /^POST .*\/reviews$/, ...rejection },
        { pattern: INLINE_POST_PATTERN, ...rejection },
      );
      await scenario.runJobAndPost(1);
      assert.deepEqual(listThreadLocations(forge), ["a.py:30"]);
      assert.match(forge.summaries[0].body, /Without an inline comment\s+- \*\*P1\*\* a.py:10/);
    });

    test("a persistent rate limit preserves the verdict", async () => {
      using scenario = await startScenario(BUG_FREE_FILES);
      const response = { ...scenario.forge.buildRateLimitResponse(), headers: { "retry-after": "3600" } };
      scenario.forge.faults.push({ pattern: SUMMARY_POST_PATTERN, response });
      const output = await scenario.runJob();
      assert.equal(output.code, 0);
      assert.match(output.stderr, /cannot be posted: .* rate limited for another 3600 s/);
    });

    test("a push during the review stops the older run from posting", async () => {
      using scenario = await startScenario(BUG_FREE_FILES);
      scenario.duringReview = () => scenario.push({ "b.py": "more = 1\n" });
      const output = await scenario.runJob();
      assert.equal(output.code, 0);
      assert.match(output.stderr, /request [#!]7 is at commit \w{7}, but the review is of commit/);
      assert.equal(scenario.forge.writeCount, 0);
    });

    test("a fork's job with no token still reviews against the description, and reports why it cannot post", async () => {
      using scenario = await startScenario(ONE_BUG_FILES);
      const env = { ...scenario.forge.buildCiEnv({ isFork: true }), GITHUB_TOKEN: "", GITLAB_TOKEN: "" };
      const output = await scenario.runJob(undefined, env);
      assert.equal(output.code, 1);
      assert.match(output.stderr, /_TOKEN` is not set\nhint: a job for a fork/);
      assert.match(scenario.prompts[0], /Empty lists are rare/);
    });

    test("a fork's job with no provider key reports that secrets are unavailable to forks", async () => {
      using scenario = await startScenario(ONE_BUG_FILES);
      await scenario.context.runSuccessfully("cct provider set peer api_key_env=PEER_KEY");
      const output = await scenario.runJob(undefined, scenario.forge.buildCiEnv({ isFork: true }));
      assert.equal(output.code, 3);
      assert.match(
        output.stdout + output.stderr,
        /PEER_KEY[^]*a job for a fork or for Dependabot gets no secrets/,
      );
    });

    test("a redirect to another origin is not followed", async () => {
      using scenario = await startScenario(BUG_FREE_FILES);
      let requestCount = 0;
      using otherServer = await startHttpServer((_body, _request, response) =>
        response.end(String(++requestCount)),
      );
      scenario.forge.faults.push({
        pattern: /^GET/,
        response: { status: 302, headers: { location: otherServer.url } },
      });
      const output = await scenario.runJob();
      assert.deepEqual([output.code, requestCount], [0, 0]);
      assert.match(output.stderr, /which does not get the token/);
    });

    test("an error that echoes the token does not print it", async () => {
      using scenario = await startScenario(BUG_FREE_FILES);
      scenario.forge.faults.push({
        pattern: /^GET/,
        response: { status: 401, body: { message: `Bad ${FORGE_TOKEN}` } },
      });
      const output = await scenario.runJob("CCT_LOG=debug cct review --comment");
      assert.match(output.stderr, /refused the token with HTTP 401/);
      assert.ok(!(output.stdout + output.stderr).includes(FORGE_TOKEN));
    });
  });

  describe(`${forgeName}: outside CI`, () => {
    test("the review posted to the branch's pull request excludes uncommitted edits", async () => {
      using scenario = await startScenario(ONE_BUG_FILES);
      scenario.context.writeFile("draft.txt", "uncommitted draft\n");
      assertCommentsArePosted(
        await scenario.context.runShell("cct review --comment", scenario.forge.buildLocalEnv()),
        1,
      );
      assert.deepEqual(listThreadLocations(scenario.forge), ["a.py:10"]);
      assert.doesNotMatch(scenario.prompts[0], /uncommitted draft/);
    });

    test("--head finds another user's pull request by its remote branch or its commit", async () => {
      using scenario = await startScenario(BUG_FREE_FILES);
      await scenario.context.runSuccessfully(
        "git update-ref refs/remotes/origin/work work && git checkout -q main",
      );
      for (const revision of ["origin/work", scenario.forge.headCommit]) {
        const command = `cct review --comment --head ${revision}`;
        assertCommentsArePosted(await scenario.context.runShell(command, scenario.forge.buildLocalEnv()), 0);
      }
    });

    test("a dry run posts nothing", async () => {
      using scenario = await startScenario(ONE_BUG_FILES);
      await scenario.context.runSuccessfully(
        "cct review --comment --dry-run",
        scenario.forge.buildLocalEnv(),
      );
      assert.deepEqual([scenario.forge.writeCount, scenario.prompts.length], [0, 0]);
    });

    test("unpushed commits are reviewed but not posted", async () => {
      using scenario = await startScenario(ONE_BUG_FILES);
      const command = "git commit -q --allow-empty -m unpushed && cct review --comment";
      const output = await scenario.context.runShell(command, scenario.forge.buildLocalEnv());
      assert.deepEqual([output.code, scenario.forge.writeCount], [1, 0]);
      assert.match(output.stderr, /hint: push or pull/);
    });

    test("a branch with no pull request is reviewed with a warning", async () => {
      using scenario = await startScenario(BUG_FREE_FILES);
      const command =
        "git checkout -qb other && git commit -q --allow-empty -m other && cct review --comment";
      const output = await scenario.context.runShell(command, scenario.forge.buildLocalEnv());
      assert.equal(output.code, 0);
      assert.match(output.stderr, /no open pull request or merge request was found for branch `other`/);
    });

    test("the token is not sent to a server that only a remote specifies", async () => {
      using scenario = await startScenario(BUG_FREE_FILES);
      const env = { GITHUB_TOKEN: FORGE_TOKEN, GITLAB_TOKEN: FORGE_TOKEN };
      const output = await scenario.context.runShell("cct review --comment", env);
      assert.deepEqual([output.code, scenario.forge.requests.length], [0, 0]);
      assert.match(output.stderr, /no git remote is on [^]*`GH_HOST` or `GITLAB_HOST`/);
    });
  });
}

describe("GitHub only", () => {
  async function startScenario(files) {
    const scenario = await new Scenario((context) => new MockGitHub(context, "cloud")).start();
    await scenario.push(files);
    return scenario;
  }

  test("the mock rejects a whole review for one line outside the diff", async () => {
    using scenario = await startScenario(ONE_BUG_FILES);
    const { forge } = scenario;
    const comments = [10, 55].map((line) => ({ path: "a.py", line, side: "RIGHT", body: "A remark." }));
    const response = await fetch(`${forge.url}/repos/acme/app/pulls/7/reviews`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${FORGE_TOKEN}`,
        "user-agent": "cct/0",
        "x-github-api-version": "2022-11-28",
      },
      body: JSON.stringify({ commit_id: forge.headCommit, event: "COMMENT", body: "A review.", comments }),
    });
    assert.deepEqual([response.status, forge.comments.length], [422, 0]);
  });

  for (const login of ["maintainer", "review-app[bot]"]) {
    test(`the comments of ${login} are recognised as cct's own`, async () => {
      using scenario = await startScenario(TWO_BUG_FILES);
      scenario.forge.login = login;
      await scenario.runJobAndPost(1);
      await scenario.runJobAndPost(1);
      assert.equal(scenario.forge.comments.length, 3);
    });
  }

  test("a review that was saved despite a 422 is not repeated", async () => {
    using scenario = await startScenario(TWO_BUG_FILES);
    scenario.forge.faults.push({
      pattern: INLINE_POST_PATTERN,
      response: scenario.forge.buildRejection(),
      isSaved: true,
    });
    await scenario.runJobAndPost(1);
    assert.equal(scenario.forge.ownThreads.length, 2);
  });

  test("a request is retried after the hourly rate limit resets", async () => {
    using scenario = await startScenario(BUG_FREE_FILES);
    const headers = {
      "x-ratelimit-remaining": "0",
      "x-ratelimit-reset": String(Math.ceil(Date.now() / 1000) + 2),
    };
    scenario.forge.faults.push({
      pattern: /^GET/,
      response: { status: 403, headers, body: { message: "Limit." } },
    });
    await scenario.runJobAndPost(0);
  });

  test("without `contents: write` a fixed finding is still marked", async () => {
    using scenario = await startScenario(ONE_BUG_FILES);
    scenario.forge.permissions.contents = "read";
    await scenario.runJobAndPost(1);
    await scenario.push(BUG_FREE_FILES);
    await scenario.runJobAndPost(0);
    assert.match(scenario.forge.ownThreads[0].body, /Fixed in/);
  });

  test("a fork's read-only token produces a warning annotation and the same verdict", async () => {
    using scenario = await startScenario(BUG_FREE_FILES);
    scenario.forge.permissions.pullRequests = "read";
    const env = scenario.forge.buildCiEnv({ isFork: true });
    const output = await scenario.runJob("cct review --comment --format github", env);
    assert.equal(output.code, 0);
    assert.match(output.stderr, /^::warning title=cct::.*HTTP 403.*a job for a fork/m);
  });

  test("a job for a comment's event reviews the pull request's head, not the checkout", async () => {
    using scenario = await startScenario(ONE_BUG_FILES);
    const env = scenario.forge.buildCiEnv();
    scenario.context.writeFile("../event.json", JSON.stringify({ issue: { number: 7, pull_request: {} } }));
    assertCommentsArePosted(
      await scenario.runJob("git checkout -q origin/main && cct review --comment", env),
      1,
    );
    assert.deepEqual(listThreadLocations(scenario.forge), ["a.py:10"]);
  });
});

describe("GitLab only", () => {
  test("findings are listed in the summary until GitLab has computed the diff", async () => {
    using scenario = await new Scenario((context) => new MockGitLab(context)).start();
    await scenario.push(ONE_BUG_FILES);
    scenario.forge.isDiffReady = false;
    await scenario.runJobAndPost(1);
    assert.match(scenario.forge.summaries[0].body, /Without an inline comment/);
    scenario.forge.isDiffReady = true;
    await scenario.runJobAndPost(1);
    assert.equal(scenario.forge.ownThreads.length, 1);
    assert.doesNotMatch(scenario.forge.summaries[0].body, /Without an inline comment/);
  });
});
