"""Local response normalisation across channels: ``y = x / (k + alpha / size * sum(x^2))^beta``."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from cudnn_harness.operations.common.library import Library
from cudnn_harness.operations.common.operation import Operation, draw, in_float64
from cudnn_harness.operations.common.tensors import Layout, Tensors
from cudnn_harness.operations.common.windows import Dims
from cudnn_harness.recording import Arrays


@dataclass(frozen=True)
class Normalization:
    name: str
    precision: str
    shape: Dims
    size: int
    # This is far above the usual 1e-4, at which the sum would hardly show in the result.
    alpha: float = 1.5
    beta: float = 0.75
    k: float = 2.0
    layout: Layout = "nchw"

    def describe(self, library: Library) -> int:
        descriptor = library.create("LRN")
        settings = {"lrnN": self.size, "lrnAlpha": self.alpha, "lrnBeta": self.beta, "lrnK": self.k}
        library.call("cudnnSetLRNDescriptor", normDesc=descriptor, **settings)
        return descriptor


def _grid() -> Iterator[Normalization]:
    shapes = {"2d": (2, 9, 4, 5), "narrow": (2, 3, 4, 4), "3d": (1, 8, 2, 3, 4)}
    for precision in ("double", "float", "half"):
        for (label, shape), size in product(shapes.items(), (1, 4, 5)):
            yield Normalization(f"lrn/{precision}/{label}-{size}", precision, shape, size)
        yield Normalization(f"lrn/{precision}/large", precision, (4, 96, 55, 55), 5, beta=0.6, k=1.0)


def _inputs(case: Normalization) -> Arrays:
    return draw(case.name, case.precision, x=case.shape, dy=case.shape)


def _reference(case: Normalization, inputs: Arrays) -> Arrays:
    x, dy = in_float64(inputs, "x", "dy")
    channels = np.arange(case.shape[1])
    distance = channels - channels[:, None]
    is_near = (-((case.size - 1) // 2) <= distance) & (distance <= case.size // 2)  # Even windows lean forward.
    weight = case.alpha / case.size * is_near
    scale = case.k + np.einsum("ij,nj...->ni...", weight, x * x, optimize=True)
    y = x * scale**-case.beta
    through_sums = np.einsum("ij,ni...->nj...", weight, dy * y / scale, optimize=True)
    return {"y": y, "dx": dy * scale**-case.beta - 2 * case.beta * x * through_sums}


def _run(library: Library, case: Normalization, inputs: Arrays) -> Arrays:
    tensors = Tensors(library, inputs, case.layout)
    tensors.arguments |= {"normDesc": case.describe(library), "lrnMode": 0}
    tensors.outputs(y=case.shape, dx=case.shape)
    return tensors.results(["y", "dx"], "cudnnLRNCrossChannelForward", "cudnnLRNCrossChannelBackward")


OPERATION = Operation("lrn", Normalization, _grid, _inputs, _run, _reference)
