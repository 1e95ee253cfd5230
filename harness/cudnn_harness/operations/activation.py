"""The activation functions."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from cudnn_harness.operations.common.library import Library, constant
from cudnn_harness.operations.common.operation import Operation, draw, in_float64
from cudnn_harness.operations.common.tensors import Layout, Tensors
from cudnn_harness.operations.common.windows import Dims
from cudnn_harness.recording import Arrays

MODES = {
    name: f"CUDNN_ACTIVATION_{name.upper().replace('-', '_')}"
    for name in ("sigmoid", "relu", "tanh", "clipped-relu", "elu")
}


@dataclass(frozen=True)
class Activation:
    name: str
    precision: str
    mode: str
    shape: Dims
    layout: Layout = "nchw"
    coefficient: float = 0.75
    """This is the clipped ReLU's ceiling, and the ELU's factor."""


def _grid() -> Iterator[Activation]:
    layouts: tuple[Layout, ...] = ("nchw", "nhwc")
    for mode, precision, layout in product(MODES, ("double", "float", "half"), layouts):
        yield Activation(f"activation/{mode}/{precision}/{layout}", precision, mode, (2, 5, 4, 3), layout)


def _inputs(case: Activation) -> Arrays:
    """Draw inputs that reach past the ceiling. None lies on a kink, where either slope would be right."""
    arrays = draw(case.name, case.precision, x=case.shape, dy=case.shape)
    x = arrays["x"] * (1.5 * min(case.coefficient, 100) if case.mode == "clipped-relu" else 2)
    x[(x == 0) | (x == case.coefficient)] = -1
    return arrays | {"x": x}


def _reference(case: Activation, inputs: Arrays) -> Arrays:
    x, dy = in_float64(inputs, "x", "dy")
    if case.mode == "sigmoid":
        y = 1 / (1 + np.exp(-x))
        slope = y * (1 - y)
    elif case.mode == "tanh":
        y = np.tanh(x)
        slope = 1 - y * y
    elif case.mode == "elu":
        y = np.where(x > 0, x, case.coefficient * np.expm1(x))
        slope = np.where(x > 0, 1, y + case.coefficient)
    else:
        y = np.clip(x, 0, case.coefficient if case.mode == "clipped-relu" else np.inf)
        slope = y == x
    return {"y": y, "dx": dy * slope}


def _run(library: Library, case: Activation, inputs: Arrays) -> Arrays:
    tensors = Tensors(library, inputs, case.layout)
    tensors.arguments["activationDesc"] = library.create("Activation")
    tensors.call("cudnnSetActivationDescriptor", mode=constant(MODES[case.mode]), reluNanOpt=0, coef=case.coefficient)
    tensors.outputs(y=case.shape, dx=case.shape)
    return tensors.results(["y", "dx"], "cudnnActivationForward", "cudnnActivationBackward")


OPERATION = Operation("activation", Activation, _grid, _inputs, _run, _reference)
