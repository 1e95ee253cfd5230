"""Build the Python function for one of cuDNN's."""

import ctypes
import inspect
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

import cudnn_catalog
from cudnn_catalog import Symbol
from cudnn_shim.bindings import inputs, outputs, raw, streams
from cudnn_shim.bindings.arrays import DeviceArray
from cudnn_shim.bindings.checks import Checks

_in_use: dict[Any, Any] = {}
"""This holds what cuDNN goes on using after a call: each dropout descriptor's states, and the callback."""


def _remember(name: str, values: Mapping[str, Any], arguments: Mapping[str, Any]) -> None:
    if name in ("cudnnSetDropoutDescriptor", "cudnnRestoreDropoutDescriptor") and arguments["states"]:
        _in_use[values["dropoutDesc"]] = values["states"]
    elif name == "cudnnDestroyDropoutDescriptor":
        _in_use.pop(values["dropoutDesc"], None)
    elif name == "cudnnSetCallback":
        _in_use[name] = values["fptr"]
    elif name == "cudnnSetStream":
        streams.chosen.add(values["handle"])
    elif name == "cudnnDestroy":
        streams.chosen.discard(values["handle"])


def _plain(value: Any) -> Any:
    """Turn a handle or descriptor into the number that this module returns for one."""
    return value.value if isinstance(value, ctypes.c_void_p) else value


def _documentation(function: Symbol) -> str:
    catalog = cudnn_catalog.load()
    results = ", ".join(p.name for p in function.members if outputs.is_output(function, p))
    notes = [f"Returns {results}."] if results else []
    if function.name in catalog.removed:
        notes.append(f"cuDNN 9 has no such function. The shim: {catalog.port(function.name).shim}")
    return "\n\n".join([f"cuDNN's {function.name}.", *notes])


def wrap(function: Symbol) -> Callable[..., Any]:
    name = function.name
    results = [parameter for parameter in function.members if outputs.is_output(function, parameter)]
    given = [parameter for parameter in function.members if parameter not in results]
    signature = inspect.Signature([inspect.Parameter(p.name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for p in given])
    takes_memory = "handle" in signature.parameters and any(p.type.endswith("void *") for p in given)
    uses_stream = takes_memory and not name.startswith(("cudnnGet", "cudnnSaveAlgorithm", "cudnnRestoreAlgorithm"))
    runs_rnn = uses_stream and "rnnDesc" in signature.parameters
    checks = Checks(function)

    def call(*args: Any, **kwargs: Any) -> Any:
        is_plain_call = len(args) == len(given) and not kwargs  # Signature.bind is slow, so avoid it if possible.
        bound = (
            zip(signature.parameters, args, strict=True)
            if is_plain_call
            else signature.bind(*args, **kwargs).arguments.items()
        )
        values = {key: _plain(value) for key, value in bound}
        arrays: dict[str, DeviceArray] = {}
        arguments = {parameter.name: inputs.convert(function, parameter, values, arrays) for parameter in given}
        if function.type != "cudnnStatus_t":
            result = getattr(raw.api(), name)(*arguments.values())
            return result.decode() if isinstance(result, bytes) else result
        checks.step_count(arguments)
        if runs_rnn:
            checks.arrays(arguments, arrays)
        cells = {parameter: outputs.allocate(parameter, values) for parameter in results}
        arguments |= {parameter.name: ctypes.byref(cell) for parameter, cell in cells.items()}
        with streams.ordered(values["handle"], arrays.values()) if uses_stream and values["handle"] else nullcontext():
            raw.call(name, *(arguments[parameter.name] for parameter in function.members))
        _remember(name, values, arguments)
        return outputs.collect(cells)

    call.__name__ = call.__qualname__ = name
    call.__module__ = "cudnn_shim"
    call.__doc__ = _documentation(function)
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call
