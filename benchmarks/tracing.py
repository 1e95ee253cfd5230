"""Measure how much tracing shapes slows a training step in PyTorch: ``python -m benchmarks.tracing``.

One process can be slower than the next, so several of each kind take turns.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import median

from benchmarks.frameworks.process import CUDNN_COMPAT, Worker, start

_WORKLOADS = {
    "small-model": "ResNet-50 at batch 2, where the GPU waits for the host",
    "resnet-50-training": "ResNet-50 at batch 64",
    "lstm-256-training": "An LSTM",
}
_TURNS = 6
_STEPS_IN_A_TURN = 8


def _best_times(workload: str, workers: Sequence[Worker]) -> list[float]:
    # The first step imports PyTorch and builds the model, so all the workers take it at once.
    with ThreadPoolExecutor(len(workers)) as pool:
        list(pool.map(lambda one: one.run(workload, "plain", 1), workers))
    turns = [[min(one.run(workload, "plain", _STEPS_IN_A_TURN).seconds) for one in workers] for _ in range(_TURNS)]
    return [min(times) for times in zip(*turns, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="the Python that has PyTorch")
    parser.add_argument("--processes", type=int, default=5, help="of each kind")
    options = parser.parse_args()
    count = options.processes
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        plain = [[options.python]] * count
        tracing = [[*CUDNN_COMPAT, "trace", f"{folder}/{number}", "--", options.python] for number in range(count)]
        workers = [stack.enter_context(start("torch", command)) for command in plain + tracing]
        print(f"| Step | Plain, ms | Traced, ms | Ratio |\n|{' --- |' * 4}")
        for workload, title in _WORKLOADS.items():
            times = _best_times(workload, workers)
            without, traced = median(times[:count]), median(times[count:])
            print(f"| {title} | {without * 1e3:.2f} | {traced * 1e3:.2f} | {traced / without:.2f} |", flush=True)


if __name__ == "__main__":
    main()
