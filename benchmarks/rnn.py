"""Time legacy RNN calls on real cuDNN 8, direct cuDNN 9, the shim, and the shim with replay.

    python -m benchmarks.rnn PATH/libcudnn.so.8

It needs a GPU, nvcc and CuPy. Each sample is one call, or one training step, and the wait for it.
Direct cuDNN 9, the shim and replay run in a new order each round, and take turns with cuDNN 8 every twelve rounds.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import python_bindings
from cudnn_shim import core
from cudnn_shim.environment import locate
from cudnn_shim.system import loader

Samples = dict[tuple[str, str], dict[str, NDArray[Any]]]
"""For each shape and pass, this holds each variant's rows of total and host microseconds."""
_SHAPES, _LEAST_TURNS = 8, 3


def _start(program: Path, *libraries: Path) -> "subprocess.Popen[str]":
    environment = os.environ | loader.searching_first(libraries[0].parent)
    pipe = subprocess.PIPE
    return subprocess.Popen([program, *libraries], env=environment, stdin=pipe, stdout=pipe, text=True)


def _turn(program: "subprocess.Popen[str]", shape: int, step: str, seed: int) -> list[list[str]]:
    assert program.stdin and program.stdout
    print(shape, int(step == "training"), seed, file=program.stdin, flush=True)
    lines = []
    while (line := program.stdout.readline()) != "\n":
        if not line:
            sys.exit("the benchmark's program failed")
        lines.append(line.split("\t"))
    return lines


def _sample(programs: Sequence["subprocess.Popen[str]"], seconds: float) -> Samples:
    samples: Samples = {}
    for shape, step in [*product(range(_SHAPES), ("inference", "training")), (_SHAPES, "forwarded")]:
        for program in programs:  # The first turn warms up and captures.
            _turn(program, shape, step, 0)
        end = time.monotonic() + seconds
        seed = 0
        while seed < _LEAST_TURNS or time.monotonic() < end:
            seed += 1
            lines = [line for program in programs for line in _turn(program, shape, step, seed)]
            for name, variant, *numbers in lines:
                rows = samples.setdefault((name, step), {})
                rows[variant] = np.append(rows.get(variant, []), np.array(numbers, float)).reshape(-1, 2)
    return samples


def _measure(cudnn_8: Path, seconds: float) -> Samples:
    flags = shlex.split(subprocess.check_output([sys.executable, "-m", "cudnn_compat", "flags"], text=True))
    cudnn_9 = locate.find_cudnn().library
    drop_in = core.native_folder() / "lib" / "libcudnn_adv_train.so.8"
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "rnn")
        source = Path(__file__).with_suffix(".cpp")
        subprocess.run(["nvcc", "-O2", "-std=c++17", "-w", source, "-o", program, *flags, "-ldl"], check=True)
        with _start(program, cudnn_8) as old, _start(program, cudnn_9, drop_in) as new:
            return _sample((old, new), seconds)


def _spell(rows: NDArray[Any]) -> str:
    low, median, high = np.percentile(rows[:, 0], (25, 50, 75))
    return f"{median:.1f} ±{(high - low) / median * 50:.0f}% ({np.median(rows[:, 1]):.0f})"


def _ratio(rows: dict[str, NDArray[Any]], first: str, second: str) -> float:
    """Return the median of the rounds' ratios, so that both sides of each had the same input and the same load."""
    return float(np.median(rows[first][:, 0] / rows[second][:, 0]))


def _report(samples: Samples, step: str) -> None:
    shapes = {shape: rows for (shape, which), rows in samples.items() if which == step}
    print(f"\n| {step.capitalize()} | cuDNN 8 | cuDNN 9 | Shim | Replay | Shim / 9 | 8 / replay |\n|{' --- |' * 7}")
    for shape, rows in shapes.items():
        ratios = f"{_ratio(rows, 'shim', 'cuDNN 9'):.3f} | {_ratio(rows, 'cuDNN 8', 'replay'):.2f}"
        times = " | ".join(_spell(rows[name]) for name in ("cuDNN 8", "cuDNN 9", "shim", "replay"))
        print(f"| {shape} | {times} | {ratios} |")
    changing = shapes.pop("ever-changing")
    mean = geometric_mean(_ratio(rows, "cuDNN 8", "replay") for rows in shapes.values())
    overhead = geometric_mean(_ratio(rows, "shim", "cuDNN 9") for rows in shapes.values())
    loss = changing["replay"][:, 0].sum() / changing["shim"][:, 0].sum()
    print(f"\nGeometric means: shim / 9 is {overhead:.3f}, and 8 / replay is {mean:.2f}.")
    print(f"Ever-changing, all replay's time / the shim's: {loss:.3f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cudnn_8", type=Path)
    parser.add_argument("--seconds", type=float, default=1.5, help="for each shape and pass")
    options = parser.parse_args()
    samples = _measure(options.cudnn_8.absolute(), options.seconds)
    print("Microseconds: the median, half the interquartile range, and in brackets the host's part.")
    for step in ("inference", "training"):
        _report(samples, step)
    getter = {name: np.median(rows) * 1000 for name, rows in samples["getter", "forwarded"].items()}
    print(f"\nA getter takes {getter['cuDNN 9']:.0f} ns on cuDNN 9, and {getter['shim']:.0f} ns through the drop-in.")
    python_bindings.main()


if __name__ == "__main__":
    main()
