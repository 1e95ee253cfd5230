"""Dropout from a fixed seed, and from a saved state that is restored into another descriptor."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from cudnn_harness.operations.common.library import Library
from cudnn_harness.operations.common.operation import Operation, draw, in_float64
from cudnn_harness.operations.common.tensors import Tensors
from cudnn_harness.operations.common.windows import Dims
from cudnn_harness.recording import Arrays


@dataclass(frozen=True)
class Dropout:
    name: str
    precision: str
    shape: Dims
    rate: float
    seed: int = 1234


def _grid() -> Iterator[Dropout]:
    for precision, rate in product(("double", "float", "half"), (0.0, 0.125, 0.5, 0.875)):
        yield Dropout(f"dropout/{precision}/{rate}", precision, (2, 3, 9, 11), rate)


def _inputs(case: Dropout) -> Arrays:
    arrays = draw(case.name, case.precision, x=case.shape, dy=case.shape)
    return arrays | {"x": arrays["x"] + 2}  # It is never 0, so the output shows the mask.


def _reference(case: Dropout, given: Arrays) -> Arrays:
    """Take the masks from cuDNN's results, check that they drop about the right share, and compute the rest."""
    x, dy = in_float64(given, "x", "dy")
    count = math.prod(case.shape)
    if any(name not in given or given[name].shape != case.shape for name in ("y", "next_y")):
        return {"y": np.full(case.shape, np.nan)}  # No result agrees with this.
    first, second = ((given[name] != 0) / max(1 - case.rate, 1e-30) for name in ("y", "next_y"))
    variance = case.rate * (1 - case.rate)

    def is_likely(share: float, chance: float) -> bool:
        return abs(share - chance) <= 6 * math.sqrt(chance * (1 - chance) / count)

    is_fair = is_likely(np.mean(first == 0), case.rate) and is_likely(np.mean(first != second), 2 * variance)
    y = x * first if is_fair else np.full(case.shape, np.nan)
    return {"y": y, "dx": dy * first, "next_y": x * second, "restored_y": x * second, "overruns": np.zeros(1, np.int32)}


def _run(library: Library, case: Dropout, inputs: Arrays) -> Arrays:
    tensors = Tensors(library, inputs)
    device = library.device
    tensors.outputs(y=case.shape, dx=case.shape)
    arguments = tensors.arguments
    size = library.call("cudnnDropoutGetStatesSize", "sizeInBytes")
    arguments |= {f"{name}desc": arguments[f"{name}Desc"] for name in ("x", "y", "dx", "dy")}
    reserve = tensors.call("cudnnDropoutGetReserveSpaceSize", "sizeInBytes")
    arguments |= {"reserveSpace": device.space("reserve", reserve), "reserveSpaceSizeInBytes": reserve}
    arguments |= {"dropout": case.rate, "seed": case.seed, "stateSizeInBytes": size}
    states = device.space("states", size)
    saved = device.space("saved", size)

    arguments["dropoutDesc"] = library.create("Dropout")
    tensors.call("cudnnSetDropoutDescriptor", states=states)
    tensors.call("cudnnDropoutForward")
    tensors.call("cudnnDropoutBackward")
    results = {"y": device.get("y"), "dx": device.get("dx")}
    device.copy(saved, states, size)
    tensors.call("cudnnDropoutForward")
    results["next_y"] = device.get("y")

    tensors.outputs(y=case.shape)
    arguments["dropoutDesc"] = library.create("Dropout")
    tensors.call("cudnnRestoreDropoutDescriptor", states=saved)
    return results | {"restored_y": tensors.results(["y"], "cudnnDropoutForward")["y"]} | device.overruns()


OPERATION = Operation(
    "dropout", Dropout, _grid, _inputs, _run, _reference, is_random=True, draws_masks=lambda case: bool(case.rate)
)
