# Builds the archives, the wheels and the npm package. For a tag, it attaches them to a draft of a release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  native:
    name: Archive and wheel (${{ matrix.target }})
    strategy:
      fail-fast: false
      matrix:
        include:
          # What is built in these images runs on any Linux with glibc 2.28.
          - target: x86_64-unknown-linux-gnu
            runner: ubuntu-24.04
            image: quay.io/pypa/manylinux_2_28_x86_64
          - target: aarch64-unknown-linux-gnu
            runner: ubuntu-24.04-arm
            image: quay.io/pypa/manylinux_2_28_aarch64
          - target: aarch64-apple-darwin
            runner: macos-15
          # With the C runtime linked in, the programs need no redistributable.
          - target: x86_64-pc-windows-msvc
            runner: windows-2025
            rustflags: -Ctarget-feature=+crt-static
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.image }}
    env:
      RUSTFLAGS: ${{ matrix.rustflags }}
    steps:
      - uses: actions/checkout@v5
      - uses: dtolnay/rust-toolchain@stable
        with:
          components: llvm-tools
      - if: ${{ !matrix.image }}
        uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - if: ${{ matrix.image }}
        run: |
          echo /opt/python/cp312-cp312/bin >> "$GITHUB_PATH"
          echo "MATURIN_PEP517_ARGS=--compatibility manylinux_2_28" >> "$GITHUB_ENV"
      - name: Test the command
        run: cargo test --package spirel-cli --locked
      - name: Build the archive
        run: cargo xtask dist --out-dir release
      - name: Build the wheel, with the archive's command
        env:
          COMMAND: target/${{ matrix.target }}/dist/spirel${{ runner.os == 'Windows' && '.exe' || '' }}
        run: |
          cargo xtask wheel-licences > crates/python/python/spirel/THIRD-PARTY-LICENSES
          python -m pip wheel . --no-deps --wheel-dir release --config-settings "command=$COMMAND"
      - name: Test the wheel
        run: |
          python -m pip install release/*.whl pytest
          python -m pytest crates/python/tests
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: release/*
          if-no-files-found: error

  npm:
    name: The npm package, which is the same on every system
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: dtolnay/rust-toolchain@stable
        with:
          targets: wasm32-unknown-unknown
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: cargo xtask npm --out-dir release
      - uses: actions/upload-artifact@v4
        with:
          name: npm
          path: release/*
          if-no-files-found: error

  draft:
    name: Draft the release
    if: github.ref_type == 'tag'
    needs: [native, npm]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: release
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          (cd release && sha256sum -- * > ../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "Spirel $GITHUB_REF_NAME" release/* SHA256SUMS
