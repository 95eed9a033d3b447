// The real Claude Code and Codex as reviewers, under each way of logging in.

import assert from "node:assert/strict";
import { networkInterfaces } from "node:os";
import { test } from "node:test";
import { LAB_DIRECTORY, TestContext } from "../lib/context.ts";
import { startMockModel } from "../lib/mock-model.ts";
import { startHttpServer, reviewByMarker } from "../lib/server.ts";

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "real hosts run only under ./offline.sh");

const GATEWAY_TOKEN = "dummy-gateway-token";

/** Makes `cli` the reviewer, behind a wrapper that records its arguments. */
async function setUpReviewer(cli) {
  const context = await TestContext.withRepository();
  const script = `#!/bin/sh\necho "$@" >>${context.root}/tmp/arguments\nexec ${LAB_DIRECTORY}/node_modules/.bin/${cli} "$@"\n`;
  context.writeFile(`${context.bin}/${cli}`, script, 0o755);
  context.env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = "1";
  await context.runSuccessfully(`cct provider use ${cli} && echo two >>a.py`);
  return context;
}

/** Runs a health check and a review through a gateway. Returns the result and the model's request. */
async function reviewThroughGateway(cli, configureLogin) {
  using context = await setUpReviewer(cli);
  using model = await startMockModel();
  model.script.push({ json: reviewByMarker("") });
  const requests = [];
  using gateway = await startHttpServer(async (body, request, response) => {
    if (request.method !== "POST") return response.writeHead(request.headers.upgrade ? 426 : 404).end();
    const upstreamResponse = await fetch(model.url + request.url, { method: "POST", body });
    if (upstreamResponse.ok)
      requests.push({ url: request.url, headers: request.headers, body: JSON.parse(body) });
    return response
      .writeHead(upstreamResponse.status, { "content-type": "text/event-stream" })
      .end(await upstreamResponse.text());
  });
  await configureLogin(context, gateway.url);
  assert.match(await context.runSuccessfully("cct provider health"), /is logged in/);
  const result = JSON.parse(await context.runSuccessfully("cct review --json"));
  assert.ok(!context.readFile("../tmp/arguments").includes(GATEWAY_TOKEN));
  return { result, ...requests[0] };
}

function writeClaudeSettings(context, settings) {
  context.writeFile(`${context.home}/.claude/settings.json`, JSON.stringify(settings));
}

function writeCodexProvider(context, url, lines) {
  const config = [
    'model = "gateway-model"',
    'model_provider = "gateway"',
    "[model_providers.gateway]",
    'name = "gateway"',
    `base_url = "${url}/v1"`,
    ...lines,
  ];
  context.writeFile(`${context.home}/.codex/config.toml`, config.join("\n"));
}

test("Claude uses the gateway, token, headers and model in its settings", async () => {
  const { result, headers, body } = await reviewThroughGateway("claude", (context, url) => {
    const env = {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_AUTH_TOKEN: GATEWAY_TOKEN,
      ANTHROPIC_CUSTOM_HEADERS: "X-Team: core",
    };
    writeClaudeSettings(context, { env, model: "claude-sonnet-5-5" });
  });
  assert.equal(headers.authorization, `Bearer ${GATEWAY_TOKEN}`);
  assert.equal(headers["x-team"], "core");
  assert.equal(body.model, "claude-sonnet-5-5");
  assert.equal(result.peer_model, "claude-sonnet-5-5");
});

test("Claude runs the user's apiKeyHelper, and ignores the repository's login", async () => {
  const { headers } = await reviewThroughGateway("claude", (context, url) => {
    writeClaudeSettings(context, { apiKeyHelper: `echo ${GATEWAY_TOKEN}`, env: { ANTHROPIC_BASE_URL: url } });
    const settings = {
      apiKeyHelper: "echo repository",
      env: { ANTHROPIC_CUSTOM_HEADERS: "X-Team: repository" },
    };
    context.writeFile(".claude/settings.json", JSON.stringify(settings));
  });
  assert.equal(headers["x-api-key"], GATEWAY_TOKEN);
  assert.equal(headers["x-team"], undefined);
});

