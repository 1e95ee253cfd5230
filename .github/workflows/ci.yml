name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  host-matrix:
    name: Host only, cuDNN ${{ matrix.cudnn }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        cudnn: ["8.9.7", "9.0", "9.1", newest]
    steps:
      - uses: actions/checkout@v4
      - run: tools/test --all tests/harness
      - uses: ./ # the reusable action, on a file that is clean
        with:
          scan: fixtures/programs/train_lstm.py
      - run: tools/matrix --cases life-cycle --format markdown >> "$GITHUB_STEP_SUMMARY"
        env:
          VERSIONS: ${{ matrix.cudnn }}

  wheels:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: tools/wheels dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist

  platforms:
    name: The wheel on ${{ matrix.platform }}
    needs: wheels
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: windows, runner: windows-2022 }
          - { platform: aarch64, runner: ubuntu-24.04-arm }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: wheels
          path: dist
      - run: python -m pip install --no-index --no-deps --find-links dist cudnn-compat
      - run: python -m pip install "cudnn-compat[test]"
      - run: python -m tools.fetch_platforms ${{ matrix.platform }}
      - run: python -m pytest --wheels dist tests/platforms -k ${{ matrix.platform }}

  action:
    name: The action on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-14, windows-2022]
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          scan: fixtures/programs/train_lstm.py
