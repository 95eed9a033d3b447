// A scratch home and project, and commands that run there with a cleared environment.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";

export const LAB_DIRECTORY: string = resolve(import.meta.dirname, "..");
export const REPOSITORY_ROOT: string = resolve(LAB_DIRECTORY, "../..");
export const CCT_BINARY_PATH: string = process.env.CCT_BINARY ?? join(REPOSITORY_ROOT, "target/debug/cct");

export type CommandOutput = { code: number | null; stdout: string; stderr: string };

export class TestContext implements Disposable {
  // Not under /tmp, which Codex's sandbox lets a command write to.
  readonly root: string = fs.realpathSync(fs.mkdtempSync("/var/tmp/cct-lab-"));
  readonly home: string = join(this.root, "home");
  readonly bin: string = join(this.root, "bin");
  project: string = join(this.root, "project");
  readonly env: Record<string, string> = {
    HOME: this.home,
    PATH: `${this.bin}:/usr/bin:/bin`,
    TMPDIR: join(this.root, "tmp"),
    LANG: "C.UTF-8",
    GIT_CONFIG_NOSYSTEM: "1",
  };

  constructor() {
    for (const name of ["home", "bin", "project", "tmp"]) fs.mkdirSync(join(this.root, name));
    fs.symlinkSync(CCT_BINARY_PATH, join(this.bin, "cct"));
    fs.symlinkSync(process.execPath, join(this.bin, "node"));
    this.writeFile(
      join(this.home, ".gitconfig"),
      "[user]\nname = dev\nemail = dev@example.com\n[gc]\nauto = 0\n",
    );
  }

  /** A repository with one commit, on the branch `work`. */
  static async withRepository(): Promise<TestContext> {
    const context = new TestContext();
    await context.runSuccessfully(
      "echo one >a.py && git init -qb main && git add . && git commit -qm start && git checkout -qb work",
    );
    return context;
  }

  /** A relative `path` is resolved against the project. */
  writeFile(path: string, content: string, mode = 0o644): void {
    fs.mkdirSync(dirname(resolve(this.project, path)), { recursive: true });
    fs.writeFileSync(resolve(this.project, path), content, { mode });
  }

  readFile(path: string): string {
    return fs.readFileSync(resolve(this.project, path), "utf8");
  }

  fileExists(path: string): boolean {
    return fs.existsSync(resolve(this.project, path));
  }

  async runShell(script: string, env: Record<string, string> = {}): Promise<CommandOutput> {
    const child = spawn("bash", ["-ec", script], {
      cwd: this.project,
      env: { ...this.env, ...env },
      stdio: ["ignore", "pipe", "pipe"],
      timeout: 30 * 60_000,
    });
    const exitCode = new Promise<number | null>((resolveCode) => child.on("exit", resolveCode));
    const [stdout, stderr, code] = await Promise.all([text(child.stdout), text(child.stderr), exitCode]);
    return { code, stdout, stderr };
  }

  async runSuccessfully(script: string, env: Record<string, string> = {}): Promise<string> {
    const output = await this.runShell(script, env);
    assert.equal(output.code, 0, `${script}\n${output.stdout}${output.stderr}`);
    return output.stdout;
  }

  /** Links an installed program into the scratch `PATH`. Fails if it is not installed. */
  linkProgram(name: string): void {
    const directories = [join(LAB_DIRECTORY, "node_modules/.bin"), ...(process.env.PATH ?? "").split(":")];
    const programPath = directories
      .map((directory) => join(directory, name))
      .find((path) => fs.existsSync(path));
    assert.ok(programPath, `${name} is not installed; .ci/run installs it`);
    fs.symlinkSync(programPath, join(this.bin, name));
  }

  [Symbol.dispose](): void {
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }
}
