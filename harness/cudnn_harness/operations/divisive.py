"""Divisive normalisation: each value is divided by a power of the spread around it, about a given mean."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from cudnn_harness.operations.common.library import Library
from cudnn_harness.operations.common.operation import Operation, draw, in_float64
from cudnn_harness.operations.common.tensors import Tensors
from cudnn_harness.operations.common.windows import Windows
from cudnn_harness.operations.lrn import Normalization
from cudnn_harness.recording import Arrays


@dataclass(frozen=True)
class Divisive(Normalization):
    has_means: bool = True


def _grid() -> Iterator[Divisive]:
    shapes = {"2d": (2, 3, 6, 7), "3d": (1, 2, 4, 5, 5)}
    for precision, (label, shape), size, has_means in product(
        ("double", "float", "half"), shapes.items(), (3, 4), (True, False)
    ):
        name = f"divisive/{precision}/{label}-{size}"
        yield Divisive(f"{name}-means" if has_means else name, precision, shape, size, has_means=has_means)


def _inputs(case: Divisive) -> Arrays:
    names = ["x", "dy", "means"] if case.has_means else ["x", "dy"]
    return draw(case.name, case.precision, **dict.fromkeys(names, case.shape))


def _reference(case: Divisive, inputs: Arrays) -> Arrays:
    x, dy, means = in_float64({"means": np.zeros(case.shape)} | inputs, "x", "dy", "means")
    size = case.shape[2:]
    windows = Windows(size, (case.size,) * len(size), ((case.size - 1) // 2,) * len(size), output=size)
    padded = windows.padded(x)
    present = windows.padded(np.ones_like(x))
    weight = case.alpha / case.size ** len(size)
    deviations = [(part, (padded[part] - means) * present[part]) for _, part in windows.places()]
    scale = case.k + weight * sum(deviation**2 for _, deviation in deviations)
    y = x * scale**-case.beta
    slope = -2 * case.beta * weight * dy * y / scale
    through_sums = np.zeros_like(padded)
    for part, deviation in deviations:
        through_sums[part] += slope * deviation
    results = {"y": y, "dx": dy * scale**-case.beta + windows.unpadded(through_sums)}
    if case.size % 2 == 0:
        # An even window is off centre, and cuDNN does not mirror it on the way back. So on every version dx is not the
        # gradient of y, and it can be compared only between versions.
        del results["dx"]
    return results | ({"dMeans": -slope * sum(deviation for _, deviation in deviations)} if case.has_means else {})


def _run(library: Library, case: Divisive, inputs: Arrays) -> Arrays:
    tensors = Tensors(library, inputs, case.layout)
    names = ["y", "dx", "dMeans"] if case.has_means else ["y", "dx"]
    tensors.outputs(**dict.fromkeys([*names, "temp", "temp2"], case.shape))
    tensors.arguments |= {"normDesc": case.describe(library), "mode": 0, "dXdMeansDesc": tensors.arguments["dxDesc"]}
    return tensors.results(names, "cudnnDivisiveNormalizationForward", "cudnnDivisiveNormalizationBackward")


OPERATION = Operation("divisive", Divisive, _grid, _inputs, _run, _reference)
