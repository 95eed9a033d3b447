// An HTTP server on loopback, and the mock reviewer that most tests run on it.

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export type ServerHandle = Disposable & { url: string };
type RequestHandler = (body: string, request: IncomingMessage, response: ServerResponse) => unknown;

export async function startHttpServer(handleRequest: RequestHandler): Promise<ServerHandle> {
  const server = createServer((request, response) => {
    text(request).then(
      (body) => handleRequest(body, request, response),
      () => response.destroy(),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}

/** Returns a reply that reports each added line of `prompt` that contains `BUG`. */
export function reviewByMarker(prompt: string): object {
  let file = "";
  const findings: object[] = [];
  for (const promptLine of prompt.split("\n")) {
    file = /^<<<DATA \w+ (.*?) \(/.exec(promptLine)?.[1] ?? file;
    const match = /^ *(\d+) \+(.*BUG.*)/.exec(promptLine);
    if (!match) continue;
    findings.push({
      priority: "P1",
      confidence: 90,
      category: "correctness",
      file,
      line: Number(match[1]),
      quote: match[2],
      problem: `${match[2]} divides by zero when the list is empty.`,
      fix: "Return 0 for an empty list.",
    });
  }
  const verdict = findings.length > 0 ? "FAIL" : "PASS";
  return { summary: "It does what was asked.", scope: "on-target", simplification: "", findings, verdict };
}

/** Formats a Chat Completions stream that has one chunk for each of `deltas`. */
export function formatChatStream(deltas: object[]): string {
  const formatChunk = (fields: object): string =>
    `data: ${JSON.stringify({ id: "mock", object: "chat.completion.chunk", created: 1, model: "m", ...fields })}\n\n`;
  const formatDelta = (delta: object, reason: string | null): string =>
    formatChunk({ choices: [{ index: 0, delta, finish_reason: reason }] });
  return [
    formatDelta({ role: "assistant" }, null),
    ...deltas.map((delta) => formatDelta(delta, null)),
    formatDelta({}, "stop"),
    formatChunk({ choices: [], usage: { prompt_tokens: 1000, completion_tokens: 100, total_tokens: 1100 } }),
    "data: [DONE]\n\n",
  ].join("");
}

export type MockReviewer = ServerHandle & {
  /** The length of each review request's body. */
  requestSizes: number[];
  /** The command that adds this reviewer to the profile as the default. */
  formatAddCommand: (name: string) => string;
};

/** Starts a reviewer that answers with `reviewByMarker` after `latencyMs`, and lists its model at once. */
export async function startReviewer(latencyMs = 0): Promise<MockReviewer> {
  const requestSizes: number[] = [];
  const server = await startHttpServer(async (body, request, response) => {
    if (request.method === "GET") return response.end(JSON.stringify({ data: [{ id: "m" }] }));
    requestSizes.push(body.length);
    const content = JSON.stringify(reviewByMarker(JSON.parse(body).messages.at(-1).content));
    if (latencyMs > 0) await sleep(latencyMs);
    return response
      .writeHead(200, { "content-type": "text/event-stream" })
      .end(formatChatStream([{ content }]));
  });
  const formatAddCommand = (name: string): string =>
    `cct provider add ${name} --base-url ${server.url}/v1 --model m --use`;
  return { ...server, requestSizes, formatAddCommand };
}
