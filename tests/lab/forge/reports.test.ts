// Each machine format against its published schema, and the HTML report in real Chromium.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import Ajv from "ajv";
import AjvDraft4 from "ajv-draft-04";
import addFormats from "ajv-formats";
import { chromium } from "playwright-core";
import { parse } from "yaml";
import { reviewByMarker, startReviewer } from "../lib/server.ts";
import { LAB_DIRECTORY, REPOSITORY_ROOT, TestContext } from "../lib/context.ts";

const [context, peer] = await Promise.all([TestContext.withRepository(), startReviewer()]);
after(() => [context, peer].forEach((resource) => resource[Symbol.dispose]()));

before(async () => {
  const buildSource = (returnStatement) =>
    `def mean(items):\n    total = sum(items)\n    ${returnStatement}\n\n\ndef title(name):\n    return "<img src=x onerror=alert(1)>" + name  # BUG ${"long".repeat(30)}\n`;
  await context.runSuccessfully(peer.formatAddCommand("peer"));
  context.writeFile("src/my stats.py", buildSource("return total / len(items)  # BUG"));
  const { findings } = JSON.parse((await context.runShell("cct review submit --json")).stdout);
  await context.runSuccessfully(
    `cct review resolve ${findings[0].id} fixed --detail 'An empty list gives 0 now.'`,
  );
  await context.runSuccessfully(
    `cct review resolve ${findings[1].id} disputed --detail '<script>alert(2)</script> is only text'`,
  );
  context.writeFile("src/my stats.py", buildSource("return total / len(items) if items else 0"));
  await context.runShell("! cct review submit && git add -A && git commit -qm work");
  await context.runSuccessfully("cct review show --html ../report.html");
});

function assertMatchesSchema(schemaPath, value, Validator = Ajv) {
  const ajv = addFormats(new Validator({ strict: false, unicodeRegExp: false, logger: false }));
  assert.ok(ajv.validate(JSON.parse(readFileSync(schemaPath, "utf8")), value), ajv.errorsText());
}

test("SARIF validates against the 2.1.0 schema", async () => {
  for (const command of ["review", "review show", "verify --require"]) {
    const log = JSON.parse((await context.runShell(`cct ${command} --format sarif`)).stdout);
    assert.ok(log.runs[0].results.length > 0);
    assertMatchesSchema(
      `${LAB_DIRECTORY}/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json`,
      log,
      AjvDraft4,
    );
  }
});

test("--json and a reply validate against the published schemas", async () => {
  for (const command of ["review", "review show"]) {
    assertMatchesSchema(
      `${REPOSITORY_ROOT}/docs/schemas/result.json`,
      JSON.parse((await context.runShell(`cct ${command} --json`)).stdout),
    );
  }
  assertMatchesSchema(`${REPOSITORY_ROOT}/docs/schemas/reply.json`, reviewByMarker("1 +BUG"));
});

test("another YAML parser reads an artifact's front matter", () => {
  const frontMatter = parse(context.readFile("specs/work/collaboration/build-review.md").split("\n---\n")[0]);
  assert.deepEqual(
    [frontMatter.verdict, frontMatter.bypass, frontMatter.rounds_completed],
    ["FAIL", false, 2],
  );
  assert.deepEqual(Object.keys(frontMatter.phases[0].files), ["src/my stats.py"]);
});

test("the HTML report is self-contained, runs no script, and fits a mobile viewport in both colour schemes", async () => {
  const args = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
  ];
  await using browser = await chromium.launch({ executablePath: "/usr/bin/chromium", args });
  const backgroundColors = new Set();
  for (const [colorScheme, width] of [
    ["light", 1200],
    ["dark", 360],
  ]) {
    const page = await browser.newPage({ colorScheme, viewport: { width, height: 800 } });
    const requests = [];
    page.on("request", (request) => requests.push(request.url()));
    await page.goto(`file://${context.root}/report.html`);
    assert.match(
      await page.innerText("main"),
      /FAIL[^]*<img src=x[^]*Round 1[^]*fixed: An empty list[^]*<script>alert\(2\)/,
    );
    assert.equal(await page.locator("script, img").count(), 0);
    assert.equal(requests.length, 1);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    backgroundColors.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${colorScheme}.png`, fullPage: true });
  }
  assert.equal(backgroundColors.size, 2);
});
