name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    # An advisory can appear without a commit.
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  checks:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    # The checks install Debian's packages.
    container: golang:1.26-bookworm
    steps:
      - name: Install Java, and what the next steps unpack with
        run: apt-get update && apt-get install --yes --no-install-recommends default-jdk-headless bzip2 unzip
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Let git read a checkout that another account owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run

  vulnerabilities:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go run golang.org/x/vuln/cmd/govulncheck@latest ./...
