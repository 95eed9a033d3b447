// A review with three tool turns in a repository of 10,000 files, at one second for each turn.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { startHttpServer } from "../../lib/server.ts";
import { createRepository, formatSourcePath, generateSource } from "../changeset/repository.ts";
import { printHeading, printRow } from "../measure.ts";

type ScriptedCall = { name: string; arguments: object };
type ChatRequest = { messages: { role: string; content: string | null }[]; tools: object[] };

const LATENCY_MS = 1000;
const REVIEW_COUNT = 3;
const TOOL_TURNS: ScriptedCall[][] = [
  [
    { name: "search", arguments: { pattern: "def part_9000_12" } },
    { name: "list_files", arguments: { path: "src/d90" } },
  ],
  [9000, 9001, 9002].map((index) => ({ name: "read_file", arguments: { path: formatSourcePath(index) } })),
  [{ name: "search", arguments: { pattern: "part_(5000|6000)_[0-9]+" } }],
];
const TURN_COUNT = TOOL_TURNS.length + 1;

function buildCompletion(turnIndex: number): object {
  const calls = TOOL_TURNS[turnIndex];
  if (calls === undefined) {
    const content = JSON.stringify({ findings: [], verdict: "PASS" });
    return { choices: [{ message: { role: "assistant", content }, finish_reason: "stop" }] };
  }
  const toolCalls = calls.map((call, callIndex) => ({
    id: `call_${turnIndex}_${callIndex}`,
    type: "function",
    function: { name: call.name, arguments: JSON.stringify(call.arguments) },
  }));
  const message = { role: "assistant", content: null, tool_calls: toolCalls };
  return { choices: [{ message, finish_reason: "tool_calls" }] };
}

/** Fails unless each request starts with the previous one, and every tool call succeeded. */
function assertAppendOnly(requests: ChatRequest[]): void {
  assert.equal(requests.length, TURN_COUNT);
  for (const [index, request] of requests.slice(1).entries()) {
    const previousRequest = requests[index];
    assert.deepEqual(request.tools, previousRequest.tools);
    assert.deepEqual(request.messages.slice(0, previousRequest.messages.length), previousRequest.messages);
    for (const message of request.messages.filter(({ role }) => role === "tool")) {
      assert.match(message.content ?? "", /src\/d\d+\/f\d+\.py/);
    }
  }
}

export async function run(): Promise<void> {
  const requests: ChatRequest[] = [];
  using model = await startHttpServer(async (body, httpRequest, response) => {
    if (httpRequest.method === "GET") return response.end(JSON.stringify({ data: [{ id: "m" }] }));
    const request: ChatRequest = JSON.parse(body);
    requests.push(request);
    await sleep(LATENCY_MS);
    const turnIndex = request.messages.filter(({ role }) => role === "assistant").length;
    return response.end(JSON.stringify(buildCompletion(turnIndex)));
  });
  using context = await createRepository(10_000, model.url);
  for (let index = 0; index < 5; index++) {
    context.writeFile(formatSourcePath(index), `${generateSource(index, 48)}checked = True\n`);
  }
  const durationsMs: number[] = [];
  for (let index = 0; index < REVIEW_COUNT; index++) {
    const startTime = performance.now();
    await context.runSuccessfully("cct review --fresh");
    durationsMs.push(performance.now() - startTime);
    assertAppendOnly(requests.splice(0));
  }
  printHeading("Tool turns in 10,000 files");
  printRow(
    "`review` with three tool turns; each request only appends to the last",
    durationsMs.toSorted((left, right) => left - right)[REVIEW_COUNT >> 1],
    `${TURN_COUNT} turns of 1 s`,
    TURN_COUNT * LATENCY_MS,
  );
}
