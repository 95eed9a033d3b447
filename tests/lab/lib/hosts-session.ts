// A repository with one real host, cct's hooks, a mock model and a mock reviewer.

import { TestContext } from "./context.ts";
import { HOST_DRIVERS, installHosts, trustCodexHooks, type HostName } from "./hosts.ts";
import { startMockModel, type MockModel, type RequestBody, type ScriptedTurn } from "./mock-model.ts";
import { startReviewer, type MockReviewer } from "./server.ts";
import { Terminal, waitUntil } from "./tmux.ts";

export const SUBMIT_TURN: ScriptedTurn = { shell: "cct review submit" };
export const WRITE_BUG_TURN: ScriptedTurn = { shell: "echo BUG > b.py" };
export const WRITE_FIX_TURN: ScriptedTurn = { shell: "echo fixed > b.py" };
export const STOP_TURN: ScriptedTurn = { text: "Finished." };

/** Part of every block's reason. */
export const BLOCK_PATTERN: RegExp = /cct: you cannot stop yet/;

/** Text that each host's screen shows once it accepts input. */
const READY_PATTERNS: Record<HostName, RegExp> = {
  claude: /shift\+tab to cycle|for shortcuts/,
  codex: /for shortcuts/,
  gemini: /Type your message/,
  copilot: /\/ commands/,
  qwen: /Type your message/,
  pi: /cct\.js/,
  opencode: /Ask anything/,
};

/** Whether a host sent the request for its own use, such as for a session's title. */
export function isAuxiliaryRequest(requestText: string, body: RequestBody): boolean {
  const isCodexRequest = "input" in body;
  return isCodexRequest ? /concise[^\n]*title/i.test(requestText) : !body.tools?.length;
}

export class HostSession implements Disposable {
  readonly host: HostName;
  readonly context: TestContext;
  readonly model: MockModel;
  readonly reviewer: MockReviewer;
  #terminal: Terminal | undefined;

  private constructor(host: HostName, context: TestContext, model: MockModel, reviewer: MockReviewer) {
    this.host = host;
    this.context = context;
    this.model = model;
    this.reviewer = reviewer;
  }

  /** Runs `cct setup` for `host`, and adds the default provider `peer`. */
  static async create(host: HostName): Promise<HostSession> {
    const context = await TestContext.withRepository();
    const model = await startMockModel();
    const reviewer = await startReviewer();
    model.intercept = (requestText, body) =>
      isAuxiliaryRequest(requestText, body) ? { text: "Title" } : undefined;
    installHosts(context, model, [host]);
    await context.runSuccessfully(
      `cct setup ${HOST_DRIVERS[host].setupFlag} && ${reviewer.formatAddCommand("peer")}`,
    );
    if (host === "codex") await trustCodexHooks(context);
    return new HostSession(host, context, model, reviewer);
  }

  /** What the user types for the installed command `command`. */
  formatCommand(command: string): string {
    return HOST_DRIVERS[this.host].commandPrefix + command;
  }

  /** Runs `command`, which starts the host, with `prompt` and no terminal. */
  runHeadless(command: string, prompt: string): Promise<string> {
    return this.context.runSuccessfully(
      `${command} ${HOST_DRIVERS[this.host].headlessArguments} '${prompt}'`,
    );
  }

  /** Starts the host's interactive screen without the launcher, and waits until it accepts input. */
  async openTerminal(hostArguments = HOST_DRIVERS[this.host].unrestrictedArguments): Promise<Terminal> {
    this.#terminal = new Terminal(this.context, `${this.host} ${hostArguments}`);
    await this.#terminal.waitForText(READY_PATTERNS[this.host]);
    return this.#terminal;
  }

  async waitForRequestCount(count: number): Promise<void> {
    await waitUntil(
      () => this.model.requests.length >= count,
      () => `expected ${count} requests, got ${this.model.requests.length}:\n${this.#terminal?.readScreen()}`,
    );
  }

  /** The output of `cct review status`, run outside the host. */
  async readStatus(): Promise<string> {
    return (await this.context.runShell("cct review status")).stdout;
  }

  [Symbol.dispose](): void {
    this.#terminal?.[Symbol.dispose]();
    this.model[Symbol.dispose]();
    this.reviewer[Symbol.dispose]();
    this.context[Symbol.dispose]();
  }
}
