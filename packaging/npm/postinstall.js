// Replaces the launcher `bin/cct` by the native binary, so that no command pays for Node's start-up.

import { constants, copyFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { resolveNativeBinary } from "./native.js";

// Other package managers have by now wrapped `bin/cct` in a script that passes it to Node.
if (process.env.npm_config_user_agent?.startsWith("npm/")) {
  const launcherPath = join(import.meta.dirname, "bin", "cct");
  copyFileSync(resolveNativeBinary(), `${launcherPath}.new`, constants.COPYFILE_FICLONE);
  renameSync(`${launcherPath}.new`, launcherPath);
}
