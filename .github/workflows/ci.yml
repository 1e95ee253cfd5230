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
