"""Calls into the core with C arguments, and the descriptor look-ups that the bindings need for their checks."""

import ctypes
import math
from functools import cache
from typing import Any, NamedTuple

import cudnn_catalog
from cudnn_shim import core
from cudnn_shim.bindings.prototypes import RawApi, c_type
from cudnn_shim.errors import status_errors

_MAX_RANK = 8
_OneDescriptor = ctypes.c_void_p * 1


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
    elements: int


def steps_contents(descriptors: "ctypes.Array[Any]", count: int, rank: int) -> Contents | None:
    """Return what the first ``count`` tensors hold together, in ``rank`` dimensions, or None if one is NULL."""
    data_type = ctypes.c_int()
    elements = ctypes.c_uint64()
    failed = core.load().ccompat_count_elements(
        descriptors, count, rank, ctypes.byref(data_type), ctypes.byref(elements)
    )
    return None if failed else Contents(data_type.value, elements.value)


def tensor_contents(descriptor: int) -> Contents | None:
    return steps_contents(_OneDescriptor(descriptor), 1, _MAX_RANK)


def filter_contents(descriptor: int) -> Contents:
    data_type = ctypes.c_int()
    layout = ctypes.c_int()
    rank = ctypes.c_int()
    dims = (ctypes.c_int * _MAX_RANK)()
    call("cudnnGetFilterNdDescriptor", descriptor, _MAX_RANK, *map(ctypes.byref, (data_type, layout, rank)), dims)
    return Contents(data_type.value, math.prod(dims[: max(rank.value, 1)]))


def sequence_contents(descriptor: int) -> Contents:
    results = [ctypes.c_int() for _ in range(5)]
    data_type, layout, steps, batch, width = results
    head = (descriptor, *map(ctypes.byref, results))
    fill = ctypes.byref(ctypes.c_double())
    call("cudnnGetRNNDataDescriptor", *head, 0, None, fill)
    if layout.value not in cudnn_catalog.load().symbols["CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED"].values.values():
        return Contents(data_type.value, steps.value * batch.value * width.value)
    lengths = (ctypes.c_int * batch.value)()
    call("cudnnGetRNNDataDescriptor", *head, batch.value, lengths, fill)
    return Contents(data_type.value, sum(lengths) * width.value)
