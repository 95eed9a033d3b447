// Health checks of slow providers, which run in parallel.

import { setTimeout as sleep } from "node:timers/promises";
import { TestContext } from "../../lib/context.ts";
import { formatChatStream, startHttpServer, reviewByMarker } from "../../lib/server.ts";
import { compareWithBaseline, printHeading, type Baseline } from "../measure.ts";

const LATENCY_MS = 500;
const PROVIDER_COUNT = 8;

export async function run(): Promise<void> {
  using context = await TestContext.withRepository();
  using server = await startHttpServer(async (_body, request, response) => {
    await sleep(LATENCY_MS);
    if (request.method === "GET") return response.end(JSON.stringify({ data: [{ id: "m" }] }));
    return response.end(formatChatStream([{ content: JSON.stringify(reviewByMarker("")) }]));
  });
  for (let index = 0; index < PROVIDER_COUNT; index++) {
    await context.runSuccessfully(
      `cct provider add p${index} --preset deepseek --base-url ${server.url} --use`,
    );
  }
  await context.runSuccessfully("cct setup --claude-code");
  printHeading("Providers that take half a second");
  const baseline: Baseline = { name: "health of one", command: "cct provider health p0" };
  await compareWithBaseline(context, "`provider health`, eight providers", "cct provider health", baseline);
  await compareWithBaseline(context, "`provider probe`", "cct provider probe p0", baseline);
  await compareWithBaseline(context, "`doctor`", "cct doctor", baseline);
}
