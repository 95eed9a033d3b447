// The repositories and baselines that the sections of this directory share.

import { TestContext } from "../../lib/context.ts";
import type { Baseline } from "../measure.ts";

export function generateSource(fileIndex: number, lineCount: number): string {
  const generateLine = (line: number): string =>
    line % 12 === 0
      ? `def part_${fileIndex}_${line}(items):\n`
      : `    total += weigh(items[${line}], ${(fileIndex * 7919 + line) % 1009})\n`;
  return Array.from({ length: lineCount }, (_, line) => generateLine(line)).join("");
}

export function formatSourcePath(fileIndex: number): string {
  return `src/d${Math.floor(fileIndex / 100)}/f${fileIndex}.py`;
}

/** A packed repository of `fileCount` files of 48 lines, with a provider at `providerUrl`. */
export async function createRepository(fileCount: number, providerUrl: string): Promise<TestContext> {
  const context = await TestContext.withRepository();
  for (let index = 0; index < fileCount; index++) {
    context.writeFile(formatSourcePath(index), generateSource(index, 48));
  }
  context.writeFile(".cct.toml", 'exclude = ["*.csv"]\n');
  context.writeFile(
    "../home/.code-copilot-team/providers.toml",
    `[providers.mock]\ntype = "openai-compatible"\nbase_url = "${providerUrl}/v1"\nmodel = "m"\n`,
  );
  // Git reads a file again while it is as new as the index.
  await context.runSuccessfully(
    `git add -A; git commit -qm files; git branch -f main; git gc -q
     sleep 1; git update-index --refresh --force-write-index`,
  );
  return context;
}

export function createScriptBaseline(context: TestContext, name: string, script: string): Baseline {
  const path = `../${name.replaceAll(/\W/g, "")}.sh`;
  context.writeFile(path, script);
  return { name, command: `sh -e ${path}` };
}
