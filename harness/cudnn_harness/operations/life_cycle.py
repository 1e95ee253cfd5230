"""A descriptor's life in a wrapper such as LBANN's: create, set, get, copy by get and set, move, destroy.

It needs no GPU. Each getter returns its setter's arguments in their order, so one table serves both.
"""

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import cudnn_catalog
from cudnn_harness.operations.common.library import Library, int_array
from cudnn_harness.operations.common.operation import Operation
from cudnn_harness.recording import Arrays
from cudnn_shim.bindings.prototypes import c_type
from cudnn_shim.system.process import heap_bytes

Values = Sequence[Any]
# Each kind lists its setters, with two sets of values for each.
_KINDS: dict[str, dict[str, tuple[Values, Values]]] = {
    "Tensor": {"TensorNdDescriptor": ((0, 4, (2, 3, 4, 5), (60, 1, 15, 3)), (2, 3, (7, 2, 1), (4, 2, 1)))},
    "Filter": {"FilterNdDescriptor": ((2, 1, 4, (8, 4, 3, 5)), (1, 0, 5, (2, 3, 1, 4, 5)))},
    "Convolution": {
        "ConvolutionNdDescriptor": ((2, (1, 0), (2, 3), (1, 2), 1, 0), (3, (0, 1, 2), (1, 1, 2), (3, 2, 1), 0, 1)),
        "ConvolutionGroupCount": ((4,), (1,)),
        "ConvolutionMathType": ((1,), (3,)),
    },
    "Pooling": {"PoolingNdDescriptor": ((2, 1, 2, (3, 2), (1, 0), (2, 1)), (3, 0, 3, (2, 3, 4), (0, 1, 2), (1, 2, 3)))},
    "Activation": {"ActivationDescriptor": ((3, 1, 6.0), (4, 0, 0.5))},
    "LRN": {"LRNDescriptor": ((5, 1e-4, 0.75, 2.0), (3, 0.5, 1.25, 1.0))},
    "RNNData": {"RNNDataDescriptor": ((0, 1, 5, 3, 7, (5, 3, 1), None), (2, 2, 6, 2, 4, (2, 6), None))},
    "RNN": {
        "RNNDescriptor_v8": (
            (0, 2, 2, 1, 0, 0, 0, 0, 12, 16, 8, 3, None, 1),
            (0, 3, 1, 0, 1, 2, 0, 1, 32, 32, 32, 1, None, 0),
        )
    },
}
_CYCLES = 200
_ROOM = 6
_SMALLEST_BLOCK = 16


@dataclass(frozen=True)
class LifeCycle:
    name: str
    kind: str
    variant: int
    precision: str = "exact"

    def values(self, other: bool = False) -> dict[str, Values]:
        return {name: variants[self.variant ^ other] for name, variants in _KINDS[self.kind].items()}


class _Wrapper:
    def __init__(self, library: Library, kind: str, is_empty: bool = False) -> None:
        self._library = library
        self._kind = kind
        self._pointer = ctypes.c_void_p()
        if not is_empty:
            library.check(f"cudnnCreate{kind}Descriptor", ctypes.byref(self._pointer))

    def set(self, values: dict[str, Values]) -> None:
        for name, row in values.items():
            self._library.check(
                f"cudnnSet{name}", self._pointer, *(int_array(v) if isinstance(v, tuple) else v for v in row)
            )

    def _get(self, name: str, like: Values) -> Values:
        parameters = cudnn_catalog.load().symbols[f"cudnnGet{name}"].members[1:]
        outputs = [p for p in parameters if "*" in p.type]
        cells = {
            p.name: (c_type(p.type.replace("void", "double").removesuffix("*").strip()) * _ROOM)() for p in outputs
        }
        self._library.check(f"cudnnGet{name}", self._pointer, *(cells.get(p.name, _ROOM) for p in parameters))
        found: list[Any] = []
        for cell, value in zip(cells.values(), like, strict=True):
            if isinstance(value, tuple):
                found.append(tuple(cell[: len(value)]))
            else:
                found.append(None if value is None else cell[0])
        return found

    def get(self, like: dict[str, Values]) -> dict[str, Values]:
        return {name: self._get(name, row) for name, row in like.items()}

    def move(self) -> "_Wrapper":
        other = _Wrapper(self._library, self._kind, is_empty=True)
        other._pointer, self._pointer = self._pointer, other._pointer
        return other

    def destroy(self) -> None:
        self._library.check(f"cudnnDestroy{self._kind}Descriptor", self._pointer)


def _flat(values: dict[str, Values]) -> Any:
    return np.hstack([value for row in values.values() for value in row if value is not None]).astype(np.float64)


def _exercise(library: Library, case: LifeCycle) -> Arrays:
    values = case.values()
    others = case.values(other=True)
    original = _Wrapper(library, case.kind)
    copy = _Wrapper(library, case.kind)
    original.set(values)
    got = original.get(values)
    copy.set(got)
    original.set(others)
    seen = {"got": got, "set_again": original.get(others), "copied": copy.get(values)}
    original.destroy()
    moved = copy.move()
    copy.destroy()  # This destroys NULL.
    seen["moved"] = moved.get(values)
    moved.destroy()
    return {name: _flat(found) for name, found in seen.items()}


def _leak(library: Library, case: LifeCycle) -> int:
    """Return the bytes that one cycle leaks. Two rounds must both grow, so that a cache is not taken for a leak."""
    for _ in range(2):
        before = heap_bytes()
        for _ in range(_CYCLES):
            wrapper = _Wrapper(library, case.kind)
            wrapper.set(case.values())
            wrapper.set(case.values(other=True))
            wrapper.destroy()
        if (blocks := (heap_bytes() - before) // _CYCLES // _SMALLEST_BLOCK) <= 0:
            return 0
    return blocks * _SMALLEST_BLOCK


def _grid() -> Iterator[LifeCycle]:
    return (LifeCycle(f"life-cycle/{kind.lower()}/{i + 1}", kind, i) for kind in _KINDS for i in range(2))


def _run(library: Library, case: LifeCycle, _inputs: Arrays) -> Arrays:
    return _exercise(library, case) | {"leaked_bytes": np.array([_leak(library, case)], np.int32)}


def _reference(case: LifeCycle, _inputs: Arrays) -> Arrays:
    unchanged = dict.fromkeys(("got", "copied", "moved"), _flat(case.values()))
    return unchanged | {"set_again": _flat(case.values(other=True)), "leaked_bytes": np.zeros(1, np.int32)}


OPERATION = Operation("life-cycle", LifeCycle, _grid, lambda _: {}, _run, _reference)
