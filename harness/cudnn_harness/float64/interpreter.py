"""Evaluate any graph of the graph API."""

import math
from collections import Counter
from typing import Any

import numpy as np

from cudnn_catalog import calls
from cudnn_harness.float64 import sampling
from cudnn_harness.float64.bounded import Bounded
from cudnn_harness.float64.formats import FLOAT, Array, Format, NotJudgedError, format_of
from cudnn_harness.float64.operations import OPERATIONS
from cudnn_harness.float64.products import Arithmetic
from cudnn_harness.operations.common.graph import Node
from cudnn_harness.operations.common.library import constant

_UNKNOWN_SETTINGS = "DROPOUT SINK BLOCK_MASK PAGE_TABLE CU_SEQ_LEN DESCALE LOG2 GROUP_OFFSET SPECULATIVE".split()
_SMALLEST_FACTOR = 2.0**-10
"""A smaller number among the inputs is an epsilon."""
_MIXING_OPERATIONS = ("NORM", "GEN_STATS", "BACKWARD_FILTER", "TRANSPOSE", "SLICE", "CONCAT")


def _tensors(node: Node) -> list[Node]:
    return [part for part in node.walk() if part.kind == "TENSOR"]


def _written_by(operation: Node) -> set[str]:
    declared = calls.load().graph
    trains = operation.one("OPERATION_NORM_FWD_PHASE") == constant("CUDNN_NORM_FWD_TRAINING")
    outputs = declared["outputs"] + (declared["training_outputs"] if trains else [])
    attributes = (attribute for node in operation.walk() for attribute in node.named())
    return {values[0].id for name, values in attributes if name.removeprefix("OPERATION_") in outputs}


def narrowest_input(graph: Node) -> Format:
    stored = [t for t in _tensors(graph) if not t.one("TENSOR_IS_VIRTUAL") and not t.one("TENSOR_IS_BY_VALUE")]
    formats = [format_of(tensor.one("TENSOR_DATA_TYPE")) for tensor in stored]
    return max((one for one in formats if one.roundoff), key=lambda one: one.roundoff, default=FLOAT)


def sample_of(graph: Node) -> sampling.Sample:
    """Return a choice of the batch's items, and then of attention's heads, if a graph is too large as a whole."""
    operations = [node for node in graph.walk() if node.kind.startswith("OPERATION_")]
    kinds = " ".join(operation.kind for operation in operations)
    if any(word in kinds for word in _MIXING_OPERATIONS):
        return sampling.WHOLE
    shapes = {tensor.id: tensor.all("TENSOR_DIMENSIONS") for tensor in _tensors(graph)}
    filters = {values[0].id for node in operations for name, values in node.named() if name.endswith("_W")}
    scores = 0
    if attention := next((node for node in operations if "SDPA" in node.kind), None):
        q, v = (attention.one(f"{attention.kind}_{name}DESC").all("TENSOR_DIMENSIONS") for name in "QV")
        scores = math.prod(q[:3]) * v[2]
    counted_axes = {node.one("POINTWISE_AXIS") for node in graph.walk()}
    has_heads = not filters and "RESAMPLE" not in kinds
    outer_axes = range(min(map(len, shapes.values())) - 2 if has_heads else 1)
    written = set().union(*map(_written_by, operations))
    return sampling.choose(shapes, written, filters, (axis for axis in outer_axes if axis not in counted_axes), scores)


class _Step:
    def __init__(self, interpreter: "Interpreter", operation: Node, prefix: str) -> None:
        self._interpreter = interpreter
        self._operation = operation
        self._prefix = f"OPERATION_{prefix}_"
        self.arithmetic = interpreter.arithmetic
        self.narrowest = interpreter.narrowest

    def settings(self, name: str) -> list[Any]:
        """A name with a dot is an attribute of the operation that the attribute before the dot holds."""
        outer, _, inner = name.partition(".")
        values = self._operation.all(self._prefix + outer)
        return values[0].all(f"OPERATION_{inner}") if inner and values else values

    def setting(self, name: str, default: Any = None) -> Any:
        return next(iter(self.settings(name)), default)

    def dims(self, name: str) -> list[int]:
        return self._interpreter.dims(self.setting(name))

    def tensors(self, name: str) -> list[Bounded]:
        return [self._interpreter.values[tensor.id] for tensor in self.settings(name)]

    def optional(self, name: str) -> Bounded | None:
        return next(iter(self.tensors(name)), None)

    def __getitem__(self, name: str) -> Bounded:
        return self.tensors(name)[0]

    def run(self, graph: Node, given: dict[str, Bounded], wanted: str) -> Bounded:
        self._interpreter.values |= given
        self._interpreter.run(graph, {wanted, *self._interpreter.values})
        return self._interpreter.values[wanted]


class Interpreter:
    def __init__(
        self, graph: Node, inputs: dict[str, Array], arithmetic: Arithmetic, sample: sampling.Sample = sampling.WHOLE
    ) -> None:
        """``inputs`` holds only the sample's part of each tensor."""
        self.arithmetic = arithmetic
        # An engine may apply a factor, such as attention's scale, before it rounds a value, and divide by it later.
        factors = (abs(array.item()) for array in inputs.values() if array.size == 1)
        smallest = min((factor for factor in factors if _SMALLEST_FACTOR <= factor < 1), default=1)
        narrowest = narrowest_input(graph)
        self.narrowest = narrowest._replace(tiny=narrowest.tiny / smallest)
        self._sample = sample
        self.values = {name: Bounded(array) for name, array in inputs.items()}

    def dims(self, tensor: Node) -> list[int]:
        return list(self._sample.dims(tensor.id, tensor.all("TENSOR_DIMENSIONS")))

    def _evaluate(self, operation: Node) -> None:
        kind = operation.kind.removeprefix("OPERATION_")
        if kind == "RNG":
            raise NotJudgedError("it draws a random mask")
        if kind not in OPERATIONS:
            raise NotJudgedError(f"the operation {kind} has no reference")
        for name, values in (attribute for node in operation.walk() for attribute in node.named()):
            if any(word in name for word in _UNKNOWN_SETTINGS) and any(values):
                raise NotJudgedError(f"{name} has no reference")
        prefix, function = OPERATIONS[kind]
        step = _Step(self, operation, prefix)
        for name, result in function(step).items():
            if tensor := step.setting(name):
                dims = tuple(self.dims(tensor))
                stored = format_of(tensor.one("TENSOR_DATA_TYPE"))
                if not stored.roundoff and stored.size == 1 and stored.name != "boolean":
                    raise NotJudgedError("8-bit integer results have no reference")
                whole = result.moved(lambda array: np.broadcast_to(array, dims))  # noqa: B023
                is_copy = result.is_exact and kind in ("RESHAPE", "TRANSPOSE", "SLICE")
                self.values[tensor.id] = whole if is_copy else whole.rounded(stored)

    def run(self, graph: Node, wanted: set[str]) -> None:
        """Evaluate each operation once its inputs are there, and drop each value after its last use."""
        pending = {operation: _written_by(operation) for operation in graph.operations}
        reads = {operation: {t.id for t in _tensors(operation)} - written for operation, written in pending.items()}
        uses = Counter(name for names in reads.values() for name in names)
        while pending:
            unwritten = set().union(*pending.values())
            ready = next((operation for operation in pending if not reads[operation] & unwritten), None)
            if ready is None:
                raise NotJudgedError("its operations form a cycle")
            self._evaluate(ready)
            del pending[ready]
            uses.subtract(reads[ready])
            for name in reads[ready] - wanted:
                if not uses[name]:
                    self.values.pop(name, None)
