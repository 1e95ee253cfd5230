"""Calls into the core with C arguments, and the descriptor look-ups that the door needs for itself."""

import ctypes
import math
from functools import cache
from typing import Any, NamedTuple

import cudnn_catalog
from cudnn_shim import core
from cudnn_shim.errors import status_errors
from cudnn_shim.prototypes import RawApi, c_type

_MAX_RANK = 8


@cache
def api() -> RawApi:
    return RawApi(core.load(), core.PREFIX)


def call(function: str, *arguments: Any) -> None:
    if status := getattr(api(), function)(*arguments):
        raise status_errors()[status](function, core.refusal_reason(function))


def query(function: str, *arguments: Any) -> Any:
    """Call a function whose last parameter is its one result."""
    result = c_type(cudnn_catalog.load().symbols[function].members[-1].type.removesuffix(" *"))()
    call(function, *arguments, ctypes.byref(result))
    return result.value


class Contents(NamedTuple):
    """What a descriptor says that its memory holds."""

    data_type: int
    dims: list[int]

    @property
    def elements(self) -> int:
        return math.prod(self.dims)


def tensor_contents(descriptor: int) -> Contents:
    data_type, rank = ctypes.c_int(), ctypes.c_int()
    dims, strides = (ctypes.c_int * _MAX_RANK)(), (ctypes.c_int * _MAX_RANK)()
    call(
        "cudnnGetTensorNdDescriptor", descriptor, _MAX_RANK, ctypes.byref(data_type), ctypes.byref(rank), dims, strides
    )
    return Contents(data_type.value, dims[: max(rank.value, 1)])


def filter_contents(descriptor: int) -> Contents:
    results = data_type, _layout, rank = [ctypes.c_int() for _ in range(3)]
    dims = (ctypes.c_int * _MAX_RANK)()
    call("cudnnGetFilterNdDescriptor", descriptor, _MAX_RANK, *map(ctypes.byref, results), dims)
    return Contents(data_type.value, dims[: max(rank.value, 1)])


def sequence_contents(descriptor: int) -> Contents:
    results = data_type, layout, steps, batch, width = [ctypes.c_int() for _ in range(5)]
    head, fill = (descriptor, *map(ctypes.byref, results)), ctypes.byref(ctypes.c_double())
    call("cudnnGetRNNDataDescriptor", *head, 0, None, fill)
    if layout.value not in cudnn_catalog.load().symbols["CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED"].values.values():
        return Contents(data_type.value, [steps.value, batch.value, width.value])
    lengths = (ctypes.c_int * batch.value)()
    call("cudnnGetRNNDataDescriptor", *head, batch.value, lengths, fill)
    return Contents(data_type.value, [sum(lengths), width.value])