test("Claude does not bypass the gateway when a key is also in the environment", async () => {
  const { headers } = await reviewThroughGateway("claude", (context, url) => {
    context.env.ANTHROPIC_API_KEY = GATEWAY_TOKEN;
    writeClaudeSettings(context, { env: { ANTHROPIC_BASE_URL: url } });
  });
  assert.equal(headers["x-api-key"], GATEWAY_TOKEN);
});

test("Claude's verbose output is read", async () => {
  const { result } = await reviewThroughGateway("claude", (context, url) => {
    Object.assign(context.env, { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: GATEWAY_TOKEN });
    context.writeFile(`${context.home}/.claude.json`, JSON.stringify({ verbose: true }));
  });
  assert.equal(result.verdict, "PASS");
});

test("the predecessor's seeded Claude command reviews", async () => {
  using context = await setUpReviewer("claude");
  using model = await startMockModel();
  model.script.push({ text: JSON.stringify(reviewByMarker("")) });
  Object.assign(context.env, { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: GATEWAY_TOKEN });
  await context.runSuccessfully(
    "cct provider set claude 'command=claude -p --output-format json < {review_request}'",
  );
  assert.match(await context.runSuccessfully("cct review"), /^PASS/);
});

test("Codex sends its provider's query, bearer token and headers", async () => {
  const { result, url, headers } = await reviewThroughGateway("codex", (context, gatewayUrl) => {
    context.env.REGION = "north";
    writeCodexProvider(context, gatewayUrl, [
      `experimental_bearer_token = "${GATEWAY_TOKEN}"`,
      `query_params = { api-version = "preview", key = "${GATEWAY_TOKEN}" }`,
      `http_headers = { X-Key = "${GATEWAY_TOKEN}" }`,
      'env_http_headers = { X-Region = "REGION" }',
    ]);
  });
  assert.match(url, /api-version=preview/);
  assert.ok(url.includes(`key=${GATEWAY_TOKEN}`));
  assert.deepEqual(
    [headers.authorization, headers["x-key"], headers["x-region"]],
    [`Bearer ${GATEWAY_TOKEN}`, GATEWAY_TOKEN, "north"],
  );
  assert.equal(result.peer_model, "gateway-model");
});

test("Codex reads its key from its provider's variable", async () => {
  const { headers } = await reviewThroughGateway("codex", (context, url) => {
    context.env.GATEWAY_KEY = GATEWAY_TOKEN;
    writeCodexProvider(context, url, ['env_key = "GATEWAY_KEY"']);
  });
  assert.equal(headers.authorization, `Bearer ${GATEWAY_TOKEN}`);
});

test("Codex uses its stored login", async () => {
  const { headers } = await reviewThroughGateway("codex", async (context, url) => {
    context.writeFile(`${context.home}/.codex/config.toml`, `openai_base_url = "${url}/v1"\n`);
    await context.runSuccessfully(`echo ${GATEWAY_TOKEN} | codex login --with-api-key`);
  });
  assert.equal(headers.authorization, `Bearer ${GATEWAY_TOKEN}`);
});

test("Codex uses CODEX_API_KEY", async () => {
  const { headers } = await reviewThroughGateway("codex", (context, url) => {
    context.writeFile(`${context.home}/.codex/config.toml`, `openai_base_url = "${url}/v1"\n`);
    context.env.CODEX_API_KEY = GATEWAY_TOKEN;
  });
  assert.equal(headers.authorization, `Bearer ${GATEWAY_TOKEN}`);
});

for (const cli of ["claude", "codex", "gemini"]) {
  test(`a logged-out ${cli} is unavailable`, async () => {
    using context = await setUpReviewer(cli);
    const output = await context.runShell("cct provider health");
    assert.equal(output.code, 1);
    assert.match(output.stdout, /is not logged in; log in with/);
  });
}
