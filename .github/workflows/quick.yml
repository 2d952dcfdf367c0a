# The quick tests, wherever the full run in test.yml does not go.
name: quick

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  quick:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: oldest Python, os: ubuntu-latest, python: "3.11" }
          - { name: newest Python, os: ubuntu-latest, python: "3.15" }
          - { name: macOS, os: macos-latest, python: "3.15" }
          - { name: lowest versions, os: ubuntu-latest, python: "3.11", option: --lowest }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: /bin/bash scripts/test --quick ${{ matrix.option }} # on macOS that is bash 3.2
