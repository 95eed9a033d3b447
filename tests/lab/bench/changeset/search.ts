// The reviewer's `search` tool, timed at the mock model from its tool call to the request with the result.

import assert from "node:assert/strict";
import { startHttpServer } from "../../lib/server.ts";
import { measureMedians, printHeading, printRow } from "../measure.ts";
import { createRepository } from "./repository.ts";

const REVIEW_COUNT = 9;
/** The first search of a review also lists the tree. */
const SEARCH_CASES = [
  { description: "the first of a review", pattern: "part_9000_12" },
  { description: "a later one", pattern: "part_7000_24" },
  { description: "a regular expression", pattern: "def part_(5000|6000)_[0-9]+" },
];

function buildCompletion(turnIndex: number): object {
  const search = SEARCH_CASES[turnIndex];
  if (search === undefined) {
    const content = JSON.stringify({ findings: [], verdict: "PASS" });
    return { choices: [{ message: { role: "assistant", content }, finish_reason: "stop" }] };
  }
  const toolCall = {
    id: `call_${turnIndex}`,
    type: "function",
    function: { name: "search", arguments: JSON.stringify({ pattern: search.pattern }) },
  };
  const message = { role: "assistant", content: null, tool_calls: [toolCall] };
  return { choices: [{ message, finish_reason: "tool_calls" }] };
}

export async function run(): Promise<void> {
  const samplesMs: number[][] = SEARCH_CASES.map(() => []);
  const toolResults: string[] = [];
  let respondedAt = 0;
  using model = await startHttpServer((body, _, response) => {
    const receivedAt = performance.now();
    const messages: { role: string; content: string }[] = body ? JSON.parse(body).messages : [];
    const toolMessages = messages.filter((message) => message.role === "tool");
    if (toolMessages.length > 0) {
      samplesMs[toolMessages.length - 1].push(receivedAt - respondedAt);
      toolResults.push(toolMessages[toolMessages.length - 1].content);
    }
    response.end(JSON.stringify(buildCompletion(toolMessages.length)));
    respondedAt = performance.now();
  });
  using context = await createRepository(10_000, model.url);
  context.writeFile("b.py", "new\n");
  for (let index = 0; index < REVIEW_COUNT; index++) await context.runSuccessfully("cct review --fresh");
  assert.equal(toolResults.length, REVIEW_COUNT * SEARCH_CASES.length);
  for (const result of toolResults) assert.match(result, /def part_\d+/);
  printHeading("`search` in 10,000 files");
  for (const [index, { description, pattern }] of SEARCH_CASES.entries()) {
    const [grepMs] = await measureMedians(context, [`git grep -nE "${pattern}"`]);
    const medianMs = samplesMs[index].toSorted((left, right) => left - right)[REVIEW_COUNT >> 1];
    printRow(`\`search\`, ${description}`, medianMs, "`git grep`", grepMs);
  }
}
