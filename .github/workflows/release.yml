# A tag such as v0.1.0 tests, builds and publishes each platform of packaging/release.json.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      platforms: ${{ steps.configuration.outputs.platforms }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        run: grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - id: configuration
        run: echo "platforms=$(jq -c .platforms packaging/release.json)" >>"$GITHUB_OUTPUT"

  build:
    needs: plan
    strategy:
      matrix:
        platform: ${{ fromJSON(needs.plan.outputs.platforms) }}
    runs-on: ${{ matrix.platform.runner }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.platform.target }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/set-up-runner
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - run: rustup target add "$TARGET"
      # Nothing is published unless the tests have passed for every target.
      - run: cargo test --locked --target "$TARGET"
      - run: cargo build --release --locked --target "$TARGET"
      - name: Check that the Linux binary is static
        if: runner.os == 'Linux'
        run: file "target/$TARGET/release/cct" | grep -E 'static(ally|-pie) linked'
      - name: Install from the archive and from the npm package
        run: CCT_BINARY=$PWD/target/$TARGET/release/cct node --test tests/lab/packaging/{installer,npm}.test.ts
      - run: node packaging/pack-platform.ts "target/$TARGET/release/cct" target/dist
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.platform.name }}
          path: target/dist/*
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      HAS_NPM_TOKEN: ${{ secrets.NPM_TOKEN != '' }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - uses: actions/download-artifact@v6
        with:
          path: target/dist
          merge-multiple: true
      - name: Pack the installer, the main npm package and the checksums
        run: |
          release_url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME
          node packaging/pack-release.ts "$release_url" target/dist
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes target/dist/*
        env:
          GH_TOKEN: ${{ github.token }}
      # The main package goes last, so that its dependencies exist when it does.
      - name: Publish to npm
        if: env.HAS_NPM_TOKEN == 'true'
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          jq -r '(.npmPackage + "-" + .platforms[].name), .npmPackage' packaging/release.json |
            while read -r package; do npm publish "./target/dist/$package-${GITHUB_REF_NAME#v}.tgz"; done
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
