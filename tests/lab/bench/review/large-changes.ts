// Reviews of changes from 200 to 200,000 new lines.

import { TestContext } from "../../lib/context.ts";
import { startReviewer } from "../../lib/server.ts";
import { createScriptBaseline, formatSourcePath, generateSource } from "../changeset/repository.ts";
import { compareWithBaseline, measureMedians, printHeading, printRow } from "../measure.ts";

const LINES_PER_FILE = 100;
const LATENCY_MS = 1000;
const DEFAULT_CONCURRENCY = 4;
const DIFF_SCRIPT = `cp -p .git/index ../index; export GIT_INDEX_FILE=../index
git add -A; git diff-tree -r -p -M --text main $(git write-tree)`;

async function createChange(lineCount: number): Promise<TestContext> {
  const context = await TestContext.withRepository();
  for (let index = 0; index < lineCount / LINES_PER_FILE; index++) {
    context.writeFile(formatSourcePath(index), generateSource(index, LINES_PER_FILE));
  }
  return context;
}

function sumSizes(sizes: number[]): number {
  return sizes.reduce((total, size) => total + size, 0);
}

/** Prints the row for `lineCount`, and returns the peak memory in megabytes. */
async function measureInstantReview(lineCount: number): Promise<number> {
  using reviewer = await startReviewer();
  using context = await createChange(lineCount);
  await context.runSuccessfully(reviewer.formatAddCommand("instant"));
  const baseline = createScriptBaseline(context, "git: hash, diff", DIFF_SCRIPT);
  const description = `\`review\`, ${lineCount.toLocaleString("en")} new lines`;
  await compareWithBaseline(context, description, "cct review --fresh", baseline, "git prune");
  return (
    Number(await context.runSuccessfully("/usr/bin/time -f %M cct review --fresh 2>&1 >/dev/null")) / 1000
  );
}

async function measureSplitReview(): Promise<void> {
  using reviewer = await startReviewer(LATENCY_MS);
  using context = await createChange(20_000);
  await context.runSuccessfully(`${reviewer.formatAddCommand("slow")} && cct review`);
  const initialRequestSizes = reviewer.requestSizes.splice(0);
  await context.runSuccessfully(`echo fixed >>${formatSourcePath(50)} && cct review`);
  const resentPercentage = (100 * sumSizes(reviewer.requestSizes)) / sumSizes(initialRequestSizes);
  const [durationMs] = await measureMedians(context, ["cct review --fresh"], "", 1);
  printRow(
    `20,000 new lines at 1 s latency; a one-file fix then resends ${resentPercentage.toFixed(1)}%`,
    durationMs,
    `${initialRequestSizes.length} requests, ${DEFAULT_CONCURRENCY} at once`,
    Math.ceil(initialRequestSizes.length / DEFAULT_CONCURRENCY) * LATENCY_MS,
  );
}

export async function run(): Promise<void> {
  printHeading("Large changes");
  const peakMemoryLabels: string[] = [];
  for (const lineCount of [200, 20_000, 200_000]) {
    const peakMemoryMb = await measureInstantReview(lineCount);
    peakMemoryLabels.push(`${peakMemoryMb.toFixed(0)} MB for ${lineCount.toLocaleString("en")} new lines`);
  }
  await measureSplitReview();
  console.log(`\nPeak memory: ${peakMemoryLabels.join(", ")}.`);
}
