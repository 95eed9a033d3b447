// The real host CLIs, pointed at a mock model with dummy keys.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "./context.ts";
import type { MockModel } from "./mock-model.ts";

export type HostName = "claude" | "codex" | "gemini" | "copilot" | "qwen" | "pi" | "opencode";

export type HostDriver = {
  /** The host's flag of `cct setup`. */
  setupFlag: string;
  /** What the user types before the name of one of cct's commands. */
  commandPrefix: string;
  /** The arguments that come before the prompt in a headless run. */
  headlessArguments: string;
  /** The arguments with which the agent may run any shell command. */
  unrestrictedArguments: string;
  /** Points the host at the mock model, and skips its first-run dialogs. */
  configure: (context: TestContext, modelUrl: string) => void;
};

export function writeHomeJson(context: TestContext, path: string, value: object): void {
  context.writeFile(join(context.home, path), `${JSON.stringify(value, null, 2)}\n`);
}

export const HOST_DRIVERS: Record<HostName, HostDriver> = {
  claude: {
    setupFlag: "--claude-code",
    commandPrefix: "/",
    headlessArguments: "-p",
    unrestrictedArguments: "--permission-mode acceptEdits --allowedTools=Bash",
    configure: (context, modelUrl) => {
      Object.assign(context.env, {
        ANTHROPIC_BASE_URL: modelUrl,
        ANTHROPIC_API_KEY: "dummy",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: "false",
      });
      writeHomeJson(context, ".claude.json", {
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: ["dummy"], rejected: [] },
        projects: { [context.project]: { hasTrustDialogAccepted: true } },
      });
    },
  },
  codex: {
    setupFlag: "--codex",
    commandPrefix: "$",
    headlessArguments: "exec --",
    unrestrictedArguments: "-s danger-full-access",
    configure: (context, modelUrl) => {
      const lines = [
        'model_provider = "mock"',
        // A login shell would reset PATH.
        "allow_login_shell = false",
        "check_for_update_on_startup = false",
        "analytics.enabled = false",
        "features.plugins = false",
        `model_providers.mock = { name = "mock", base_url = "${modelUrl}/v1" }`,
        `projects."${context.project}".trust_level = "trusted"`,
      ];
      context.writeFile(join(context.home, ".codex/config.toml"), `${lines.join("\n")}\n`);
    },
  },
  gemini: {
    setupFlag: "--gemini",
    commandPrefix: "/",
    headlessArguments: "-p",
    unrestrictedArguments: "--yolo",
    configure: (context, modelUrl) => {
      Object.assign(context.env, {
        GOOGLE_GENAI_USE_VERTEXAI: "true",
        GOOGLE_VERTEX_BASE_URL: modelUrl,
        GOOGLE_API_KEY: "dummy",
        GEMINI_MODEL: "gemini-2.5-pro",
        GEMINI_CLI_TRUST_WORKSPACE: "true",
      });
      writeHomeJson(context, ".gemini/settings.json", {
        security: { auth: { selectedType: "vertex-ai" } },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false },
      });
    },
  },
  copilot: {
    setupFlag: "--copilot",
    commandPrefix: "/",
    headlessArguments: "-p",
    unrestrictedArguments: "--allow-all-tools",
    configure: (context, modelUrl) => {
      Object.assign(context.env, {
        COPILOT_OFFLINE: "true",
        COPILOT_PROVIDER_BASE_URL: `${modelUrl}/v1`,
        COPILOT_MODEL: "mock",
      });
      writeHomeJson(context, ".copilot/config.json", { trustedFolders: [context.project] });
    },
  },
  qwen: {
    setupFlag: "--qwen",
    commandPrefix: "/",
    headlessArguments: "-p",
    unrestrictedArguments: "--yolo",
    configure: (context, modelUrl) => {
      Object.assign(context.env, {
        OPENAI_BASE_URL: `${modelUrl}/v1`,
        OPENAI_MODEL: "mock",
        OPENAI_API_KEY: "dummy",
      });
      writeHomeJson(context, ".qwen/settings.json", {
        security: { auth: { selectedType: "openai" } },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false },
        memory: { enableManagedAutoMemory: false },
        ui: { enableFollowupSuggestions: false },
      });
    },
  },
  pi: {
    setupFlag: "--pi",
    commandPrefix: "/",
    headlessArguments: "-p",
    unrestrictedArguments: "",
    configure: (context, modelUrl) => {
      context.env.PI_OFFLINE = "1";
      const provider = {
        baseUrl: `${modelUrl}/v1`,
        api: "openai-completions",
        apiKey: "dummy",
        models: [{ id: "mock" }],
      };
      writeHomeJson(context, ".pi/agent/models.json", { providers: { mock: provider } });
      writeHomeJson(context, ".pi/agent/settings.json", { defaultProvider: "mock", defaultModel: "mock" });
    },
  },
  opencode: {
    setupFlag: "--opencode",
    commandPrefix: "/",
    headlessArguments: "run",
    unrestrictedArguments: "",
    configure: (context, modelUrl) => {
      Object.assign(context.env, {
        OPENCODE_DISABLE_MODELS_FETCH: "true",
        OPENCODE_DISABLE_AUTOUPDATE: "true",
        OPENCODE_DISABLE_DEFAULT_PLUGINS: "true",
        // OpenCode installs a package beside its plugins, and continues when the registry answers 404.
        npm_config_registry: modelUrl,
      });
      const provider = {
        npm: "@ai-sdk/openai-compatible",
        options: { baseURL: `${modelUrl}/v1`, apiKey: "dummy" },
        models: { mock: {} },
      };
      writeHomeJson(context, ".config/opencode/opencode.json", {
        model: "mock/mock",
        provider: { mock: provider },
      });
    },
  },
};

/** Puts each of `hosts` on the scratch `PATH`, and points it at `model`. */
export function installHosts(context: TestContext, model: MockModel, hosts: HostName[]): void {
  assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "real hosts run only under ./offline.sh");
  for (const host of hosts) {
    context.linkProgram(host);
    HOST_DRIVERS[host].configure(context, model.url);
  }
}

/** Does what a user does with `/hooks`. */
export async function trustCodexHooks(context: TestContext): Promise<void> {
  const server = spawn("codex", ["app-server"], {
    cwd: context.project,
    env: context.env,
    stdio: ["pipe", "pipe", "ignore"],
  });
  const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
  const callMethod = async <Result>(method: string, params: object): Promise<Result> => {
    server.stdin.write(`${JSON.stringify({ id: method, method, params })}\n`);
    for (;;) {
      const message = JSON.parse((await lines.next()).value ?? assert.fail(`Codex exited before ${method}`));
      if (message.id === method) return message.result;
    }
  };
  await callMethod("initialize", { clientInfo: { name: "lab", version: "1" } });
  type HookList = { data: { hooks: { key: string; currentHash: string }[] }[] };
  const { hooks } = (await callMethod<HookList>("hooks/list", { cwds: [context.project] })).data[0];
  const value = Object.fromEntries(hooks.map((hook) => [hook.key, { trusted_hash: hook.currentHash }]));
  await callMethod("config/batchWrite", {
    edits: [{ keyPath: "hooks.state", value, mergeStrategy: "upsert" }],
  });
  server.stdin.end();
}
