// Installing with cargo: from the packaged crate and from a git URL. Both are built from HEAD.

import assert from "node:assert/strict";
import { homedir } from "node:os";
import { test } from "node:test";
import { REPOSITORY_ROOT } from "../lib/context.ts";
import { startReviewer } from "../lib/server.ts";
import { assertInstalledHookBlocks, assertReviewFindsBug, createContextWithoutCct } from "./release.ts";

/** This machine's toolchain. Both builds share one target directory, and skip the optimiser. */
const BUILD_ENV = {
  ...process.env,
  CARGO_HOME: process.env.CARGO_HOME ?? `${homedir()}/.cargo`,
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? `${homedir()}/.rustup`,
  CARGO_TARGET_DIR: `${REPOSITORY_ROOT}/target/package-test`,
};

const INSTALL_COMMANDS = {
  "the packaged crate": `cargo package --locked --no-verify
    tar -xzf "$CARGO_TARGET_DIR"/package/cct-*.crate -C ..
    cargo install --debug --locked --root ../installed --path ../cct-*/`,
  "a git URL": 'cargo install --debug --locked --root ../installed --git "file://$PWD" cct',
};

for (const [source, installCommand] of Object.entries(INSTALL_COMMANDS)) {
  test(`a binary from ${source} works after its source is deleted`, async () => {
    using context = await createContextWithoutCct();
    await context.runSuccessfully(
      `git config --global safe.directory '*' && git clone -q '${REPOSITORY_ROOT}' ../checkout`,
    );
    await context.runSuccessfully(
      `cd ../checkout\n${installCommand}\nrm -rf ../checkout ../cct-*`,
      BUILD_ENV,
    );
    await context.runSuccessfully("../installed/bin/cct setup --claude-code && rm -r ../installed");
    context.env.PATH += `:${context.home}/.local/bin`;
    await assertReviewFindsBug(context);
    await assertInstalledHookBlocks(context);
    using mockReviewer = await startReviewer();
    await context.runSuccessfully(mockReviewer.formatAddCommand("doctor-mock"));
    await context.runSuccessfully("cct doctor && cct guide providers && claude-code init minimal ../new");
    assert.ok(context.fileExists("../new/AGENTS.md"));
  });
}
