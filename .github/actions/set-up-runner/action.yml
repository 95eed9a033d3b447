name: Set up the runner
description: Installs the Rust version that Cargo.toml requires, and on Linux the sandbox that the tests use

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        rust_version=$(awk -F '"' '/^rust-version = / { print $2 }' Cargo.toml)
        rustup toolchain install "$rust_version" --profile minimal
        rustup default "$rust_version"
    # Ubuntu's AppArmor policy denies the user namespace that bubblewrap needs.
    - if: runner.os == 'Linux'
      shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -y -qq bubblewrap musl-tools
        sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
