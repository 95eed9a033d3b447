// The official SDKs judge both sides of the wire: they read the mock's streams, and their types check
// cct's requests.

import Anthropic from "@anthropic-ai/sdk";
import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { test } from "node:test";
import { Ollama } from "ollama";
import OpenAI from "openai";
import { LAB_DIRECTORY, TestContext } from "../lib/context.ts";
import { startHttpServer, startReviewer } from "../lib/server.ts";
import { loadStream } from "./streams.ts";

const REQUEST_MESSAGES = [{ role: "user", content: "Review this." }];
const EXPECTED_CALLS = [
  { name: "read_file", input: { path: "a.py", start_line: 1, end_line: 1 } },
  { name: "search", input: { pattern: "naïve ✓", path: null } },
];

/** Each reads one turn through an SDK's own stream accumulator. */
const SDK_READERS = {
  "openai-compatible": async (baseURL) => {
    const client = new OpenAI({ baseURL, apiKey: "dummy" });
    const completion = await client.chat.completions
      .stream({ model: "m", messages: REQUEST_MESSAGES })
      .finalChatCompletion();
    const { message, finish_reason } = completion.choices[0];
    return {
      text: message.content ?? "",
      calls: (message.tool_calls ?? []).map((call) => ({
        name: call.function.name,
        input: JSON.parse(call.function.arguments),
      })),
      isTruncated: finish_reason === "length",
      outputTokens: completion.usage.completion_tokens,
    };
  },
  "openai-responses": async (baseURL) => {
    const stream = new OpenAI({ baseURL, apiKey: "dummy" }).responses.stream({
      model: "m",
      input: REQUEST_MESSAGES,
    });
    let text = "";
    stream.on("response.output_text.delta", (event) => (text = event.snapshot));
    const response = await stream.finalResponse();
    const calls = response.output.filter((item) => item.type === "function_call");
    return {
      text,
      calls: calls.map((call) => ({ name: call.name, input: JSON.parse(call.arguments) })),
      isTruncated: response.incomplete_details?.reason === "max_output_tokens",
      outputTokens: response.usage.output_tokens,
    };
  },
  anthropic: async (baseURL) => {
    const client = new Anthropic({ baseURL, apiKey: "dummy" });
    const message = await client.messages
      .stream({ model: "m", max_tokens: 100, messages: REQUEST_MESSAGES })
      .finalMessage();
    const calls = message.content.filter((block) => block.type === "tool_use");
    return {
      text: message.content.find((block) => block.type === "text")?.text ?? "",
      calls: calls.map(({ name, input }) => ({ name, input })),
      isTruncated: message.stop_reason === "max_tokens",
      outputTokens: message.usage.output_tokens,
    };
  },
  ollama: async (host) => {
    const stream = await new Ollama({ host }).chat({ model: "m", messages: REQUEST_MESSAGES, stream: true });
    const chunks = await Array.fromAsync(stream);
    const calls = chunks.flatMap((chunk) => chunk.message.tool_calls ?? []);
    return {
      text: chunks.map((chunk) => chunk.message.content).join(""),
      calls: calls.map((call) => ({ name: call.function.name, input: call.function.arguments })),
      isTruncated: chunks.at(-1).done_reason === "length",
      outputTokens: chunks.at(-1).eval_count,
    };
  },
};

function sendStream(response, stream) {
  response.writeHead(200, { "content-type": "text/event-stream" }).end(stream);
}

for (const [providerType, readTurn] of Object.entries(SDK_READERS)) {
  test(`the SDK reads the mock's ${providerType} streams`, async () => {
    const turns = {};
    for (const name of ["text", "tool_calls", "truncated"]) {
      using server = await startHttpServer((_body, _request, response) =>
        sendStream(response, loadStream(providerType, name)),
      );
      turns[name] = await readTurn(server.url);
    }
    assert.equal(JSON.parse(turns.text.text).verdict, "PASS");
    assert.deepEqual(turns.tool_calls, {
      text: "",
      calls: EXPECTED_CALLS,
      isTruncated: false,
      outputTokens: 100,
    });
    assert.deepEqual(turns.truncated, {
      text: '{"summary"',
      calls: [],
      isTruncated: true,
      outputTokens: 100,
    });
  });
}

test("the SDK reads the lab reviewer's stream", async () => {
  using reviewer = await startReviewer();
  const turn = await SDK_READERS["openai-compatible"](reviewer.url);
  assert.equal(JSON.parse(turn.text).verdict, "PASS");
});

const REQUEST_TYPES = [
  {
    providerType: "openai-compatible",
    preset: "openai",
    sdkType: "OpenAI.Chat.ChatCompletionCreateParamsStreaming",
  },
  {
    providerType: "openai-responses",
    preset: "openai",
    sdkType: "OpenAI.Responses.ResponseCreateParamsStreaming",
  },
  { providerType: "anthropic", preset: "anthropic", sdkType: "Anthropic.MessageCreateParamsStreaming" },
  {
    providerType: "ollama",
    preset: "ollama",
    sdkType: "ChatRequest",
    // The server has these and its JavaScript SDK lacks them. `models/local.test.ts` sends them to a real server.
    untypedFields: ["truncate", "shift", "id", "index", "tool_call_id", "additionalProperties"],
  },
];

/** Returns the first, second and last request of a review with tools, then that of one without. */
async function recordRequests(context, providerType, preset) {
  const requests = [];
  // OpenAI itself sends no reasoning field, so its types cannot take one back.
  const toolStream = loadStream(providerType, "tool_calls").replaceAll(/"reasoning_content":"[^"]*"/g, "");
  using server = await startHttpServer((bodyText, request, response) => {
    if (request.url === "/api/show") return response.end("{}");
    const body = JSON.parse(bodyText);
    requests.push(body);
    const canCallTools = body.tools && !body.tool_choice;
    return sendStream(response, canCallTools ? toolStream : loadStream(providerType, "text"));
  });
  await context.runSuccessfully(`cct provider add p --preset ${preset} --type ${providerType} --model m --base-url ${server.url}
    echo two >>a.py && cct review && cct provider set p tools=false reasoning=low && cct review`);
  assert.ok(requests.length > 3 && !requests.at(-1).tools);
  return [...requests.slice(0, 2), ...requests.slice(-2)];
}

for (const { providerType, preset, sdkType, untypedFields = [] } of REQUEST_TYPES) {
  test(`${providerType} requests have the SDK's type`, async () => {
    using context = await TestContext.withRepository();
    const requests = await recordRequests(context, providerType, preset);
    const lines = [
      'import type OpenAI from "openai";',
      'import type Anthropic from "@anthropic-ai/sdk";',
      'import type { ChatRequest } from "ollama";',
    ];
    const omitUntypedField = (field, value) => (untypedFields.includes(field) ? undefined : value);
    for (const [index, request] of requests.entries()) {
      lines.push(
        `export const request${index}: ${sdkType} = ${JSON.stringify(request, omitUntypedField, 2)};`,
      );
    }
    // This proves that the check can fail.
    const invalidRequest = JSON.stringify({ ...requests[0], unknown_field: true }, omitUntypedField);
    lines.push("// @ts-expect-error", `export const invalid: ${sdkType} = ${invalidRequest};`);
    context.writeFile("../requests.mts", lines.join("\n"));
    symlinkSync(`${LAB_DIRECTORY}/node_modules`, `${context.root}/node_modules`);
    await context.runSuccessfully(
      "cd .. && node_modules/.bin/tsc --noEmit --strict --skipLibCheck --module nodenext requests.mts",
    );
  });
}
