// Times a command beside its baseline, and prints the table row.

import { join } from "node:path";
import type { TestContext } from "../lib/context.ts";

const BATCH_COUNT = 3;

type HyperfineReport = { results: { times: number[]; exit_codes: number[] }[] };

export type Baseline = { name: string; command: string };

/** The median of each command, in milliseconds. Their batches alternate, so that drift affects all alike. */
export async function measureMedians(
  context: TestContext,
  commands: string[],
  prepareScript = "",
  runsPerBatch = 7,
): Promise<number[]> {
  const reportPath = join(context.root, "times.json");
  context.writeFile("../prepare.sh", prepareScript);
  const quotedCommands = commands.map((command) => `'${command.replaceAll("'", `'\\''`)}'`).join(" ");
  const prepareOption = prepareScript ? "--prepare 'sh ../prepare.sh'" : "";
  const samplesSeconds: number[][] = commands.map(() => []);
  for (let batchIndex = 0; batchIndex < BATCH_COUNT; batchIndex++) {
    await context.runSuccessfully(
      `hyperfine -Ni --warmup 1 --runs ${runsPerBatch} ${prepareOption} --export-json ${reportPath} ${quotedCommands}`,
    );
    const report: HyperfineReport = JSON.parse(context.readFile(reportPath));
    for (const [index, result] of report.results.entries()) {
      // 1 is a FAIL or a shut gate. Any other exit code means that an error was timed.
      if (result.exit_codes.some((exitCode) => exitCode > 1)) {
        throw new Error(`${commands[index]} exited with ${result.exit_codes}`);
      }
      samplesSeconds[index].push(...result.times);
    }
  }
  return samplesSeconds.map(
    (times) => times.toSorted((left, right) => left - right)[times.length >> 1] * 1000,
  );
}

export function printHeading(title: string): void {
  console.log(`\n### ${title}\n\n| Work | cct | Baseline | Baseline's time | Ratio |\n|---|--:|---|--:|--:|`);
}

function formatDuration(durationMs: number): string {
  return `${durationMs.toFixed(durationMs < 100 ? 1 : 0)} ms`;
}

export function printRow(label: string, durationMs: number, baselineName: string, baselineMs: number): void {
  const ratio = (durationMs / baselineMs).toFixed(2);
  console.log(
    `| ${label} | ${formatDuration(durationMs)} | ${baselineName} | ${formatDuration(baselineMs)} | ${ratio} |`,
  );
}

export async function compareWithBaseline(
  context: TestContext,
  label: string,
  command: string,
  baseline: Baseline,
  prepareScript = "",
): Promise<void> {
  const runsPerBatch = baseline.command.includes("cat") ? 60 : 7;
  const commands = [command, baseline.command];
  const [durationMs, baselineMs] = await measureMedians(context, commands, prepareScript, runsPerBatch);
  printRow(label, durationMs, baseline.name, baselineMs);
}
