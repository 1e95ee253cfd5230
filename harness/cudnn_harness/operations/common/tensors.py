"""Make calls on tensors that are named as in cuDNN's prototypes: ``x`` for the data, ``xDesc`` for its descriptor."""

import ctypes
import math
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from cudnn_harness.operations.common.library import Library, data_type, int_array
from cudnn_harness.recording import Arrays

Layout = Literal["nchw", "nhwc"]


def strides_of(shape: tuple[int, ...], layout: Layout) -> list[int]:
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return strides if layout == "nchw" else [strides[0], 1, *(stride * shape[1] for stride in strides[2:])]


class Tensors:
    """Arrays are in NCHW order on the host, and in the layout's on the GPU."""

    def __init__(self, library: Library, inputs: Arrays, layout: Layout = "nchw") -> None:
        self._library = library
        self._layout = layout
        self._channel_axis = -1 if layout == "nhwc" else 1
        self._dtype = next(iter(inputs.values())).dtype
        self._scalar = ctypes.c_double if self._dtype == np.float64 else ctypes.c_float
        self.arguments: dict[str, Any] = {"alpha": self.scale(1), "beta": self.scale(0)}
        for name, array in inputs.items():
            self.add(name, array)

    def scale(self, value: float) -> Any:
        return ctypes.pointer(self._scalar(value))

    def _descriptor(self, name: str, array: NDArray[Any]) -> int:
        library = self._library
        shape = array.shape
        kind = data_type(array.dtype.name)
        is_nhwc = self._layout == "nhwc"
        if name in ("w", "dw"):
            dims = {"nbDims": len(shape), "filterDimA": int_array(shape)}
            descriptor = library.create("Filter")
            library.call(
                "cudnnSetFilterNdDescriptor", filterDesc=descriptor, dataType=kind, format=int(is_nhwc), **dims
            )
            return descriptor
        return library.tensor(kind, shape, strides_of(shape, self._layout))

    def add(self, name: str, array: NDArray[Any]) -> None:
        self.arguments[name] = self._library.device.put(name, np.moveaxis(array, 1, self._channel_axis))
        self.arguments[f"{name}Desc"] = self._descriptor(name, array)

    def outputs(self, **shapes: tuple[int, ...]) -> None:
        """Add arrays for results. They start as NaN, so that an element left unwritten shows."""
        for name, shape in shapes.items():
            self.add(name, np.full(shape, np.nan, self._dtype))

    def call(self, function: str, *results: str, **given: Any) -> Any:
        return self._library.call(function, *results, **(self.arguments | given))

    def fetch(self, name: str) -> NDArray[Any]:
        return np.moveaxis(self._library.device.get(name), self._channel_axis, 1)

    def results(self, names: list[str], *functions: str) -> Arrays:
        """Make the calls, fetch the results, and then time the calls."""
        device = self._library.device
        calls = [self._library.prepared(f, self.arguments) for f in functions]
        for call in calls:
            call()
        arrays = {name: self.fetch(name) for name in names}
        device.time(lambda: [call() for call in calls])
        return arrays
