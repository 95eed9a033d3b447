// The instructions that the real Codex loads from a project.

import assert from "node:assert/strict";
import { networkInterfaces } from "node:os";
import { test } from "node:test";
import { TestContext } from "../lib/context.ts";

test("Codex loads its fallback file and the loader after `reviewer install`", async () => {
  assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "real hosts run only under ./offline.sh");
  using context = await TestContext.withRepository();
  context.linkProgram("codex");
  const config = [
    'project_doc_fallback_filenames = ["CLAUDE.md"]',
    'model_provider = "unused"',
    'model_providers.unused = { name = "unused", base_url = "http://127.0.0.1:9/v1" }',
    "analytics.enabled = false",
    "features.plugins = false",
  ];
  context.writeFile(`${context.home}/.codex/config.toml`, `${config.join("\n")}\n`);
  context.writeFile("CLAUDE.md", "Amounts are in cents.\n");
  await context.runSuccessfully("cct reviewer install --codex");
  // This command prints the request's input and calls no model.
  const promptInput = await context.runSuccessfully("codex debug prompt-input Hello");
  assert.match(promptInput, /Amounts are in cents[^]*First read `docs\/CODE_REVIEW.md`/);
});
