// Adds to the platforms' archives what they share: the installer, the main npm package and the checksums.

import { hash } from "node:crypto";
import {
  copyFileSync,
  cpSync,
  mkdtempDisposableSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  exitWithUsage,
  formatPlatformPackageName,
  packNpmPackage,
  RELEASE_CONFIGURATION,
  REPOSITORY_ROOT,
  CRATE_VERSION,
} from "./release.ts";

const CHECKSUM_FILE_NAME = "SHA256SUMS";

function writeInstaller(releaseUrl: string, outputDirectory: string): void {
  const template = readFileSync(join(import.meta.dirname, "install.sh"), "utf8");
  const quotedUrl = `'${new URL(releaseUrl).href.replaceAll("'", "%27")}'`;
  const script = template.replace(/^default_release_url=$/m, (assignment) => assignment + quotedUrl);
  writeFileSync(join(outputDirectory, "install.sh"), script, { mode: 0o755 });
}

function writeNpmPackage(outputDirectory: string): void {
  using staging = mkdtempDisposableSync(join(tmpdir(), "cct-npm-"));
  cpSync(join(import.meta.dirname, "npm"), staging.path, { recursive: true });
  copyFileSync(join(REPOSITORY_ROOT, "README.md"), join(staging.path, "README.md"));
  const platformPackages = RELEASE_CONFIGURATION.platforms.map((platform) => [
    formatPlatformPackageName(platform),
    CRATE_VERSION,
  ]);
  const fields = {
    name: RELEASE_CONFIGURATION.npmPackage,
    type: "module",
    bin: { cct: "bin/cct" },
    scripts: { postinstall: "node postinstall.js" },
    engines: { node: ">=26" },
    optionalDependencies: Object.fromEntries(platformPackages),
  };
  packNpmPackage(staging.path, fields, outputDirectory);
}

function writeChecksums(outputDirectory: string): void {
  const lines = readdirSync(outputDirectory)
    .filter((fileName) => fileName !== CHECKSUM_FILE_NAME)
    .toSorted()
    .map((fileName) => `${hash("sha256", readFileSync(join(outputDirectory, fileName)))}  ${fileName}\n`);
  writeFileSync(join(outputDirectory, CHECKSUM_FILE_NAME), lines.join(""));
}

if (process.argv.length !== 4) exitWithUsage("node packaging/pack-release.ts RELEASE_URL OUTPUT_DIRECTORY");
const [releaseUrl, outputDirectory] = process.argv.slice(2);
writeInstaller(releaseUrl, outputDirectory);
writeNpmPackage(outputDirectory);
writeChecksums(outputDirectory);
