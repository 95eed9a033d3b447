// Real Ollama and llama-server with a tiny real model. These test the protocol, not the model's judgement.

import assert from "node:assert/strict";
import { test } from "node:test";
import { TestContext } from "../lib/context.ts";
import { startHttpServer } from "../lib/server.ts";
import { loadStream } from "../providers/streams.ts";

const { OLLAMA_URL, LLAMA_URL, LOCAL_MODEL } = process.env;
assert.ok(
  OLLAMA_URL && LLAMA_URL && LOCAL_MODEL,
  "start the servers with ./local-models.sh, and export what it prints",
);

/** The tiny model repeats itself up to any limit, so the schema allows only a short reply. */
const SCHEMA_LENGTH_LIMITS = "summary.maxLength = 40, simplification.maxLength = 1, findings.maxItems = 0";

const LOCAL_MODEL_SERVERS = [
  { preset: "ollama", providerType: "ollama", url: OLLAMA_URL, contextTokens: 8192, schemaPath: "format" },
  {
    preset: "llama.cpp",
    providerType: "openai-compatible",
    url: LLAMA_URL,
    contextTokens: 6144,
    schemaPath: "response_format.json_schema.schema",
  },
];

async function setUpProvider(preset, url, keys) {
  const context = await TestContext.withRepository();
  await context.runSuccessfully(`cct provider add local --preset ${preset} --base-url ${url} --model ${LOCAL_MODEL} --use
    cct provider set local temperature=0 ${keys} && echo two >>a.py`);
  return context;
}

/** A proxy to `url`. `selectStream` may answer a chat request itself; the others are recorded. */
async function startProxy(url, selectStream = () => undefined) {
  const exchanges = [];
  const server = await startHttpServer(async (body, request, response) => {
    const isChat = request.url.includes("/chat");
    const stream = isChat ? selectStream() : undefined;
    if (stream) return response.end(stream);
    const upstreamResponse = await fetch(new URL(request.url, url), {
      method: request.method,
      body: body || undefined,
    });
    const text = await upstreamResponse.text();
    if (isChat) exchanges.push({ request: JSON.parse(body), status: upstreamResponse.status, text });
    return response.writeHead(upstreamResponse.status).end(text);
  });
  return { ...server, url: server.url + new URL(url).pathname, exchanges };
}

for (const { preset, providerType, url, contextTokens, schemaPath } of LOCAL_MODEL_SERVERS) {
  test(`${preset} is healthy`, async () => {
    using context = await setUpProvider(preset, url, "");
    assert.match(await context.runSuccessfully("cct provider health"), /serves smol/);
  });

  test(`${preset} reports its context, and streams a reply`, async () => {
    using proxy = await startProxy(url);
    const providerSettings = `tools=false 'body={ ${schemaPath}.properties = { ${SCHEMA_LENGTH_LIMITS} } }'`;
    using context = await setUpProvider(preset, proxy.url, providerSettings);
    const output = await context.runShell("cct review --json", { CCT_LOG: "debug" });
    const result = JSON.parse(output.stdout);
    assert.equal(output.code, result.verdict === "PASS" ? 0 : 1, output.stdout);
    assert.match(output.stderr, new RegExp(`context_tokens=${contextTokens}`));
    assert.equal(result.peer_model, LOCAL_MODEL);
    assert.ok(result.usage.input_tokens > 500 && result.usage.output_tokens > 10, output.stdout);
    assert.ok(proxy.exchanges[0].text.match(/"content"/g).length > 10, proxy.exchanges[0].text);
  });

  test(`${preset} accepts a transcript with tool calls and their results`, async () => {
    // The model is too small to call a tool, so only the second turn goes to the real server.
    const streams = [loadStream(providerType, "tool_calls"), undefined];
    using proxy = await startProxy(url, () =>
      streams.length > 0 ? streams.shift() : loadStream(providerType, "text"),
    );
    using context = await setUpProvider(preset, proxy.url, "max_tokens=128");
    await context.runSuccessfully("cct review");
    const [{ request, status, text }] = proxy.exchanges;
    assert.deepEqual(
      request.messages.map((message) => message.role),
      ["system", "user", "assistant", "tool", "tool"],
    );
    assert.equal(request.tools.length, 3);
    assert.equal(status, 200, text);
    assert.match(text, /"(done|finish)_reason":"(stop|length|tool_calls)"/);
  });

  test(`a prompt that exceeds ${preset}'s context prevents a PASS`, async () => {
    using context = await setUpProvider(preset, url, "tools=false");
    // Each digit is a token, so this fits cct's estimate in bytes and only the server can refuse it.
    context.writeFile("digits.txt", `${"7".repeat(contextTokens)}\n`);
    using proxy = await startProxy(url, () => (proxy.exchanges.length > 0 ? "{}" : undefined));
    await context.runSuccessfully(`cct provider set local base_url=${proxy.url}`);
    const output = await context.runShell("cct review");
    assert.notEqual(output.code, 0, output.stdout);
    assert.equal(proxy.exchanges[0].status, 400);
    assert.match(proxy.exchanges[0].text, /exceeds the (available )?context/);
  });
}
