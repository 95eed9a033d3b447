// The cost of content that is never sent.

import type { TestContext } from "../../lib/context.ts";
import { startReviewer } from "../../lib/server.ts";
import { compareWithBaseline, measureMedians, printHeading, printRow } from "../measure.ts";
import { createRepository, createScriptBaseline } from "./repository.ts";

const STOP_HOOK_COMMAND = "cct hook stop --host claude-code";

async function measureUntrackedBinary(context: TestContext): Promise<void> {
  context.env.CCT_PEER_REVIEW_ENABLED = "true";
  await context.runSuccessfully("echo new >b.py; cct review submit");
  const [withoutFileMs] = await measureMedians(context, [STOP_HOOK_COMMAND]);
  await context.runSuccessfully("head -c 100000000 /dev/urandom >model.bin; cct review submit");
  const [withFileMs] = await measureMedians(context, [STOP_HOOK_COMMAND]);
  printRow("`hook stop` with a 100 MB untracked file", withFileMs, "the same without it", withoutFileMs);
  await context.runSuccessfully("rm model.bin");
  delete context.env.CCT_PEER_REVIEW_ENABLED;
}

async function measureExcludedFile(context: TestContext): Promise<void> {
  const generateRows = (seed: number): string =>
    Array.from({ length: 600_000 }, (_, index) => `${index},${(index * seed) % 99_991}\n`).join("");
  context.writeFile("rows.csv", generateRows(7919));
  await context.runSuccessfully("git add rows.csv; git commit -qm rows; git branch -f main");
  context.writeFile("rows.csv", generateRows(104_729));
  const baseline = createScriptBaseline(
    context,
    "`git status` and `git hash-object`",
    "git status --porcelain; git hash-object rows.csv",
  );
  await compareWithBaseline(
    context,
    "`review` with a 600,000-line excluded file",
    "cct review --fresh",
    baseline,
  );
}

export async function run(): Promise<void> {
  using provider = await startReviewer();
  using context = await createRepository(200, provider.url);
  printHeading("Content that is never sent, beside 200 files");
  await measureUntrackedBinary(context);
  await measureExcludedFile(context);
}
