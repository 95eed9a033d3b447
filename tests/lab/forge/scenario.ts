// A branch with a pull request on a mock forge, a CI job for it, and a scripted reviewer.

import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { TestContext, type CommandOutput } from "../lib/context.ts";
import { startHttpServer, type ServerHandle } from "../lib/server.ts";
import type { MockForge } from "./mocks/forge.ts";

type EnvironmentVariables = Record<string, string>;

/** The 60 lines of `a.py` on `main`, with `edits` by line number. */
export function buildSource(edits: Record<number, string> = {}): string {
  return Array.from({ length: 60 }, (_, index) => `${edits[index + 1] ?? `value_${index + 1} = 0`}\n`).join(
    "",
  );
}

export class Scenario<Forge extends MockForge> implements Disposable {
  readonly context: TestContext = new TestContext();
  readonly forge: Forge;
  /** The text of each request that the reviewer received. */
  readonly prompts: string[] = [];
  /** Raised in addition to a finding for each line with `BUG`, or with `DOUBT` at a low confidence. */
  extraFindings: object[] = [];
  isReviewerDown = false;
  /** Runs while cct waits for the reviewer. */
  duringReview?: () => Promise<unknown>;
  #reviewer?: ServerHandle;

  constructor(createForge: (context: TestContext) => Forge) {
    this.forge = createForge(this.context);
  }

  async start(): Promise<this> {
    await this.forge.start();
    this.#reviewer = await startHttpServer(async (body, _, response) => {
      if (!body) return void response.end(JSON.stringify({ data: [{ id: "m" }] }));
      await this.duringReview?.();
      response.writeHead(this.isReviewerDown ? 400 : 200, { "content-type": "application/json" });
      response.end(JSON.stringify(this.isReviewerDown ? { error: "down" } : this.#buildCompletion(body)));
    });
    this.context.writeFile("a.py", buildSource());
    await this.context.runSuccessfully(`
      git init -qb main && git add . && git commit -qm start && git checkout -qb work
      git clone -q --bare . ../server.git && git remote add origin ${this.forge.remoteUrl}
      cct provider add peer --base-url ${this.#reviewer.url}/v1 --model m --use`);
    return this;
  }

  /** Commits `files` on the branch, and pushes it. */
  async push(files: Record<string, string>): Promise<void> {
    for (const [path, content] of Object.entries(files)) this.context.writeFile(path, content);
    await this.context.runSuccessfully(
      "git add -A && git commit -qm work && git push -qf ../server.git work",
    );
  }

  /** Runs `command` on the pull request's test merge, in a fresh clone with an empty cache. */
  runJob(
    command = "cct review --comment",
    env: EnvironmentVariables = this.forge.buildCiEnv(),
  ): Promise<CommandOutput> {
    const script = `
      rm -rf ../job ../job-cache && git clone -q ../server.git ../job && cd ../job
      git checkout -q --detach origin/main && git merge -q --no-ff origin/work -m merge
      ${command}`;
    return this.context.runShell(script, { XDG_CACHE_HOME: `${this.context.root}/job-cache`, ...env });
  }

  /** Runs the job, and checks its exit code and that it posted without a warning. */
  async runJobAndPost(expectedCode: number, env: EnvironmentVariables = {}): Promise<CommandOutput> {
    const output = await this.runJob(undefined, { ...this.forge.buildCiEnv(), ...env });
    assertCommentsArePosted(output, expectedCode);
    return output;
  }

  /** Words each finding differently in each reply, as a model does, and accepts "on purpose" as an answer. */
  #buildCompletion(requestBody: string): object {
    const prompt = JSON.stringify(JSON.parse(requestBody).messages);
    this.prompts.push(prompt);
    const findings = [...this.extraFindings];
    for (const file of globSync("*.py", { cwd: this.context.project })) {
      for (const [index, quote] of this.context.readFile(file).split("\n").entries()) {
        if (!/BUG|DOUBT/.test(quote) || prompt.includes("on purpose")) continue;
        const problem = `${quote} is wrong (wording ${this.prompts.length}).`;
        const confidence = quote.includes("DOUBT") ? 30 : 90;
        findings.push(buildFinding({ file, line: index + 1, quote, problem, confidence }));
      }
    }
    const verdict = findings.length > 0 ? "FAIL" : "PASS";
    const reply = { summary: "It adds a mean.", scope: "on-target", simplification: "", findings, verdict };
    return { choices: [{ message: { content: JSON.stringify(reply) }, finish_reason: "stop" }] };
  }

  [Symbol.dispose](): void {
    this.#reviewer?.[Symbol.dispose]();
    this.context[Symbol.dispose]();
    this.forge[Symbol.dispose]();
  }
}

export function buildFinding(fields: object): object {
  return { priority: "P1", confidence: 90, category: "correctness", fix: "Correct it.", ...fields };
}

export function assertCommentsArePosted({ code, stdout, stderr }: CommandOutput, expectedCode: number): void {
  assert.equal(code, expectedCode, stdout + stderr);
  assert.doesNotMatch(stderr, /warning/);
  assert.match(stderr, /Posted the summary/);
}
