#!/bin/sh
# Downloads the cct binary for this machine, checks its SHA-256 sum, and installs it.
#
#   CCT_RELEASE_URL  the directory URL of a release's files; by default, the release of this script
#   CCT_INSTALL_DIR  where the binary goes; by default ~/.local/bin
#   CCT_SHA256       the archive's expected sum; by default, the one in the release's SHA256SUMS
set -eu

# pack-release.ts fills this in.
default_release_url=

exit_with_error() {
  printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
  exit 1
}

has_program() {
  command -v "$1" >/dev/null 2>&1
}

detect_platform() {
  machine="$(uname -s) $(uname -m)"
  case $machine in
    'Linux x86_64') echo linux-x64 ;;
    'Linux aarch64' | 'Linux arm64') echo linux-arm64 ;;
    'Darwin arm64') echo darwin-arm64 ;;
    'Darwin x86_64') echo darwin-x64 ;;
    *) exit_with_error "cct has no binary for $machine" "build it from source with cargo; on Windows, use WSL" ;;
  esac
}

# Downloads the release's file $1 into $download_directory.
download_file() {
  if has_program curl; then
    curl --fail --silent --show-error --location --proto-redir =https --retry 3 --connect-timeout 30 \
      --output "$download_directory/$1" --url "$release_url/$1"
  elif has_program wget; then
    wget -q -T 30 -O "$download_directory/$1" -- "$release_url/$1"
  else
    exit_with_error "neither curl nor wget is installed" "install one of them"
  fi || exit_with_error "cannot download $release_url/$1" "check that the release exists and is reachable"
}

compute_sha256() {
  if has_program sha256sum; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

# Checks the downloaded file $1.
verify_checksum() {
  expected_sum=${CCT_SHA256:-}
  if [ -z "$expected_sum" ]; then
    download_file SHA256SUMS
    expected_sum=$(awk -v name="$1" '$2 == name { print $1 }' "$download_directory/SHA256SUMS")
  fi
  [ -n "$expected_sum" ] || exit_with_error "SHA256SUMS does not list $1" "check CCT_RELEASE_URL"
  actual_sum=$(compute_sha256 "$download_directory/$1")
  [ "$actual_sum" = "$expected_sum" ] ||
    exit_with_error "the SHA-256 sum of $1 is $actual_sum, expected $expected_sum" \
      "nothing was installed; if a second attempt fails too, report it"
}

# Other tools are also named cct. Only a native binary is asked for its version.
is_cct_binary() {
  [ "$(head -c 2 "$1")" != '#!' ] && "$1" --version 2>/dev/null </dev/null | grep -q '^cct [0-9]'
}

main() {
  release_url=${CCT_RELEASE_URL:-$default_release_url}
  release_url=${release_url%/}
  [ -n "$release_url" ] ||
    exit_with_error "this copy of install.sh belongs to no release" "set CCT_RELEASE_URL to a release's URL"
  install_directory=${CCT_INSTALL_DIR:-$HOME/.local/bin}
  binary_path=$install_directory/cct
  if [ -e "$binary_path" ] && ! is_cct_binary "$binary_path"; then
    exit_with_error "$binary_path is another program, and was not replaced" \
      "set CCT_INSTALL_DIR to another directory"
  fi
  platform=$(detect_platform)

  # A directory beside the destination lets the binary be renamed into place, and is not mounted noexec.
  mkdir -p "$install_directory"
  download_directory=$(mktemp -d "$install_directory/.cct-download-XXXXXX")
  trap 'rm -rf "$download_directory"' EXIT
  trap 'exit 130' HUP INT TERM
  download_file "cct-$platform.tar.gz"
  verify_checksum "cct-$platform.tar.gz"
  tar -xzof "$download_directory/cct-$platform.tar.gz" -C "$download_directory" "cct-$platform/cct"
  version=$("$download_directory/cct-$platform/cct" --version) ||
    exit_with_error "the binary for $platform does not run on this machine" "build cct from source with cargo"
  mv -f "$download_directory/cct-$platform/cct" "$binary_path"

  printf 'Installed %s as %s\n' "$version" "$binary_path"
  if [ "$(command -v cct)" = "$binary_path" ]; then
    echo 'Next, run: cct setup'
  else
    printf 'Next, put %s at the start of your PATH, and run: cct setup\n' "$install_directory"
  fi
}

# A download that is cut short runs nothing, since this call comes last.
main
