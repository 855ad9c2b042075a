# The tests on Linux, macOS and Windows, and then the main job from a wheel, outside the checkout.
name: Tests

on:
  push:
    branches: [main, master]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt

      - name: Install
        id: install
        run: python -m pip install --constraint constraints.txt --editable ".[dev,jax,torch,cluster]"

      - name: Test
        env:
          PYTHONUTF8: "1" # For the files that the tests write. The main job runs with the platform's own encoding.
        run: python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

      - name: Run the main job from a wheel
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: |
          python -m build --outdir dist
          python -m pip install --force-reinstall --no-deps dist/*.whl
          cp benchmarks.toml "$RUNNER_TEMP"
          cd "$RUNNER_TEMP"
          harness bench
