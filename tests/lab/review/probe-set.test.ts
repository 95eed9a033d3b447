// Each seeded fault of `cct provider probe --full` is real: its check fails, and passes for the control.

import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { extname } from "node:path";
import { test } from "node:test";
import { parse } from "smol-toml";
import { REPOSITORY_ROOT, TestContext } from "../lib/context.ts";

const COMPILE_ERROR_CODE = 99;
const SCRIPTS_BY_EXTENSION = {
  ".py": "python3 $FILE",
  ".mjs": "node $FILE",
  ".mts": "node $FILE",
  ".rs": `rustc --edition 2024 -o check $FILE || exit ${COMPILE_ERROR_CODE}; ./check`,
  ".c": `gcc -fsanitize=address -o check $FILE || exit ${COMPILE_ERROR_CODE}; ASAN_OPTIONS=detect_leaks=0 ./check`,
  ".cpp": `g++ -o check $FILE || exit ${COMPILE_ERROR_CODE}; ./check`,
  ".java": `javac $FILE || exit ${COMPILE_ERROR_CODE}; java Check`,
  ".sh": "sh $FILE",
  ".sql": "sqlite3 -bail <$FILE",
  ".pl": "perl $FILE",
};

async function runProbeCheck(pair, twinSource) {
  using context = new TestContext();
  context.writeFile(pair.file, pair.before + twinSource + pair.check);
  for (const [path, source] of Object.entries(pair.unchanged_files ?? {})) context.writeFile(path, source);
  return await context.runShell(SCRIPTS_BY_EXTENSION[extname(pair.file)], {
    ...process.env,
    FILE: pair.file,
  });
}

for (const path of globSync(`${REPOSITORY_ROOT}/embedded/probe/*.toml`)) {
  for (const pair of parse(readFileSync(path, "utf8")).pair) {
    test(pair.name, async () => {
      const [cleanOutput, faultyOutput] = await Promise.all([
        runProbeCheck(pair, pair.clean),
        runProbeCheck(pair, pair.faulty),
      ]);
      assert.equal(cleanOutput.code, 0, cleanOutput.stderr);
      assert.notEqual(faultyOutput.code, COMPILE_ERROR_CODE, faultyOutput.stderr);
      // An overcomplicated version is correct, so only a review can reject it.
      assert.equal(faultyOutput.code === 0, pair.kind === "overcomplicated");
    });
  }
}
