"""The parameters through which a C function gives results. In Python those are returned."""

import ctypes
import struct
from collections.abc import Mapping
from typing import Any

from cudnn_catalog import Member, Symbol
from cudnn_shim.bindings.data_types import struct_format
from cudnn_shim.bindings.prototypes import c_type

# The inputs that give an output array its room, and the outputs that say how much of it was filled.
_ROOM = ("nbDimsRequested", "arrayLengthRequested", "requestedAlgoCount", "numberToCreate", "nbDims")
_FILLED = ("nbDims", "arrayLength", "returnedAlgoCount", "batchSize")


def is_output(function: Symbol, parameter: Member) -> bool:
    if parameter.type == "cudnnAlgorithmPerformance_t *":  # The Find calls write to the caller's records.
        return "Create" in function.name
    if parameter.name == "paddingFill":
        return "Get" in function.name
    is_memory = parameter.type.startswith("const") or parameter.type in ("void *", "cudnnRuntimeTag_t *")
    return parameter.type.endswith("*") and not is_memory


def _first(values: Mapping[str, Any], parameter: Member, names: tuple[str, ...], for_lengths: str) -> Any:
    names = (for_lengths, *names) if parameter.name == "seqLengthArray" else names
    return next((values[name] for name in names if name in values), None)


def allocate(parameter: Member, inputs: Mapping[str, Any]) -> Any:
    if parameter.name == "paddingFill":
        return ctypes.c_double()
    element = c_type(parameter.type.removesuffix("*").strip())
    if parameter.is_array or "Perf" in parameter.type:
        return (element * max(_first(inputs, parameter, _ROOM, "seqLengthSizeRequested"), 0))()
    return element()


def collect(cells: Mapping[Member, Any]) -> Any:
    """No result gives None, one gives itself, and several give a tuple in the order of the C parameters."""
    scalars = {parameter.name: cell.value for parameter, cell in cells.items() if hasattr(cell, "value")}

    def result(parameter: Member, cell: Any) -> Any:
        if isinstance(cell, ctypes.Array):
            return cell[: _first(scalars, parameter, _FILLED, "seqLengthArraySize")]
        if parameter.name == "paddingFill":
            return struct.unpack_from(struct_format(scalars["dataType"]), cell)[0]
        if isinstance(cell, ctypes.c_void_p):
            return cell.value or 0
        return scalars.get(parameter.name, cell)

    results = tuple(result(parameter, cell) for parameter, cell in cells.items())
    return results[0] if len(results) == 1 else results or None
