// The redactor on its worst inputs. A linear scan of 4 times the text takes at most 4 times as long.

import { TestContext } from "../../lib/context.ts";
import { startReviewer } from "../../lib/server.ts";
import { measureMedians, printHeading, printRow } from "../measure.ts";

const SMALL_INPUT_BYTES = 100_000;

/** Each unit is repeated on one line, so that every anchor is followed by a long run. */
const REPEATED_UNITS: Record<string, string> = {
  "secret names": "key=",
  "URL schemes": "://",
  "token prefixes": "eyJaB3dE5fG7hI9kL-",
  "private key labels": "BEGIN PRIVATE KEY ",
};

export async function run(): Promise<void> {
  using mockReviewer = await startReviewer();
  printHeading("Redaction of adversarial text");
  for (const [name, unit] of Object.entries(REPEATED_UNITS)) {
    const durationsMs: number[] = [];
    for (const size of [SMALL_INPUT_BYTES, 4 * SMALL_INPUT_BYTES]) {
      using context = await TestContext.withRepository();
      await context.runSuccessfully(mockReviewer.formatAddCommand("mock"));
      context.writeFile("b.py", unit.repeat(size / unit.length));
      durationsMs.push(...(await measureMedians(context, ["cct review --dry-run"], "", 2)));
    }
    printRow(`400 kB of ${name}`, durationsMs[1], "100 kB of the same", durationsMs[0]);
  }
}
