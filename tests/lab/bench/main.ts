// Prints the benchmark's tables. Each `AREA/NAME.ts` that exports `run` is a section; arguments select by prefix.

import { globSync } from "node:fs";

type BenchmarkModule = { run?: () => Promise<void> };

const prefixes: string[] = process.argv.slice(2);
for (const path of globSync("*/*.ts", { cwd: import.meta.dirname }).toSorted()) {
  if (prefixes.length > 0 && !prefixes.some((prefix) => path.startsWith(prefix))) continue;
  const section: BenchmarkModule = await import(`./${path}`);
  await section.run?.();
}
