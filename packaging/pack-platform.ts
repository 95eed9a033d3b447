// Packs a cct binary that was built for this machine: an archive, and the platform's npm package.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import {
  exitWithUsage,
  formatPlatformPackageName,
  packNpmPackage,
  type Platform,
  RELEASE_CONFIGURATION,
  REPOSITORY_ROOT,
  CRATE_VERSION,
} from "./release.ts";

function findHostPlatform(): Platform {
  const hostName = `${process.platform}-${process.arch}`;
  const platform = RELEASE_CONFIGURATION.platforms.find((candidate) => candidate.name === hostName);
  if (platform === undefined) throw new Error(`release.json has no platform named \`${hostName}\``);
  return platform;
}

function checkBinaryVersion(binaryPath: string): void {
  const actualVersion = execFileSync(binaryPath, ["--version"], { encoding: "utf8" }).trim();
  if (actualVersion !== `cct ${CRATE_VERSION}`)
    throw new Error(`${binaryPath} is \`${actualVersion}\`, expected \`cct ${CRATE_VERSION}\``);
}

function writeArchive(binaryPath: string, platform: Platform, outputDirectory: string): void {
  using staging = mkdtempDisposableSync(join(tmpdir(), "cct-archive-"));
  const archiveName = `cct-${platform.name}`;
  const contentDirectory = join(staging.path, archiveName);
  mkdirSync(join(contentDirectory, "completions"), { recursive: true });
  copyFileSync(binaryPath, join(contentDirectory, "cct"));
  for (const fileName of ["README.md", "CHANGELOG.md", "LICENSE"]) {
    copyFileSync(join(REPOSITORY_ROOT, fileName), join(contentDirectory, fileName));
  }
  execFileSync(binaryPath, ["man", join(contentDirectory, "man")]);
  for (const shell of ["bash", "fish", "zsh"]) {
    const script = execFileSync(binaryPath, ["completions", shell]);
    writeFileSync(join(contentDirectory, "completions", `cct.${shell}`), script);
  }
  const archivePath = join(outputDirectory, `${archiveName}.tar.gz`);
  // Without COPYFILE_DISABLE, tar on macOS adds a `._` file for each file's metadata.
  execFileSync("tar", ["-czf", archivePath, "-C", staging.path, archiveName], {
    env: { ...process.env, COPYFILE_DISABLE: "1" },
  });
}

function writeNpmPackage(binaryPath: string, platform: Platform, outputDirectory: string): void {
  using staging = mkdtempDisposableSync(join(tmpdir(), "cct-npm-"));
  copyFileSync(binaryPath, join(staging.path, "cct"));
  const [os, cpu] = platform.name.split("-");
  const fields = { name: formatPlatformPackageName(platform), os: [os], cpu: [cpu], preferUnplugged: true };
  packNpmPackage(staging.path, fields, outputDirectory);
}

if (process.argv.length !== 4) exitWithUsage("node packaging/pack-platform.ts BINARY OUTPUT_DIRECTORY");
const [binaryPath, outputDirectory] = process.argv.slice(2).map((path) => resolve(path));
const platform = findHostPlatform();
checkBinaryVersion(binaryPath);
mkdirSync(outputDirectory, { recursive: true });
writeArchive(binaryPath, platform, outputDirectory);
writeNpmPackage(binaryPath, platform, outputDirectory);
