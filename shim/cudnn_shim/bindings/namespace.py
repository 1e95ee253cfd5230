"""The names that ``cudnn_shim`` takes from the catalog."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import cudnn_catalog
from cudnn_catalog import Symbol
from cudnn_shim.bindings.function import wrap
from cudnn_shim.bindings.prototypes import c_type
from cudnn_shim.errors import status_errors


def _value(symbol: Symbol) -> Any:
    if symbol.kind == "function":
        return wrap(symbol)
    if symbol.kind == "struct":
        return c_type(symbol.name)
    catalog = cudnn_catalog.load()
    return symbol.value_in(catalog.latest(8))


def _same(value: Any) -> Any:
    return value


@cache
def _makers() -> dict[str, Callable[[], Any]]:
    catalog = cudnn_catalog.load()
    makers: dict[str, Callable[[], Any]] = {
        symbol.name: partial(_value, symbol)
        for symbol in catalog.symbols.values()
        if symbol.first.major < 9 and (symbol.kind in ("function", "struct") or symbol.values)
    }
    return makers | {error.__name__: partial(_same, error) for error in status_errors().values()}


def names() -> list[str]:
    return list(_makers())


def resolve(name: str) -> Any:
    if name not in _makers():
        raise AttributeError(f"module 'cudnn_shim' has no attribute {name!r}")
    return _makers()[name]()
