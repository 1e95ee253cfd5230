"""Check the arrays of an RNN call against their descriptors.

In C a wrong array gives wrong numbers or overwrites other memory. Here its type, size and strides are known.
"""

import ctypes
from collections.abc import Mapping
from typing import Any

from cudnn_catalog import Member, Symbol
from cudnn_shim.bindings import raw
from cudnn_shim.bindings.arrays import DeviceArray
from cudnn_shim.bindings.data_types import typestr

_STEP_ARRAY = "const cudnnTensorDescriptor_t *"
_READERS = {
    "cudnnTensorDescriptor_t": raw.tensor_contents,
    "cudnnFilterDescriptor_t": raw.filter_contents,
    "cudnnRNNDataDescriptor_t": raw.sequence_contents,
}


def _described(descriptor: Member, arguments: Mapping[str, Any]) -> raw.Contents | None:
    """Return what a descriptor describes, or None if the core will refuse it or ignore it."""
    value = arguments[descriptor.name]
    if descriptor.type != _STEP_ARRAY:
        return _READERS[descriptor.type](value) if value else None
    is_readable = isinstance(value, ctypes.Array) and arguments["seqLength"] > 0
    # cuDNN reads a step as [batch, width], whatever follows.
    return raw.steps_contents(value, arguments["seqLength"], 2) if is_readable else None


def _descriptor_of(name: str, parameters: Mapping[str, Member]) -> Member | None:
    """Find an array's descriptor. The v8 calls share one among a state and its gradients, and the old calls do not."""
    plain = name.removeprefix("d")
    candidates = (f"{name}Desc", f"{plain}Desc", f"{plain[0]}Desc" if plain in ("hx", "hy", "cx", "cy") else "")
    return next((parameters[candidate] for candidate in candidates if candidate in parameters), None)


def _size_of(name: str, parameters: Mapping[str, Member]) -> str | None:
    plain = name.removeprefix("d").lower()
    return next((key for key in parameters if key.lower() in (f"{plain}size", f"{plain}sizeinbytes")), None)


class Checks:
    """The checks for one function, whose parameters are paired up once. The methods take the C arguments."""

    def __init__(self, function: Symbol) -> None:
        parameters = {parameter.name: parameter for parameter in function.members}
        memory = [parameter.name for parameter in function.members if parameter.type.endswith("*")]
        self._steps = [parameter.name for parameter in function.members if parameter.type == _STEP_ARRAY]
        self._descriptors = {name: found for name in (*memory, "dx") if (found := _descriptor_of(name, parameters))}
        self._sizes = {name: size for name in memory if (size := _size_of(name, parameters))}

    def step_count(self, arguments: Mapping[str, Any]) -> None:
        for name in self._steps:
            if isinstance(steps := arguments[name], ctypes.Array) and len(steps) < arguments["seqLength"]:
                raise ValueError(f"{name} has {len(steps)} descriptors, but seqLength is {arguments['seqLength']}")

    def arrays(self, arguments: Mapping[str, Any], arrays: Mapping[str, DeviceArray]) -> None:
        described = {name: _described(found, arguments) for name in arrays if (found := self._descriptors.get(name))}
        # The input decides the type. cuDNN ignores the type in the other descriptors, but for the weights' size.
        source = self._descriptors.get("dx")
        x = described.get("x") or described.get("dx") or (source and _described(source, arguments))
        wanted = typestr(x.data_type) if x else ""
        for name, array in arrays.items():
            if not array.is_contiguous:
                raise ValueError(f"{name} is not C-contiguous")
            needed = arguments[self._sizes[name]] if name in self._sizes else 0
            if wanted and (contents := described.get(name)):
                # Bytes may stand for anything. Other arrays must hold what cuDNN will read.
                if array.typestr not in (wanted, "u1", "i1"):
                    raise TypeError(f"{name} holds {array.typestr}, but the input's descriptor says {wanted}")
                own = typestr(contents.data_type) if name in ("w", "dw") else ""
                needed = contents.elements * int((own or wanted)[1:])
            if array.size_bytes < needed:
                raise ValueError(f"{name} has {array.size_bytes} bytes, but the call describes {needed}")
