// Finds the native binary, which npm installs as the optional dependency for this platform.

import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

/** @returns {string} The binary's path. Exits with an error message if it is not installed. */
export function resolveNativeBinary() {
  const manifest = require("./package.json");
  const platformName = `${process.platform}-${process.arch}`;
  const packageName = `${manifest.name}-${platformName}`;
  if (!(packageName in manifest.optionalDependencies)) {
    exitWithError(
      `cct has no binary for ${platformName}`,
      "cct runs on Linux and macOS; on Windows, use WSL",
    );
  }
  try {
    return require.resolve(`${packageName}/cct`);
  } catch {
    return exitWithError(
      `the package ${packageName}, which holds the cct binary, is not installed`,
      `install ${manifest.name} again without \`--omit=optional\``,
    );
  }
}

/**
 * @param {string} message
 * @param {string} hint
 * @returns {never}
 */
function exitWithError(message, hint) {
  console.error(`error: ${message}\nhint: ${hint}`);
  process.exit(1);
}
