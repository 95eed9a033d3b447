// `--commit` and `--head` in a repository of 20,000 files, beside `git diff` and cct's start.

import { TestContext } from "../../lib/context.ts";
import { startReviewer } from "../../lib/server.ts";
import { measureMedians, printHeading, printRow } from "../measure.ts";
import { writeSourceFiles } from "./source-files.ts";

const FILE_COUNT = 20_000;
const CHANGED_FILE_COUNT = 20;

export async function run(): Promise<void> {
  using context = await TestContext.withRepository();
  using peer = await startReviewer();
  writeSourceFiles(context, FILE_COUNT, 24);
  await context.runSuccessfully("git add -A && git commit -qm files && git branch -f main");
  writeSourceFiles(context, CHANGED_FILE_COUNT, 48);
  await context.runSuccessfully(
    `git commit -qam work && git checkout -q main && git gc -q && ${peer.formatAddCommand("peer")}`,
  );
  printHeading("20 changed files in a repository of 20,000");
  const commitId = (await context.runSuccessfully("git rev-parse --short work")).trim();
  for (const [label, target, diffCommand] of [
    ["--commit ID", `--commit ${commitId}`, "git diff work^ work"],
    ["--head BRANCH", "--head work", "git diff main...work"],
  ]) {
    const [dryRunMs, reviewMs, diffMs, startMs] = await measureMedians(context, [
      `cct review --dry-run ${target}`,
      `cct review --fresh ${target}`,
      diffCommand,
      "cct --version",
    ]);
    const baselineName = `\`${diffCommand}\` and cct's start`;
    printRow(`\`review --dry-run ${label}\``, dryRunMs, baselineName, diffMs + startMs);
    printRow(`\`review ${label}\`, an instant reviewer`, reviewMs, baselineName, diffMs + startMs);
  }
}
