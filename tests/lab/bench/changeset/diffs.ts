// Files that are hard to diff.

import { startReviewer } from "../../lib/server.ts";
import { measureMedians, printHeading, printRow } from "../measure.ts";
import { createRepository, generateSource } from "./repository.ts";

type FileRewrite = { description: string; path: string; oldLines: string[]; newLines: string[] };

function hashInteger(value: number): number {
  return Math.imul(value ^ (value >>> 15), 0x2c1b3c6d) >>> 8;
}

function generateLockFile(seed: number): string[] {
  return Array.from({ length: 30_000 }, (_, index) => {
    const version = hashInteger(index + (index % 3) * seed) % 40;
    return `  "p${index}": {\n    "version": "${version}.0",\n    "dev": true\n  },\n`;
  });
}

function generateRandomBits(seed: number): string[] {
  return Array.from({ length: 150_000 }, (_, index) => `${hashInteger(hashInteger(index + seed)) % 2}\n`);
}

function listRewrites(): FileRewrite[] {
  const lines = generateSource(0, 150_000).split(/^/m);
  const shuffledLines = lines
    .map((line, index) => ({ line, sortKey: hashInteger(hashInteger(index)) }))
    .toSorted((left, right) => left.sortKey - right.sortKey)
    .map(({ line }) => line);
  return [
    {
      description: "every fifth of 150,000 lines edited",
      path: "big.py",
      oldLines: lines,
      newLines: lines.map((line, index) => (index % 5 === 0 ? `#${line}` : line)),
    },
    {
      description: "a lock file of 120,000 lines updated",
      path: "package-lock.json",
      oldLines: generateLockFile(0),
      newLines: generateLockFile(1e6),
    },
    { description: "150,000 lines shuffled", path: "big.py", oldLines: lines, newLines: shuffledLines },
    {
      description: "150,000 random lines of two kinds",
      path: "big.txt",
      oldLines: generateRandomBits(0),
      newLines: generateRandomBits(1e6),
    },
  ];
}

export async function run(): Promise<void> {
  using provider = await startReviewer();
  printHeading("One huge file, rewritten throughout");
  for (const { description, path, oldLines, newLines } of listRewrites()) {
    using context = await createRepository(0, provider.url);
    context.writeFile(path, oldLines.join(""));
    await context.runSuccessfully("git add -A && git commit -qm file && git branch -f main");
    context.writeFile(path, newLines.join(""));
    context.writeFile("note.txt", "A file beside it.\n");
    const commands = ["cct review --dry-run", "git diff main"];
    const [reviewMs, diffMs] = await measureMedians(context, commands, "", 1);
    printRow(`\`review --dry-run\`, ${description}`, reviewMs, "`git diff`", diffMs);
  }
}
