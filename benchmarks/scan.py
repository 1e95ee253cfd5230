"""Time ``cudnn-compat scan`` against ripgrep on a tree, and on ten copies of it.

    python -m benchmarks.scan TREE

Every scan is a new process, and the analyzer keeps no cache. The files are in the system's cache for both programs.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import cudnn_catalog

COPIES = 10


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """This is the peak of the process or of its largest child."""


def _cost(command: list[str], tree: Path) -> Cost:
    start = time.perf_counter()
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package has its bytecode.
    with subprocess.Popen(command, cwd=tree, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{command[0]} failed in {tree}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def _interleaved(runs: dict[str, tuple[list[str], Path]], rounds: int) -> dict[str, float]:
    rows = [[_cost(*run) for run in runs.values()] for _ in range(rounds + 1)][1:]
    medians = {}
    for name, costs in zip(runs, zip(*rows, strict=True), strict=True):
        seconds = [cost.seconds for cost in costs]
        medians[name] = statistics.median(seconds)
        peak = max(cost.megabytes for cost in costs)
        print(f"{name:10} {medians[name]:6.3f} s ({min(seconds):.3f} to {max(seconds):.3f})  {peak:4.0f} MB")
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--rounds", type=int, default=6)
    options = parser.parse_args()
    ripgrep = ["rg", "--word-regexp", "--fixed-strings", *(f"-e{name}" for name in cudnn_catalog.load().removed), "."]
    scan = [sys.executable, "-m", "cudnn_compat", "scan", "."]
    with tempfile.TemporaryDirectory() as scratch:
        for copy in range(COPIES):
            shutil.copytree(options.tree, Path(scratch, str(copy)), symlinks=True)
        os.sync()
        one = Path(scratch, "0")
        runs = {"ripgrep": (ripgrep, one), "scan": (scan, one), "ten copies": (scan, Path(scratch))}
        seconds = _interleaved(runs, options.rounds)
    print(f"scan / ripgrep     {seconds['scan'] / seconds['ripgrep']:.1f}")
    print(f"ten copies / scan  {seconds['ten copies'] / seconds['scan']:.1f}")


if __name__ == "__main__":
    main()
