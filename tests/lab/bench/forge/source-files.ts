// Generated Python files for the benchmarks of this directory.

import type { TestContext } from "../../lib/context.ts";

/** Writes `fileCount` files under `src/`, 100 to a directory. A larger `lineCount` appends to each. */
export function writeSourceFiles(context: TestContext, fileCount: number, lineCount: number): void {
  for (let fileIndex = 0; fileIndex < fileCount; fileIndex++) {
    const lines = Array.from({ length: lineCount }, (_, lineIndex) =>
      lineIndex % 12 === 0
        ? `def step_${fileIndex}_${lineIndex}(items):\n`
        : `    total += scale(items[${lineIndex}], ${fileIndex})\n`,
    );
    context.writeFile(`src/d${Math.floor(fileIndex / 100)}/f${fileIndex}.py`, lines.join(""));
  }
}
