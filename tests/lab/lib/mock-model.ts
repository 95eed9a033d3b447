// A scripted mock of the streaming APIs that the hosts call.

import { startHttpServer, type ServerHandle } from "./server.ts";

type ToolCall = { tool: string; input: object; namespace?: string };
type ModelOutput = { text: string } | ToolCall;
/** One model turn: text, a call of the host's shell or of a named tool, or a structured reply. */
export type ScriptedTurn = ModelOutput | { shell: string } | { json: object };

export type RequestBody = { tools?: object[] };

export type MockModel = ServerHandle & {
  /** The turns that are still to be sent. When it is empty, the model replies "Done.". */
  script: ScriptedTurn[];
  /** For each scripted request, all of its strings, joined. */
  requests: string[];
  /** Answers a request outside `script`, such as a subagent's. `undefined` leaves it to `script`. */
  intercept: (
    requestText: string,
    body: RequestBody,
  ) => ScriptedTurn | undefined | Promise<ScriptedTurn | undefined>;
};

type WireFormat = {
  route: string;
  buildShellCall: (command: string, bodyText: string) => ToolCall;
  buildEvents: (output: ModelOutput, id: number) => (object | string)[];
};

const ANTHROPIC_MESSAGES: WireFormat = {
  route: "/v1/messages",
  buildShellCall: (command) => ({ tool: "Bash", input: { command } }),
  buildEvents: (output, id) => {
    const usage = { input_tokens: 100, output_tokens: 10 };
    const isText = "text" in output;
    const block = isText
      ? { type: "text", text: "" }
      : { type: "tool_use", id: `toolu_${id}`, name: output.tool, input: {} };
    const delta = isText
      ? { type: "text_delta", text: output.text }
      : { type: "input_json_delta", partial_json: JSON.stringify(output.input) };
    const message = {
      id: `msg_${id}`,
      type: "message",
      role: "assistant",
      model: "mock",
      content: [],
      usage,
    };
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: isText ? "end_turn" : "tool_use" }, usage },
      { type: "message_stop" },
    ];
  },
};

const OPENAI_RESPONSES: WireFormat = {
  route: "/responses",
  buildShellCall: (command) => ({ tool: "exec_command", input: { cmd: command } }),
  buildEvents: (output, id) => {
    const item =
      "text" in output
        ? {
            type: "message",
            id: `msg_${id}`,
            role: "assistant",
            content: [{ type: "output_text", text: output.text }],
          }
        : {
            type: "function_call",
            call_id: `call_${id}`,
            name: output.tool,
            namespace: output.namespace,
            arguments: JSON.stringify(output.input),
          };
    const usage = { input_tokens: 100, output_tokens: 10, total_tokens: 110 };
    return [
      { type: "response.created", response: { id: `resp_${id}` } },
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response: { id: `resp_${id}`, usage } },
    ];
  },
};

const OPENAI_CHAT: WireFormat = {
  route: "/chat/completions",
  buildShellCall: (command, bodyText) => ({
    tool: bodyText.includes('"name":"run_shell_command"') ? "run_shell_command" : "bash",
    input: { command, description: "Run a command" },
  }),
  buildEvents: (output, id) => {
    const isText = "text" in output;
    const delta = isText
      ? { content: output.text }
      : {
          tool_calls: [
            {
              index: 0,
              id: `call_${id}`,
              type: "function",
              function: { name: output.tool, arguments: JSON.stringify(output.input) },
            },
          ],
        };
    const chunk = { id: `chat_${id}`, object: "chat.completion.chunk", created: 1, model: "mock" };
    const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
    return [
      { ...chunk, choices: [{ index: 0, delta: { role: "assistant", ...delta }, finish_reason: null }] },
      { ...chunk, choices: [{ index: 0, delta: {}, finish_reason: isText ? "stop" : "tool_calls" }], usage },
      "[DONE]",
    ];
  },
};

const GEMINI_CONTENT: WireFormat = {
  route: ":streamGenerateContent",
  buildShellCall: (command) => ({ tool: "run_shell_command", input: { command } }),
  buildEvents: (output, id) => {
    const part = "text" in output ? output : { functionCall: { name: output.tool, args: output.input } };
    const candidates = [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }];
    const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 };
    return [{ responseId: `resp_${id}`, candidates, usageMetadata }];
  },
};

const WIRE_FORMATS = [ANTHROPIC_MESSAGES, OPENAI_RESPONSES, OPENAI_CHAT, GEMINI_CONTENT];

function collectStrings(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(collectStrings) : [];
}

function resolveTurn(turn: ScriptedTurn, format: WireFormat, bodyText: string): ModelOutput {
  if ("shell" in turn) return format.buildShellCall(turn.shell, bodyText);
  if (!("json" in turn)) return turn;
  if (bodyText.includes('"StructuredOutput"')) return { tool: "StructuredOutput", input: turn.json };
  return { text: JSON.stringify(turn.json) };
}

function formatEvent(event: object | string): string {
  if (typeof event === "string") return `data: ${event}\n\n`;
  return `${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}

export async function startMockModel(): Promise<MockModel> {
  let responseCount = 0;
  const server = await startHttpServer(async (bodyText, request, response) => {
    const format = WIRE_FORMATS.find(({ route }) => request.url?.split("?")[0].endsWith(route));
    // Codex tries a WebSocket first, and 426 makes it fall back at once.
    if (!format || request.method !== "POST")
      return response.writeHead(request.headers.upgrade ? 426 : 404).end();
    const body: RequestBody = JSON.parse(bodyText);
    const requestText = collectStrings(body).join("\n");
    let turn = await model.intercept(requestText, body);
    if (!turn) {
      model.requests.push(requestText);
      turn = model.script.shift() ?? { text: "Done." };
    }
    const events = format.buildEvents(resolveTurn(turn, format, bodyText), ++responseCount);
    response.writeHead(200, { "content-type": "text/event-stream" });
    return response.end(events.map(formatEvent).join(""));
  });
  const model: MockModel = { ...server, script: [], requests: [], intercept: () => undefined };
  return model;
}
