// Drives a program's interactive screen through a private tmux server.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { TestContext } from "./context.ts";

const WAIT_TIMEOUT_MS = 180_000;
const POLL_INTERVAL_MS = 300;

/** Polls `condition` until it holds. `describeFailure` gives the message for a timeout. */
export async function waitUntil(
  condition: () => boolean | Promise<boolean>,
  describeFailure: () => string,
): Promise<void> {
  const deadline = Date.now() + WAIT_TIMEOUT_MS;
  while (!(await condition())) {
    if (Date.now() > deadline) assert.fail(describeFailure());
    await sleep(POLL_INTERVAL_MS);
  }
}

export class Terminal implements Disposable {
  readonly #context: TestContext;

  /** Starts the shell command `command` in the project. The screen is tall enough for a whole session. */
  constructor(context: TestContext, command: string) {
    this.#context = context;
    const script = `${command}; echo "exited with $?"; sleep 600`;
    this.#runTmux("-f", "/dev/null", "new-session", "-d", "-x", "200", "-y", "200", "sh", "-c", script);
  }

  #runTmux(...args: string[]): string {
    const { root, project, env } = this.#context;
    return execFileSync("tmux", ["-u", "-S", join(root, "tmux.socket"), ...args], {
      cwd: project,
      env: { ...env, SHELL: "/bin/bash" },
      encoding: "utf8",
    });
  }

  /** The screen and its scrollback. */
  readScreen(): string {
    return this.#runTmux("capture-pane", "-p", "-J", "-S", "-")
      .replaceAll(/ +$/gm, "")
      .replaceAll(/\n{3,}/g, "\n\n");
  }

  async waitForText(pattern: RegExp): Promise<void> {
    await waitUntil(
      () => pattern.test(this.readScreen()),
      () => `timed out waiting for ${pattern} on this screen:\n${this.readScreen()}`,
    );
  }

  pressKey(key: string): void {
    this.#runTmux("send-keys", key);
  }

  /** Types `text` and Enter. Hosts treat an Enter that follows too quickly as part of a paste. */
  async submitLine(text: string): Promise<void> {
    const countOccurrences = (): number => this.readScreen().split(text).length;
    const initialCount = countOccurrences();
    this.#runTmux("send-keys", "-l", text);
    await waitUntil(
      () => countOccurrences() > initialCount,
      () => `"${text}" did not appear on this screen:\n${this.readScreen()}`,
    );
    await sleep(1000);
    this.pressKey("Enter");
  }

  [Symbol.dispose](): void {
    this.#runTmux("kill-server");
  }
}
