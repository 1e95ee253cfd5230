"""The catalog's C types and functions, for ctypes."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import cudnn_catalog
from cudnn_catalog import Member, Symbol

_SCALARS: dict[str, Any] = {
    "int": ctypes.c_int,
    "unsigned int": ctypes.c_uint,
    "unsigned long long": ctypes.c_ulonglong,
    "int32_t": ctypes.c_int32,
    "uint32_t": ctypes.c_uint32,
    "int64_t": ctypes.c_int64,
    "size_t": ctypes.c_size_t,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "libraryPropertyType": ctypes.c_int,
    "cudaStream_t": ctypes.c_void_p,
    "const char *": ctypes.c_char_p,
}


def _record(name: str, base: type, members: tuple[Member, ...]) -> Any:
    fields = [(m.name, _record(m.type, ctypes.Union, m.union) if m.union else c_type(m.type)) for m in members]
    return type(name, (base,), {"_fields_": fields})


@cache
def c_type(spelling: str) -> Any:
    """Return the ctypes type for a C type. Pointers and descriptors are all ``c_void_p``."""
    if spelling in _SCALARS:
        return _SCALARS[spelling]
    if "*" in spelling:
        return ctypes.c_void_p
    if spelling.endswith("]"):
        element, count = spelling[:-1].split("[")
        return c_type(element) * int(count)
    symbol = cudnn_catalog.load().symbols[spelling]
    if symbol.kind == "struct":
        return _record(spelling, ctypes.Structure, symbol.members)
    return ctypes.c_int if symbol.kind == "enum" else c_type(symbol.type)


def prototype_of(function: Symbol) -> Any:
    return ctypes.CFUNCTYPE(c_type(function.type), *(c_type(parameter.type) for parameter in function.members))


def bind(library: ctypes.CDLL, function: Symbol, prefix: str = "") -> Callable[..., Any]:
    bound: Callable[..., Any] = prototype_of(function)((prefix + function.name, library))
    return bound


class RawApi:
    """A library's cuDNN functions exactly as C declares them: pointers in, statuses out."""

    def __init__(self, library: ctypes.CDLL, prefix: str = "") -> None:
        self._library = library
        self._prefix = prefix

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = cudnn_catalog.load().symbols.get(name)
        if function is None or function.kind != "function":
            raise AttributeError(f"cuDNN has no function {name}")
        bound = bind(self._library, function, self._prefix)
        setattr(self, name, bound)
        return bound
