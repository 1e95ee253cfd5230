"""Turn the calls that ``cudnn-compat run --trace`` saw into cases. docs/verify.md describes the format."""

import codecs
import json
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cudnn_harness.errors import HarnessError
from cudnn_harness.operations import convolution, pooling
from cudnn_harness.operations.common.library import constant, data_type
from cudnn_harness.operations.common.operation import PRECISIONS, Case
from cudnn_harness.operations.common.tensors import Layout
from cudnn_harness.operations.divisive import Divisive
from cudnn_harness.operations.dropout import Dropout
from cudnn_harness.operations.lrn import Normalization
from cudnn_harness.operations.rnn import case as rnn
from cudnn_harness.operations.rnn.driver import enum
from cudnn_harness.recording import fingerprint

FORMAT = 1
MAX_CASES = 10_000
MAX_ELEMENTS = 1 << 27
Call = dict[str, Any]


class _NotCoveredError(Exception):
    """The message says what the harness lacks."""


def _word(value: int, words: str, number_of: Callable[[str], int] = enum) -> Any:
    return {number_of(word): word for word in words.split()}[value]


def _precision(storage: int, compute: int | None = None, math_type: int = 0) -> str:
    """Return the precision with these types. One that also has this math type is preferred."""
    fitting = [
        n for n, p in PRECISIONS.items() if data_type(p.storage) == storage and compute in (None, data_type(p.compute))
    ]
    if not fitting:
        raise _NotCoveredError("its data type is not half, float or double")
    names = {1: ("half-tensor",), 2: ("float-tensor", "half-tensor"), 3: ("float-fma",)}.get(math_type, ())
    return next(name for name in (*names, "double", "float", "half", "half-half") if name in fitting)


def _dims(values: list[int], least: int = 1) -> tuple[int, ...]:
    if not all(type(value) is int and value >= least for value in values):
        raise ValueError(f"{values} are not sizes")
    if math.prod(values) > MAX_ELEMENTS:
        raise _NotCoveredError(f"a tensor has more than {MAX_ELEMENTS} elements")
    return tuple(values)


def _layout(tensor: Call) -> Layout:
    return "nhwc" if tensor["strides"][1] == 1 and tensor["strides"][-1] > 1 else "nchw"


def _convolution(direction: str, call: Call) -> Case:
    x = call.get("xDesc") or call["dxDesc"]
    w = call.get("wDesc") or call["dwDesc"]
    settings = call["convDesc"]
    if _dims(x["dims"])[1] % _dims(w["dims"])[1]:  # cuDNN derives the groups from these.
        raise ValueError("the filter's channels do not divide the input's")
    layout: Layout = "nhwc" if w["format"] == constant("CUDNN_TENSOR_NHWC") else "nchw"
    if min(x["dims"][1], math.prod(x["dims"][2:])) > 1 and layout != _layout(x):
        raise _NotCoveredError("its input and its filter differ in layout")
    return convolution.Convolution(
        "convolution",
        _precision(x["type"], settings["type"], settings["math"]),
        layout,
        direction,
        convolution.algorithms(direction)[call["algo"]],
        _dims(x["dims"]),
        _dims(w["dims"]),
        _dims(settings["padding"], 0),
        _dims(settings["stride"]),
        _dims(settings["dilation"]),
        is_flipped=settings["mode"] == constant("CUDNN_CONVOLUTION"),
    )


def _pooling(call: Call) -> Case:
    x = call["xDesc"]
    settings = call["poolingDesc"]
    mode = _word(settings["mode"], " ".join(pooling.MODES), lambda word: constant(pooling.MODES[word]))
    window = _dims(settings["window"])
    padding = _dims(settings["padding"], 0)
    stride = _dims(settings["stride"])
    output = _dims(call["yDesc"]["dims"][2:])
    return pooling.Pooling(
        "pooling", _precision(x["type"]), mode, _dims(x["dims"]), window, padding, stride, _layout(x), output
    )


