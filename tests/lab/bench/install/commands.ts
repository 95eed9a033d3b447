// The installers, and other commands whose baseline is starting a process.

import { CCT_BINARY_PATH, TestContext } from "../../lib/context.ts";
import { compareWithBaseline, printHeading, type Baseline } from "../measure.ts";

const CAT_BASELINE: Baseline = { name: "`cat`", command: "cat" };
const INSTRUCTION_LINE = "A line of instructions, 35 bytes.\n\n";

export async function run(): Promise<void> {
  using context = await TestContext.withRepository();
  printHeading("Installers and small commands");
  await measureHomeCommands(context);
  await measureProjectCommands(context);
  await measureFirstSetup(context);
}

async function measureHomeCommands(context: TestContext): Promise<void> {
  const setupCommand = "cct setup --claude-code";
  await context.runSuccessfully(`${setupCommand} --codex --gemini --copilot --qwen --pi --opencode`);
  await compareWithBaseline(context, "`status`, seven hosts", "cct status", CAT_BASELINE);
  await compareWithBaseline(context, "`setup`, nothing to change", setupCommand, CAT_BASELINE);
  await compareWithBaseline(
    context,
    "`uninstall`, one host",
    "cct uninstall --claude-code",
    CAT_BASELINE,
    setupCommand,
  );
  await compareWithBaseline(context, "`provider list`", "cct provider list", CAT_BASELINE);
  const removeProviderScript = "cct provider remove deepseek || true";
  await compareWithBaseline(
    context,
    "`provider add`",
    "cct provider add deepseek",
    CAT_BASELINE,
    removeProviderScript,
  );
  await compareWithBaseline(context, "`guide`", "cct guide files", CAT_BASELINE);
}

async function measureProjectCommands(context: TestContext): Promise<void> {
  const installCommand = "cct reviewer install --codex";
  const resetProjectScript = "rm -rf docs; cp ../AGENTS.md .";
  const checkIgnoreBaseline: Baseline = { name: "`git check-ignore`", command: "git check-ignore AGENTS.md" };
  for (const kilobytes of [3.5, 350, 3500]) {
    context.writeFile("../AGENTS.md", INSTRUCTION_LINE.repeat((kilobytes * 1000) / INSTRUCTION_LINE.length));
    const label = `${kilobytes} kB \`AGENTS.md\``;
    await compareWithBaseline(
      context,
      `\`reviewer install\`, ${label}`,
      installCommand,
      checkIgnoreBaseline,
      resetProjectScript,
    );
    await context.runSuccessfully(installCommand);
    if (kilobytes < 10)
      await compareWithBaseline(
        context,
        `\`reviewer status\`, ${label}`,
        "cct reviewer status",
        CAT_BASELINE,
      );
  }
  const gitInitBaseline: Baseline = { name: "`git init`", command: "git init -q ../new" };
  await compareWithBaseline(context, "`init`", "cct init ml-rag ../new", gitInitBaseline, "rm -rf ../new");
}

/** A binary that is not on `PATH` is copied twice: for the hooks, and into `~/.local/bin`. */
async function measureFirstSetup(context: TestContext): Promise<void> {
  await context.runSuccessfully("cct uninstall && rm ../bin/cct");
  const copyCommand = `sh -c "cp ${CCT_BINARY_PATH} ../home/copy1; cp ${CCT_BINARY_PATH} ../home/copy2"`;
  const baseline: Baseline = { name: "copying the binary twice", command: copyCommand };
  const resetHomeScript = "cd ../home && rm -rf copy1 copy2 .local .claude .code-copilot-team";
  await compareWithBaseline(
    context,
    "first `setup`",
    `${CCT_BINARY_PATH} setup --claude-code`,
    baseline,
    resetHomeScript,
  );
}
