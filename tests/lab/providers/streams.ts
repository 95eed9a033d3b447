// The streams of the Rust mock reviewer, from the snapshots that `cargo test` keeps current.

import { readFileSync } from "node:fs";
import { REPOSITORY_ROOT } from "../lib/context.ts";

export type StreamName = "text" | "tool_calls" | "truncated";

export function loadStream(providerType: string, name: StreamName): string {
  const snapshot = readFileSync(
    `${REPOSITORY_ROOT}/tests/it/providers/streams/${providerType}.${name}.snap`,
    "utf8",
  );
  // A snapshot has a header, and has lost the stream's last blank line.
  return `${snapshot.replace(/^---\n[^]*?\n---\n/, "")}\n`;
}
