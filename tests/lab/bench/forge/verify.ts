// `cct verify` beside git.

import { TestContext } from "../../lib/context.ts";
import { startReviewer } from "../../lib/server.ts";
import { compareWithBaseline, printHeading } from "../measure.ts";
import { writeSourceFiles } from "./source-files.ts";

export async function run(): Promise<void> {
  using context = await TestContext.withRepository();
  using peer = await startReviewer();
  writeSourceFiles(context, 1000, 48);
  for (let featureIndex = 0; featureIndex < 500; featureIndex++) {
    const directory = `specs/old-${featureIndex}`;
    context.writeFile(`${directory}/plan.md`, "---\ncollaboration_mode: dual\n---\n");
    context.writeFile(`${directory}/collaboration/build-review.md`, "---\nverdict: PASS\n---\n");
  }
  await context.runSuccessfully("git add -A && git commit -qm files && git branch -f main");
  writeSourceFiles(context, 1000, 50);
  await context.runSuccessfully(`
    ${peer.formatAddCommand("peer")}
    cct review submit
    git add -A && git commit -qm work && git gc -q
    cct verify --require`);
  printHeading("1,000 changed files and 500 old features");
  for (const command of ["git diff main...HEAD", "git diff --raw main...HEAD"]) {
    await compareWithBaseline(context, "`verify`", "cct verify --require", {
      name: `\`${command}\``,
      command,
    });
  }
}
