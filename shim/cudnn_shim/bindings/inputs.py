"""Turn the Python value of each input parameter into its C argument."""

import ctypes
import numbers
import operator
import struct
from collections.abc import Mapping, Sequence
from typing import Any

from cudnn_catalog import Member, Symbol
from cudnn_shim.bindings import raw
from cudnn_shim.bindings.arrays import DeviceArray, as_device_array
from cudnn_shim.bindings.data_types import struct_format
from cudnn_shim.bindings.prototypes import c_type

_SCALING = ("alpha", "beta")
_HOST_BUFFERS = ("algoSpace", "arrayOfElements", "param", "udata", "ptr", "valuePtr", "paddingFill")
_C_POINTERS = (ctypes.Array, ctypes.c_void_p, ctypes._Pointer, type(ctypes.byref(ctypes.c_int())))


def _integer(value: Any, kind: Any, name: str) -> int:
    """Check that a number fits its C type, since ctypes would silently wrap it."""
    number = operator.index(value)
    if kind(number).value != number:
        raise OverflowError(f"{name} cannot be {number}")
    return number


def _host_number(function: Symbol, name: str, values: Mapping[str, Any]) -> bytes:
    if name == "paddingFill":
        return struct.pack(struct_format(values["dataType"]), values[name])
    tensor = next(
        (values[p.name] for p in function.members if p.type == "cudnnTensorDescriptor_t" and values[p.name]), 0
    )
    contents = raw.tensor_contents(tensor)
    code = struct_format(contents.data_type) if contents else "f"
    # A scaling factor is a double for double tensors, and a float for all others.
    return struct.pack(code if name == "valuePtr" or code == "d" else "f", values[name])


def _host_array(function: Symbol, parameter: Member, values: Mapping[str, Any]) -> Any:
    element = c_type(parameter.type.removeprefix("const ").removesuffix(" *"))
    items = values[parameter.name]
    counts = _counts(parameter.name)
    count = next((values[p.name] for p in function.members if p.name in counts), 0)
    if len(items) < count:
        raise ValueError(f"{parameter.name} has {len(items)} entries, but the call needs {count}")
    if element is not ctypes.c_void_p:
        items = [_integer(item, element, parameter.name) for item in items]
    array = (element * len(items))()
    array[:] = items
    return array


def _counts(name: str) -> tuple[str, ...]:
    """Return the parameters that may say how long an input array must be."""
    by_name = {"seqLengthArray": ("batchSize", "seqLengthArraySize"), "algoPerf": ("numberToDestroy",)}
    return by_name.get(name, ("nbDims", "arrayLength", "requestedAlgoCount") if not name.endswith("Desc") else ())


def _pointer(function: Symbol, parameter: Member, values: Mapping[str, Any], arrays: dict[str, DeviceArray]) -> Any:
    name = parameter.name
    value = values[parameter.name]
    if value is None or isinstance(value, _C_POINTERS):
        return value
    is_number = name.startswith(_SCALING) or name in ("valuePtr", "paddingFill")
    if is_number and isinstance(value, numbers.Real):
        return _host_number(function, name, values)
    if isinstance(value, int):
        return value
    is_void = "void" in parameter.type
    if is_number or name in _HOST_BUFFERS:
        view = memoryview(value)
        can_copy = view.readonly and (parameter.type.startswith("const") or "Get" not in function.name)
        is_saved_to = function.name == "cudnnSaveAlgorithm"
        return bytes(view) if can_copy and not is_saved_to else (ctypes.c_char * view.nbytes).from_buffer(view)
    on_device = is_void or name.startswith("dev") or function.name == "cudnnCTCLoss_v8"
    if not on_device:
        if not isinstance(value, Sequence) and not hasattr(value, "__array_interface__"):
            raise TypeError(f"{name} must be a sequence on the host, not {type(value).__name__}")
        return _host_array(function, parameter, values)
    if array := as_device_array(value):
        if array.is_read_only and not parameter.type.startswith("const"):
            raise ValueError(f"{name} is read-only")
        arrays[name] = array
        return array.address
    if hasattr(value, "ptr"):  # It is one of CuPy's MemoryPointers.
        return value.ptr
    raise TypeError(f"{name} must be an array on the GPU or an address, not {type(value).__name__}")


def convert(function: Symbol, parameter: Member, values: Mapping[str, Any], arrays: dict[str, DeviceArray]) -> Any:
    """Return the C argument for one parameter. A device array is also added to ``arrays``."""
    if "*" in parameter.type:
        return _pointer(function, parameter, values, arrays)
    kind = c_type(parameter.type)
    value = values[parameter.name]
    if parameter.type == "cudaStream_t":
        return getattr(value, "ptr", getattr(value, "cuda_stream", value))
    is_integer = kind not in (ctypes.c_void_p, ctypes.c_float, ctypes.c_double) and not hasattr(kind, "_fields_")
    return _integer(value, kind, parameter.name) if is_integer else value
