// Forwards the host's events to cct, which makes every decision.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";

const BINARY = join(homedir(), "{{binary}}");
const TIMEOUT_MS = Number("{{timeout_sec}}") * 1000;
const FAILURE_MESSAGE = "{{failure_message}}";

/** Runs one hook. Any failure becomes a message for the user. */
async function callHook(event, payload) {
  const args = ["hook", event, "--host", "{{host}}", "--json"];
  try {
    const stdout = await new Promise((resolve, reject) => {
      const child = execFile(BINARY, args, { timeout: TIMEOUT_MS }, onExit);
      child.stdin.on("error", reject);
      child.stdin.end(JSON.stringify(payload));
      function onExit(error, output) {
        if (error) reject(error);
        else resolve(output);
      }
    });
    const response = JSON.parse(stdout || "{}");
    return {
      blockReason: response.reason,
      userMessage: response.systemMessage,
      agentContext: response.hookSpecificOutput?.additionalContext,
    };
  } catch {
    return { userMessage: FAILURE_MESSAGE };
  }
}
