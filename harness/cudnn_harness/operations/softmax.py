"""Softmax and its logarithm, over the channels or over each whole sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from cudnn_harness.operations.common.library import Library, constant
from cudnn_harness.operations.common.operation import Operation, draw, in_float64
from cudnn_harness.operations.common.tensors import Layout, Tensors
from cudnn_harness.operations.common.windows import Dims
from cudnn_harness.recording import Arrays

ALGORITHMS = {name: f"CUDNN_SOFTMAX_{name.upper()}" for name in ("fast", "accurate", "log")}
MODES = {name: f"CUDNN_SOFTMAX_MODE_{name.upper()}" for name in ("channel", "instance")}


@dataclass(frozen=True)
class Softmax:
    name: str
    precision: str
    algorithm: str
    mode: str
    shape: Dims
    layout: Layout = "nchw"


def _grid() -> Iterator[Softmax]:
    shapes: dict[str, tuple[Dims, Layout]] = {
        "classes": ((3, 100, 1, 1), "nchw"),
        "image": ((2, 5, 4, 3), "nchw"),
        "nhwc": ((2, 5, 4, 3), "nhwc"),
    }
    for algorithm, mode, precision, label in product(ALGORITHMS, MODES, ("double", "float", "half"), shapes):
        yield Softmax(f"softmax/{algorithm}/{mode}/{precision}/{label}", precision, algorithm, mode, *shapes[label])


def _inputs(case: Softmax) -> Arrays:
    arrays = draw(case.name, case.precision, x=case.shape, dy=case.shape)
    return arrays | {"x": arrays["x"] * 2}


def _reference(case: Softmax, inputs: Arrays) -> Arrays:
    x, dy = in_float64(inputs, "x", "dy")
    axes = (1,) if case.mode == "channel" else tuple(range(1, x.ndim))
    y = np.exp(x) / np.exp(x).sum(axes, keepdims=True)
    if case.algorithm == "log":
        return {"y": np.log(y), "dx": dy - y * dy.sum(axes, keepdims=True)}
    return {"y": y, "dx": y * (dy - (y * dy).sum(axes, keepdims=True))}


def _run(library: Library, case: Softmax, inputs: Arrays) -> Arrays:
    tensors = Tensors(library, inputs, case.layout)
    tensors.arguments |= {"algo": constant(ALGORITHMS[case.algorithm]), "mode": constant(MODES[case.mode])}
    tensors.outputs(y=case.shape, dx=case.shape)
    return tensors.results(["y", "dx"], "cudnnSoftmaxForward", "cudnnSoftmaxBackward")


OPERATION = Operation("softmax", Softmax, _grid, _inputs, _run, _reference)
