# Builds the packages for each platform, and keeps them as one artifact of the run. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    strategy:
      matrix:
        # The oldest Ubuntu, because a binary needs the glibc that it was built with or a later one.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2022]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with: { distribution: temurin, java-version: 17 }
      - uses: actions/setup-node@v4
        with: { node-version: 20 }
      - run: pipx install 'maturin>=1,<2'
      - run: scripts/package
      - uses: actions/upload-artifact@v4
        with: { name: "dist-${{ matrix.os }}", path: dist }

  # Maven's files for the plugin must come from one build, or their checksums may not fit.
  gather:
    needs: package
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with: { path: parts }
      - run: mkdir dist && for part in parts/*; do cp -R "$part/." dist; done
      - uses: actions/upload-artifact@v4
        with: { name: dist, path: dist }
