name: GPU matrix
# This never runs for pull requests, because a self-hosted runner must not run code that nobody has reviewed.
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: read

jobs:
  verify:
    name: cuDNN ${{ matrix.cudnn }} against 8.9.7
    runs-on: [self-hosted, linux, x64]
    strategy:
      fail-fast: false
      max-parallel: 1 # A shared GPU spoils the timings.
      matrix:
        cudnn: ["9.0", "9.1", newest]
    steps:
      - uses: actions/checkout@v4
      - run: python3 -m venv .venv && .venv/bin/pip install --quiet ".[cuda12]"
      - run: tools/test --all tests/harness
      - run: tools/matrix --replay --report verify.html --report verify.xml --format markdown >> "$GITHUB_STEP_SUMMARY"
        env:
          VERSIONS: 8.9.7 ${{ matrix.cudnn }}
      - if: matrix.cudnn == 'newest' && !cancelled()
        run: tools/test -m gpu
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: verify-${{ matrix.cudnn }}
          path: verify.*