def _normalization(name: str, kind: type[Normalization], call: Call) -> Case:
    x = call["xDesc"]
    settings = call["normDesc"]
    alpha, beta, k = (float(settings[key]) for key in ("alpha", "beta", "k"))
    return kind(name, _precision(x["type"]), _dims(x["dims"]), int(settings["size"]), alpha, beta, k, _layout(x))


def _dropout(call: Call) -> Case:
    x = call.get("xdesc") or call["dxdesc"]
    return Dropout("dropout", _precision(x["type"]), _dims(x["dims"]), float(call["dropoutDesc"]["rate"]))


def _rnn(call: Call) -> Case:
    low, high = call["clip"]
    lengths = tuple(filter(None, map(int, call["lengths"])))
    if low != -high or not lengths:
        raise _NotCoveredError("its clipping is not symmetric, or its sequences are empty")
    width, hidden, projection, layers = (_dims([call[key]])[0] for key in ("width", "hidden", "projection", "layers"))
    _dims([max(lengths), len(lengths), max(width, hidden)])
    _dims([layers, 8, hidden, max(width, hidden)])
    return rnn.Case(
        "rnn",
        _word(call["cell"], "relu tanh lstm gru"),
        _precision(call["type"], call["precision"], call["math"]),
        lengths,
        width,
        hidden,
        layers,
        directions=2 if call["direction"] else 1,
        layout="steps" if call["has_steps"] else _word(call["layout"], "packed padded batch-major"),
        skip_input=bool(call["input_mode"]),
        bias=_word(call["bias"], "double input recurrent none"),
        projection=0 if projection == hidden else projection,
        clip=float(high),
        dropout=float(call["dropoutDesc"]["rate"]) if layers > 1 else 0.0,
        algorithm=_word(call["algo"], "standard static small dynamic"),
        has_states=bool(call["has_states"]),
    )


_BOTH_WAYS: dict[str, Callable[[Call], Case]] = {
    "Pooling": _pooling,
    "LRNCrossChannel": partial(_normalization, "lrn", Normalization),
    "DivisiveNormalization": partial(_normalization, "divisive", Divisive),
    "Dropout": _dropout,
}
_READERS: dict[str, Callable[[Call], Case]] = {
    "rnn": _rnn,
    **{f"cudnnConvolution{step.function}": partial(_convolution, name) for name, step in convolution.PASSES.items()},
    **{f"cudnn{name}{way}": reader for name, reader in _BOTH_WAYS.items() for way in ("Forward", "Backward")},
}


def _case(line: bytes) -> Case | str:
    """Return the case for a traced call, or the reason why it has none."""
    call = json.loads(line)
    if call["format"] != FORMAT:
        raise ValueError(f"it has format {call['format']}, which needs a later cudnn-compat")
    if call["call"] not in _READERS:
        return str(call["call"])
    try:
        case: Any = _READERS[call["call"]](call)
    except _NotCoveredError as reason:
        return f"{call['call']} ({reason})"
    digest = fingerprint(case, {})[:10]
    named: Case = replace(case, name=f"{case.name}/traced/{case.precision}/{digest}")
    return named


def read(path: Path) -> tuple[list[Case], list[str]]:
    """Return the distinct cases, and the calls that have none."""
    found: dict[Case | str, None] = {}
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.removeprefix(codecs.BOM_UTF8).strip():
                    found[_case(line)] = None
            except (ValueError, LookupError, TypeError) as error:
                raise HarnessError(f"cannot read line {number} of the trace {path}: {error!r}") from error
            if len(found) > MAX_CASES:
                raise HarnessError(f"{path} has more than {MAX_CASES} distinct calls. Trace a shorter run.")
    cases = [c for c in found if not isinstance(c, str)]
    others = sorted(c for c in found if isinstance(c, str))
    if not cases:
        contents = f" It has {', '.join(others)}." if others else ""
        raise HarnessError(f"{path} has no call that verify covers.{contents}")
    return cases, others
