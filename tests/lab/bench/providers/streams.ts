// Parsing a long stream. The mock sends it at once, where a model would take minutes.

import { TestContext } from "../../lib/context.ts";
import { formatChatStream, startHttpServer, reviewByMarker } from "../../lib/server.ts";
import { compareWithBaseline, printHeading, type Baseline } from "../measure.ts";

const REASONING_TOKEN_COUNT = 40_000;

export async function run(): Promise<void> {
  using context = await TestContext.withRepository();
  const deltas: object[] = Array.from({ length: REASONING_TOKEN_COUNT }, () => ({
    reasoning_content: "word ",
  }));
  const stream = formatChatStream([...deltas, { content: JSON.stringify(reviewByMarker("")) }]);
  using server = await startHttpServer((_body, _request, response) => response.end(stream));
  await context.runSuccessfully(
    `cct provider add p --preset deepseek --base-url ${server.url} && echo two >>a.py`,
  );
  context.writeFile(
    `${context.root}/parse.js`,
    `fetch("${server.url}").then((response) => response.text()).then((text) => {
      for (const event of text.split("\\n\\n")) if (event.startsWith("data: {")) JSON.parse(event.slice(6));
    });`,
  );
  printHeading("A long stream");
  const baseline: Baseline = {
    name: "Node.js fetching and parsing it",
    command: `node ${context.root}/parse.js`,
  };
  await compareWithBaseline(context, "`review`, 40,000 reasoning events", "cct review --fresh", baseline);
}
