// cct beside open-code-review, on the same changes and the same mock model.
//
// The model gives each tool the shortest valid answer that finds nothing. open-code-review runs with its
// default settings, as its native binary without the Node.js wrapper. The section has only loopback.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { globSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LAB_DIRECTORY, type TestContext } from "../../lib/context.ts";
import { startHttpServer } from "../../lib/server.ts";
import { createRepository, formatSourcePath, generateSource } from "../changeset/repository.ts";

type ChatRequest = { messages: { content: unknown }[]; tools?: { function: { name: string } }[] };
type ModelState = { latencyMs: number; changedPaths: string[]; requestSizes: number[] };
type ReviewMeasurement = { durationMs: number; requestCount: number; byteCount: number };
type ChangeSize = { fileCount: number; addedLineCount: number };

const REPOSITORY_FILE_COUNT = 1000;
const MAX_GROUP_FILE_COUNT = 10;
const CHANGE_CASES: ChangeSize[] = [
  { fileCount: 1, addedLineCount: 4 },
  { fileCount: 3, addedLineCount: 12 },
  { fileCount: 10, addedLineCount: 4 },
  { fileCount: 10, addedLineCount: 24 },
  { fileCount: 50, addedLineCount: 24 },
];
const LATENCY_CASES = [
  { latencyMs: 0, runCount: 5 },
  { latencyMs: 1000, runCount: 1 },
];

function buildMessage(request: ChatRequest, changedPaths: string[]): object {
  const toolNames = (request.tools ?? []).map((tool) => tool.function.name);
  if (toolNames.includes("read_file")) return { content: JSON.stringify({ findings: [], verdict: "PASS" }) };
  if (toolNames.includes("task_done")) {
    const call = { name: "task_done", arguments: JSON.stringify({ state: "DONE" }) };
    return { content: null, tool_calls: [{ id: "call_0", type: "function", function: call }] };
  }
  // open-code-review's grouping step gets the fewest groups that it allows. Its planning step accepts any text.
  const indexGroups = Map.groupBy(changedPaths.keys(), (index) => Math.floor(index / MAX_GROUP_FILE_COUNT));
  const groups = Array.from(indexGroups, ([label, files]) => ({ label: `group ${label}`, files }));
  return { content: JSON.stringify(groups) };
}

async function measureCommand(
  context: TestContext,
  model: ModelState,
  command: string,
  runCount: number,
): Promise<ReviewMeasurement> {
  const durationsMs: number[] = [];
  for (let index = 0; index < runCount; index++) {
    model.requestSizes.length = 0;
    const startTime = performance.now();
    const output = await context.runSuccessfully(command);
    durationsMs.push(performance.now() - startTime);
    for (const path of model.changedPaths) assert.ok(output.includes(path), `${path} is not in:\n${output}`);
  }
  return {
    durationMs: durationsMs.toSorted((left, right) => left - right)[runCount >> 1],
    requestCount: model.requestSizes.length,
    byteCount: model.requestSizes.reduce((total, size) => total + size, 0),
  };
}

function formatMeasurement({ durationMs, requestCount, byteCount }: ReviewMeasurement): string {
  return `${durationMs.toFixed(0)} ms | ${requestCount} | ${(byteCount / 1000).toFixed(0)} kB`;
}

async function applyChange(context: TestContext, change: ChangeSize): Promise<string[]> {
  await context.runSuccessfully("git checkout -q .");
  const paths = Array.from({ length: change.fileCount }, (_, index) => formatSourcePath(index));
  for (const [index, path] of paths.entries()) {
    context.writeFile(path, generateSource(index, 48 + change.addedLineCount));
  }
  return paths;
}

async function compareTools(): Promise<void> {
  const [binaryPath] = globSync(join(LAB_DIRECTORY, "node_modules/@alibaba-group/ocr-*/bin/*"));
  assert.ok(binaryPath, "open-code-review is not installed; run `npm ci` in tests/lab");
  const model: ModelState = { latencyMs: 0, changedPaths: [], requestSizes: [] };
  using server = await startHttpServer(async (body, request, response) => {
    response.setHeader("content-type", "application/json");
    if (request.method === "GET") return response.end(JSON.stringify({ data: [{ id: "m" }] }));
    model.requestSizes.push(Buffer.byteLength(body));
    const message = { role: "assistant", ...buildMessage(JSON.parse(body), model.changedPaths) };
    if (model.latencyMs > 0) await sleep(model.latencyMs);
    const choice = { index: 0, message, finish_reason: "tool_calls" in message ? "tool_calls" : "stop" };
    return response.end(JSON.stringify({ id: "mock", model: "m", choices: [choice] }));
  });
  using context = await createRepository(REPOSITORY_FILE_COUNT, server.url);
  Object.assign(context.env, {
    OCR_LLM_URL: `${server.url}/v1/chat/completions`,
    OCR_LLM_TOKEN: "unused",
    OCR_LLM_MODEL: "m",
    OCR_USE_ANTHROPIC: "false",
  });
  console.log("\n### Beside open-code-review\n");
  console.log("| Change | Latency | cct | Requests | Sent | open-code-review | Requests | Sent | Speed-up |");
  console.log("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
  for (const change of CHANGE_CASES) {
    model.changedPaths = await applyChange(context, change);
    for (const { latencyMs, runCount } of LATENCY_CASES) {
      model.latencyMs = latencyMs;
      const cct = await measureCommand(context, model, "cct review --fresh --json", runCount);
      const openCodeReviewMeasurement = await measureCommand(
        context,
        model,
        `'${binaryPath}' review --format json`,
        runCount,
      );
      // It falls back to one conversation for each file if it rejects the groups, which would be unfair.
      assert.ok(
        openCodeReviewMeasurement.requestCount <= 1 + 2 * Math.ceil(change.fileCount / MAX_GROUP_FILE_COUNT),
      );
      const description = `${change.fileCount} × ${change.addedLineCount} added lines`;
      const speedup = (openCodeReviewMeasurement.durationMs / cct.durationMs).toFixed(2);
      const cells = [
        description,
        `${latencyMs / 1000} s`,
        formatMeasurement(cct),
        formatMeasurement(openCodeReviewMeasurement),
        speedup,
      ];
      console.log(`| ${cells.join(" | ")} |`);
    }
  }
}

export async function run(): Promise<void> {
  execFileSync(join(LAB_DIRECTORY, "offline.sh"), [process.execPath, import.meta.filename], {
    stdio: "inherit",
  });
}

if (import.meta.main) await compareTools();
