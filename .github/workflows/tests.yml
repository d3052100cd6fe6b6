name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  everything:
    name: Lint, site, lowest versions and tests
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      # PyPI's build for Linux brings several GB of CUDA libraries, and there is no GPU here.
      WIDEMARGIN_TORCH: "no"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: sudo apt-get update -qq && sudo apt-get install -qq libsvm-tools
      - run: .ci/run

  platforms:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.13", extras: test }
          - { os: macos-latest, python: "3.12", extras: "test,torch" }
          - { os: windows-latest, python: "3.12", extras: "test,torch" }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install -e ".[${{ matrix.extras }}]"
      - run: python -m pytest -n auto
