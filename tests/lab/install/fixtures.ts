// Projects for the installer's tests with other programs.

import { readFileSync } from "node:fs";
import { REPOSITORY_ROOT, type TestContext } from "../lib/context.ts";

export const ALL_TOOL_FLAGS: string = "--codex --claude-code --gemini --copilot --cursor";

/** Writes the project files that cct 0.1.0 installed for all tools. */
export function writeReleasedProject(context: TestContext): void {
  const source = readFileSync(`${REPOSITORY_ROOT}/tests/it/install/fixtures/project-0.1.0.json`, "utf8");
  const fixture = JSON.parse(source) as { after: Record<string, { content: string }> };
  for (const [path, file] of Object.entries(fixture.after)) context.writeFile(path, file.content);
}
