// Reviews each directory as one added change, and counts the secret findings that cct raises.
//
// usage: CCT_BINARY=$PWD/target/release/cct node tests/lab/secrets/count-findings.ts DIRECTORY...

import { cpSync } from "node:fs";
import { basename } from "node:path";
import { TestContext } from "../lib/context.ts";
import { startReviewer } from "../lib/server.ts";

type Finding = { file: string; line: number; problem: string; blocking: boolean; raised_by: string[] };

using mockReviewer = await startReviewer();
for (const directory of process.argv.slice(2)) {
  using context = await TestContext.withRepository();
  cpSync(directory, context.project, { recursive: true, filter: (path) => basename(path) !== ".git" });
  await context.runSuccessfully(`git add --all --force && ${mockReviewer.formatAddCommand("mock")}`);
  await context.runShell("cct review --json >../result.json");
  const findings: Finding[] = JSON.parse(context.readFile("../result.json")).findings;
  const secretFindings = findings.filter((finding) => finding.raised_by.includes("cct"));
  const blockingFindings = secretFindings.filter((finding) => finding.blocking);
  console.log(
    `${basename(directory)}: ${secretFindings.length} findings, ${blockingFindings.length} blocking`,
  );
  for (const finding of blockingFindings)
    console.log(`  ${finding.file}:${finding.line}: ${finding.problem}`);
}
