"""Time legacy RNN calls on real cuDNN 8, direct cuDNN 9, the shim, and the shim with replay.

    python -m benchmarks.rnn PATH/libcudnn.so.8

It needs a GPU, nvcc and CuPy. Each sample is one call, or one training step, and the wait for it.
Every round runs all four in a new order.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import python_door
from cudnn_shim import core, locate

Samples = dict[tuple[str, str], dict[str, NDArray[Any]]]
"""For each shape and pass, each contender's rows of total and host microseconds."""


def _measure(cudnn_8: Path, seconds: float) -> Samples:
    flags = shlex.split(subprocess.check_output([sys.executable, "-m", "cudnn_compat", "flags"], text=True))
    libraries = cudnn_8, locate.find_cudnn().library, core.native_folder() / "lib" / "libcudnn_adv_train.so.8"
    search_path = os.pathsep.join(filter(None, (str(cudnn_8.parent), os.environ.get("LD_LIBRARY_PATH"))))
    with tempfile.TemporaryDirectory() as scratch:
        program, source = Path(scratch, "rnn"), Path(__file__).with_suffix(".cpp")
        subprocess.run(["nvcc", "-O2", "-std=c++17", "-w", source, "-o", program, *flags, "-ldl"], check=True)
        environment = os.environ | {"LD_LIBRARY_PATH": search_path}
        output = subprocess.check_output([program, *libraries, str(seconds)], env=environment, text=True)
    samples: Samples = {}
    for shape, step, contender, *numbers in (line.split("\t") for line in output.splitlines()):
        samples.setdefault((shape, step), {})[contender] = np.array(numbers, float).reshape(-1, 2)
    return samples


def _spell(rows: NDArray[Any]) -> str:
    low, median, high = np.percentile(rows[:, 0], (25, 50, 75))
    return f"{median:.1f} ±{(high - low) / median * 50:.0f}% ({np.median(rows[:, 1]):.0f})"


def _ratio(rows: dict[str, NDArray[Any]], first: str, second: str) -> float:
    """The median over the rounds, so that both sides of each ratio met the same input and the same load."""
    return float(np.median(rows[first][:, 0] / rows[second][:, 0]))


def _report(samples: Samples, step: str) -> None:
    shapes = {shape: rows for (shape, which), rows in samples.items() if which == step}
    print(f"\n| {step.capitalize()} | cuDNN 8 | cuDNN 9 | Shim | Replay | Shim / 9 | 8 / replay |\n|{' --- |' * 7}")
    for shape, rows in shapes.items():
        ratios = f"{_ratio(rows, 'shim', 'cuDNN 9'):.3f} | {_ratio(rows, 'cuDNN 8', 'replay'):.2f}"
        print(f"| {shape} | {' | '.join(map(_spell, rows.values()))} | {ratios} |")
    changing = shapes.pop("ever-changing")
    mean = geometric_mean(_ratio(rows, "cuDNN 8", "replay") for rows in shapes.values())
    loss = changing["replay"][:, 0].sum() / changing["shim"][:, 0].sum()
    print(f"\nGeometric mean of 8 / replay: {mean:.2f}. Ever-changing, all replay's time / the shim's: {loss:.3f}.")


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
    print(
        f"\nA getter takes {getter['cuDNN 9']:.0f} ns on cuDNN 9, and {getter['drop-in']:.0f} ns through the drop-in."
    )
    python_door.main()


if __name__ == "__main__":
    main()
