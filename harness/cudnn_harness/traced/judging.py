"""Judge the results of a traced call against float64, element by element."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from cudnn_harness.comparing.compare import Comparison, Verdict
from cudnn_harness.float64 import legacy, rnn, sampling
from cudnn_harness.float64.bounded import Bounded, finite_sizes
from cudnn_harness.float64.formats import FLOAT, HALF, TF32, Array, NotJudgedError, format_of
from cudnn_harness.float64.interpreter import Interpreter, narrowest_input, sample_of
from cudnn_harness.float64.products import Arithmetic, arithmetic_for
from cudnn_harness.gpu import array_module
from cudnn_harness.operations.common.graph import Node, name_in
from cudnn_harness.traced.inputs import inputs_of
from cudnn_harness.traced.trace import Call, Tensor, Trace

Engine = dict[str, Any] | None
Data = dict[str, Array]
"""This has the bytes of each tensor."""
_ROUNDINGS_BETWEEN_VERSIONS = 8
_FEWEST_ELEMENTS_FOR_THE_GPU = 1 << 20
"""This is lower than for a built-in case, since the error bounds take several times the work of the values."""


def _arithmetic(engine: Engine, graph: Node) -> Arithmetic:
    numbers = engine["notes"] if engine else []
    notes = {name_in("cudnnBackendNumericalNote_t", number, "CUDNN_NUMERICAL_NOTE_") for number in numbers}
    is_convolution = any("CONVOLUTION" in operation.kind for operation in graph.operations)
    rounds_sums = "REDUCED_PRECISION_REDUCTION" in notes
    narrowest = narrowest_input(graph)
    # Without tensor cores, some engines add in half and have no note for it.
    may_add_in_half = narrowest is HALF and "TENSOR_CORE" not in notes
    arithmetic = arithmetic_for(
        narrowest,
        # The engine that passes a matmul on to cuBLAS uses TF32, and has no note that says so.
        uses_tf32="TENSOR_CORE" in notes or not is_convolution or not engine,
        converts_to_half="DOWN_CONVERT_INPUTS" in notes,
        transforms=bool(notes & {"FFT", "WINOGRAD"}),
        sums_in_float=not (rounds_sums or may_add_in_half),
    )
    if is_convolution or rounds_sums:
        return arithmetic
    # Only convolutions are known to use transforms or 16-bit sums with no note.
    return Arithmetic(operands=arithmetic.operands)


def _distance(actual: Array, value: Array, where: Array) -> float:
    """Return the relative L2 error over some elements."""
    distance, scale = (math.sqrt((np.where(where, part, 0.0) ** 2).sum()) for part in (actual - value, value))
    return math.inf if math.isnan(distance) or (distance and not scale) else distance / (scale or 1)


def coarsest_roundoff(call: Call) -> float:
    formats = (format_of(tensor.type) for tensor in call.tensors.values())
    return max(TF32.roundoff if one is FLOAT else one.roundoff for one in formats)


def near(value: Array, roundoff: float) -> Bounded:
    """Return one library's result, with the distance within which another's agrees with it."""
    largest = float(finite_sizes(value).max())
    return Bounded(value, _ROUNDINGS_BETWEEN_VERSIONS * roundoff * largest)


@contextmanager
def _computing() -> Iterator[None]:
    """A trace may be damaged in ways that show only here."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise NotJudgedError(f"its arguments do not fit the reference ({error!r})") from error


def _sample(call: Call) -> sampling.Sample:
    if call.graph:
        return sample_of(call.graph)
    if "rnnDesc" in call.arguments:
        return sampling.WHOLE
    shapes = {name: tensor.dims for name, tensor in call.tensors.items()}
    written = [name for name, tensor in call.tensors.items() if tensor.is_written]
    # In training, batch normalisation sums over the batch even if it has no other result.
    axes = [] if "BatchNormalization" in call.function and "Inference" not in call.function else [0]
    return sampling.choose(shapes, written, ("w", "dw"), axes)


class _Worst(NamedTuple):
    """This describes one result by the element that uses the largest share of its bound."""

    share: float
    distance: float
    wrong_elements: str
    element: str


