// The release configuration, and the npm packing step that both packaging scripts use.

import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

/** `name` is Node's `process.platform` and `process.arch`, joined by a hyphen. */
export type Platform = { name: string; target: string; runner: string };
type ReleaseConfiguration = { npmPackage: string; platforms: Platform[] };

export const REPOSITORY_ROOT: string = resolve(import.meta.dirname, "..");

export const RELEASE_CONFIGURATION: ReleaseConfiguration = JSON.parse(
  readFileSync(join(import.meta.dirname, "release.json"), "utf8"),
);

export const CRATE_VERSION: string = readCrateField("version");

/** Reads a string from the `[package]` table, which comes first in `Cargo.toml`. */
function readCrateField(name: string): string {
  const manifest = readFileSync(join(REPOSITORY_ROOT, "Cargo.toml"), "utf8");
  const match = new RegExp(`^${name} = "(.*)"$`, "m").exec(manifest);
  if (match === null) throw new Error(`Cargo.toml has no \`${name}\` field`);
  return match[1];
}

export function formatPlatformPackageName(platform: Platform): string {
  return `${RELEASE_CONFIGURATION.npmPackage}-${platform.name}`;
}

/** Writes `package.json` into `packageDirectory`, and packs that directory into `outputDirectory`. */
export function packNpmPackage(packageDirectory: string, fields: object, outputDirectory: string): void {
  const manifest = {
    version: CRATE_VERSION,
    description: readCrateField("description"),
    license: readCrateField("license"),
    ...fields,
  };
  writeFileSync(join(packageDirectory, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  copyFileSync(join(REPOSITORY_ROOT, "LICENSE"), join(packageDirectory, "LICENSE"));
  execFileSync("npm", ["pack", "--loglevel=error", `--pack-destination=${resolve(outputDirectory)}`], {
    cwd: packageDirectory,
    stdio: ["ignore", "ignore", "inherit"],
  });
}

export function exitWithUsage(usage: string): never {
  console.error(`usage: ${usage}`);
  process.exit(64);
}
