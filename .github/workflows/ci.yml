# This workflow has not been run yet. Only its syntax is checked, by actionlint.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    container:
      image: python:3.11-bookworm
      # Chromium needs shared memory, and the servers that tests stop need a parent to reap them.
      options: --init --shm-size=1g
    steps:
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: bash .ci/run

  compose:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - run: scripts/smoke.sh screenshots
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: dashboards
          path: screenshots/