class Judge:
    """The reference for one call. Every method raises NotJudgedError if the call has none."""

    def __init__(self, trace: Trace, call: Call) -> None:
        self._call = call
        with _computing():
            elements = max(math.prod(tensor.dims) for tensor in call.tensors.values())
            self._module = array_module(elements >= _FEWEST_ELEMENTS_FOR_THE_GPU)
            self._sample = _sample(call)
            self._inputs = {
                name: self._values(name, link.tensors[name], data)
                for link in (call.chain if "rnnDesc" in call.arguments else [call])
                for name, data in inputs_of(trace, link, call.has_inputs).items()
            }
        self._references: dict[Arithmetic | None, dict[str, Bounded]] = {}
        # Attention's backward pass keeps sums of its own in tensors that the graph names, in a layout of its own.
        is_opaque = call.name.startswith("attention-backward")
        self._outputs = {
            name: tensor
            for name, tensor in call.tensors.items()
            if tensor.is_written and not (is_opaque and tensor.role == "intermediate")
        }

    def _values(self, name: str, tensor: Tensor, data: Array) -> Array:
        """The sample is taken first, since a whole tensor in float64 may not fit in memory."""
        return format_of(tensor.type).decode(self._sample.of(name, tensor.view(data, self._module)))

    def _evaluate(self, arithmetic: Arithmetic | None) -> dict[str, Bounded]:
        call = self._call
        if call.graph and arithmetic:
            interpreter = Interpreter(call.graph, self._inputs, arithmetic, self._sample)
            interpreter.run(call.graph, set(self._outputs))
            return {name: interpreter.values[name] for name in self._outputs}
        stored = format_of(next(iter(self._outputs.values())).type)
        if "rnnDesc" in call.arguments:
            forward = call.chain[0]
            arguments = {"fwdMode": bool(forward.declaration.reserve)} | forward.arguments
            return rnn.evaluate(arguments, self._inputs, {name: t.dims for name, t in self._outputs.items()}, stored)
        shapes = {name: self._sample.dims(name, tensor.dims) for name, tensor in call.tensors.items()}
        given = legacy.Given(call.arguments, {name: Bounded(v) for name, v in self._inputs.items()}, shapes, stored)
        results = legacy.evaluate(call.function, given).items()
        return {name: value.rounded(format_of(call.tensors[name].type)) for name, value in results if name in shapes}

    def _reference(self, engine: Engine) -> dict[str, Bounded]:
        arithmetic = _arithmetic(engine, self._call.graph) if self._call.graph else None
        if arithmetic not in self._references:
            self._references[arithmetic] = self._evaluate(arithmetic)
        return self._references[arithmetic]

    def against_reference(self, results: Data, engine: Engine) -> Comparison:
        with _computing():
            return self._compare(results, self._reference(engine), engine)

    def against_other(self, results: Data, others: Data, engine: Engine) -> Comparison:
        """Compare two libraries' results. Each may be off by a few roundings of the largest element."""
        expected = {}
        with _computing():
            roundoff = coarsest_roundoff(self._call)
            for name, tensor in self._outputs.items():
                expected[name] = near(self._values(name, tensor, others[name]), roundoff)
            return self._compare(results, expected, engine)

    def has_bad_result(self, results: Data, engine: Engine) -> bool:
        """Return whether a result has a NaN or an infinity that is neither unspecified nor right in float64."""
        if self._sample.entries:  # It may lie outside the sample.
            return True
        with _computing():
            for name, wanted in self._reference(engine).items():
                actual = self._values(name, self._outputs[name], results[name])
                is_unspecified = np.isfinite(wanted.value) & np.isinf(wanted.errors)
                if not bool((np.isfinite(actual) | is_unspecified | (actual == wanted.value)).all()):
                    return True
        return False

    def _has_bad_input(self) -> bool:
        """Return whether an input has NaN or infinity. Minus infinity is how attention is masked."""
        return any(bool((np.isnan(array) | (array == np.inf)).any()) for array in self._inputs.values())

    def _worst(self, name: str, data: Array, wanted: Bounded) -> _Worst | None:
        """Return None if no element of this result can be judged."""
        stored = format_of(self._outputs[name].type)
        actual = self._values(name, self._outputs[name], data)
        value, error = (np.broadcast_to(part, actual.shape) for part in (wanted.value, wanted.errors))
        # A kernel may round its result twice, or towards zero, which costs a whole unit in the last place.
        error = error + stored.roundoff * np.abs(value)
        is_judged = np.isfinite(value) & np.isfinite(error)
        if not bool(is_judged.any()):
            return None
        if not bool(np.isfinite(actual).all()):
            is_judged &= ~(np.isinf(actual) & (np.sign(actual) * value + error >= stored.largest))
            if self._has_bad_input():  # Engines differ in how far they spread it.
                is_judged &= np.isfinite(actual)
        shares = np.where(is_judged & (actual != value), np.abs(actual - value) / error, 0.0)
        shares = np.where(np.isnan(shares), np.inf, shares)
        place = np.unravel_index(int(shares.argmax()), shares.shape)
        label = f"tensor #{name}" if self._call.graph else name
        element = f"{label}{self._sample.place(place)} is {float(actual[place]):.6g}, not {float(value[place]):.6g}"
        return _Worst(
            float(shares[place]),
            _distance(actual, value, is_judged),
            f"{int((shares > 1).sum())} of {shares.size} elements",
            f"{element} ± {float(error[place]):.2g}",
        )

    def _compare(self, results: Data, expected: dict[str, Bounded], engine: Engine) -> Comparison:
        found = list(filter(None, (self._worst(name, results[name], wanted) for name, wanted in expected.items())))
        if not found:
            raise NotJudgedError("none of its results is finite in float64")
        worst = max(found)
        origin = f"engine {engine['number']}" if engine else ""
        if worst.share > 1:
            detail = ", from ".join(filter(None, (worst.wrong_elements, origin)))
            return Comparison(Verdict.DIFFERENT, worst.distance, detail, worst.element)
        if not worst.share:
            return Comparison(Verdict.IDENTICAL, detail=origin)
        return Comparison(Verdict.WITHIN_TOLERANCE, max(one.distance for one in found), origin, worst.element)
