"""Hold the arrays of an RNN call against their descriptors.

In C a wrong array gives wrong numbers or overwrites other memory. Here its type, size and strides are known.
"""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

from cudnn_catalog import Member, Symbol
from cudnn_shim.door import raw
from cudnn_shim.door.arrays import DeviceArray
from cudnn_shim.door.data_types import typestr

STEP_ARRAY = "const cudnnTensorDescriptor_t *"
_READERS = {
    "cudnnTensorDescriptor_t": raw.tensor_contents,
    "cudnnFilterDescriptor_t": raw.filter_contents,
    "cudnnRNNDataDescriptor_t": raw.sequence_contents,
}


def check_step_count(function: Symbol, values: Mapping[str, Any]) -> None:
    for name in (parameter.name for parameter in function.members if parameter.type == STEP_ARRAY):
        if hasattr(values[name], "__len__") and len(values[name]) < values["seqLength"]:
            raise ValueError(f"{name} has {len(values[name])} descriptors, but seqLength is {values['seqLength']}")


def _described(descriptor: Member, values: Mapping[str, Any]) -> raw.Contents | None:
    """None where the core will refuse the descriptor or ignore it."""
    value = values[descriptor.name]
    if descriptor.type != STEP_ARRAY:
        return _READERS[descriptor.type](value) if value else None
    steps = Counter(value[: max(values["seqLength"], 0)]) if hasattr(value, "__len__") else Counter()
    if not steps or not all(steps):
        return None
    # cuDNN reads a step as [batch, width], whatever follows.
    contents = [(raw.tensor_contents(step), repeats) for step, repeats in steps.items()]
    return raw.Contents(contents[0][0].data_type, [sum(math.prod(c.dims[:2]) * n for c, n in contents)])


def _descriptor_of(name: str, parameters: Mapping[str, Member]) -> Member | None:
    """The old calls give each array a descriptor. The v8 calls share one among a state and its gradients."""
    plain = name.removeprefix("d")
    candidates = (f"{name}Desc", f"{plain}Desc", f"{plain[0]}Desc" if plain in ("hx", "hy", "cx", "cy") else "")
    return next((parameters[candidate] for candidate in candidates if candidate in parameters), None)


def _size_of(name: str, values: Mapping[str, Any]) -> int:
    plain = name.removeprefix("d").lower()
    return next((int(v) for key, v in values.items() if key.lower() in (f"{plain}size", f"{plain}sizeinbytes")), 0)


def check_arrays(function: Symbol, values: Mapping[str, Any], arrays: Mapping[str, DeviceArray]) -> None:
    parameters = {parameter.name: parameter for parameter in function.members}
    described = {name: _described(d, values) for name in arrays if (d := _descriptor_of(name, parameters))}
    # The input decides the type. cuDNN ignores the type in the other descriptors, but for the weights' size.
    source = _descriptor_of("dx", parameters)
    x = described.get("x") or described.get("dx") or (source and _described(source, values))
    wanted = typestr(x.data_type) if x else ""
    for name, array in arrays.items():
        if not array.is_contiguous:
            raise ValueError(f"{name} is not C-contiguous")
        needed = _size_of(name, values)
        if wanted and (contents := described.get(name)):
            # Bytes may stand for anything. Other arrays must hold what cuDNN will read.
            if array.typestr not in (wanted, "u1", "i1"):
                raise TypeError(f"{name} holds {array.typestr}, but the input's descriptor says {wanted}")
            own = typestr(contents.data_type) if name in ("w", "dw") else ""
            needed = contents.elements * int((own or wanted)[1:])
        if array.size_bytes < needed:
            raise ValueError(f"{name} has {array.size_bytes} bytes, but the call describes {needed}")
