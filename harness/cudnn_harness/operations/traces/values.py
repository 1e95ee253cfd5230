"""Read the types, sizes and layouts in a line of a trace."""

import math
from typing import Any

from cudnn_harness.operations.common.library import constant, data_type
from cudnn_harness.operations.common.operation import PRECISIONS
from cudnn_harness.operations.common.tensors import Layout

MAX_ELEMENTS = 1 << 27
Call = dict[str, Any]


class NotCoveredError(Exception):
    """The message says what the harness lacks."""


def precision_of(storage: int, compute: int | None = None, math_type: int = 0) -> str:
    """Return the precision with these types. One that also has this math type is preferred."""
    fitting = [
        n for n, p in PRECISIONS.items() if data_type(p.storage) == storage and compute in (None, data_type(p.compute))
    ]
    if not fitting:
        raise NotCoveredError("its data type is not half, float or double")
    names = {1: ("half-tensor",), 2: ("float-tensor", "half-tensor"), 3: ("float-fma",)}.get(math_type, ())
    return next(name for name in (*names, "double", "float", "half", "half-half") if name in fitting)


def sizes(values: list[int], least: int = 1) -> tuple[int, ...]:
    if not all(type(value) is int and value >= least for value in values):
        raise ValueError(f"{values} are not sizes")
    if math.prod(values) > MAX_ELEMENTS:
        raise NotCoveredError(f"a tensor has more than {MAX_ELEMENTS} elements")
    return tuple(values)


def layout_of(tensor: Call) -> Layout:
    return "nhwc" if tensor["strides"][1] == 1 and tensor["strides"][-1] > 1 else "nchw"


def shows_its_layout(tensor: Call) -> bool:
    """Return false for a tensor with one channel or one place, which is the same in both layouts."""
    return bool(min(tensor["dims"][1], math.prod(tensor["dims"][2:])) > 1)


def require_whole_groups(x: Call, w: Call) -> None:
    """Refuse a convolution whose number of groups, which cuDNN derives from the channels, is not a whole number."""
    if sizes(x["dims"])[1] % sizes(w["dims"])[1]:
        raise ValueError("the filter's channels do not divide the input's")


def word_for(value: int, enumerators: dict[str, str]) -> str:
    """Return the harness's word for one of cuDNN's numbers."""
    words = {constant(enumerator): word for word, enumerator in enumerators.items()}
    if value not in words:
        raise NotCoveredError(f"it has a mode other than {', '.join(filter(None, enumerators))}")
    return words[value]
