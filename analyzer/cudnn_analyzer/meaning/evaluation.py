"""Evaluate expressions for a given cuDNN version, as far as they depend on nothing else."""

import operator
import re
from collections.abc import Callable, Iterator
from typing import Any

from cudnn_analyzer.meaning.quantities import VERSION_PARTS, Quantities, Quantity
from cudnn_analyzer.syntax.expressions import COMPARISONS, Expr
from cudnn_catalog import Version, load

_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.floordiv, "%": operator.mod,
}  # fmt: skip
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_EXISTENCE = re.compile(r"exists|is_?file|hasattr|__has_include|find_library")


def literal(quantities: Quantities, expr: Expr) -> Expr | None:
    """The number or string that an expression is, or is a name for."""
    while expr.op == "cast":
        expr = expr.args[0]
    if expr.op == "name" and quantities.of(expr) not in VERSION_PARTS:
        return quantities.definition_of(expr)
    return expr if expr.op in ("number", "string") else None


def integer(quantities: Quantities, expr: Expr) -> int | None:
    found = literal(quantities, expr)
    digits = re.fullmatch(r"(\d{1,18})(?:[uUlL]*|\.0*f?)", re.sub("['_]", "", found.text)) if found else None
    return int(digits[1]) if digits else None


def against_constant(quantities: Quantities, expr: Expr, *wanted: Quantity) -> tuple[Expr, str, Expr] | None:
    """A comparison of one of some quantities with something else, turned so that the quantity comes first."""
    if expr.op not in COMPARISONS:
        return None
    left, right = expr.args
    if quantities.of(left) in wanted:
        return left, expr.op, right
    return (right, MIRRORED[expr.op], left) if quantities.of(right) in wanted else None


def file_exists(text: str, version: Version) -> bool | None:
    """Whether a version has the header, library or function that some text names."""
    catalog = load()
    release = catalog.latest(version.major)
    if named := re.search(r"cudnn\w*\.h\b", text):
        return named[0] in release.headers
    if named := re.search(r"(?:libcudnn\w*\.so\.|cudnn\w*64_)(\d+)", text):
        return int(named[1]) == version.major
    if re.search(r"cudnn_(ops|cnn|adv)_(infer|train)", text):
        return version.major == 8
    symbol = catalog.symbols.get(text.rpartition(" ")[2])
    return symbol.exists_in(release) if symbol else None


class Evaluator:
    """A value is a number, a truth or None, which means that it depends on more than the version."""

    def __init__(self, quantities: Quantities, version: Version) -> None:
        self._quantities, self._version = quantities, version
        self._parts = dict(zip(VERSION_PARTS, (version.number, *version), strict=True))

    def _dotted(self, expr: Expr) -> bool | None:
        """A build script may hold the version as 9.1.0, and compare it with 9 or 8.9."""
        sides = against_constant(self._quantities, expr, Quantity.VERSION)
        bound = literal(self._quantities, sides[2]) if sides else None
        if not sides or not bound or not re.fullmatch(r"[1-9]\d?(\.\d+)*", bound.text):
            return None
        parts = tuple(map(int, bound.text.split(".")))
        own = self._version[: len(parts)] if sides[1] in ("==", "!=") else self._version
        return bool(_OPERATIONS[sides[1]](own, parts))

    def _logic(self, expr: Expr, neutral: bool) -> bool | None:
        deciding = expr.op == "||"
        values = [self.truth(arg, neutral) for arg in expr.args]
        if deciding in values:
            return deciding
        return None if None in values and (not neutral or set(values) == {None}) else not deciding

    def truth(self, expr: Expr, neutral: bool = False) -> bool | None:
        """With ``neutral``, an operand of && or || that depends on something else is taken not to matter."""
        if expr.op in ("&&", "||"):
            return self._logic(expr, neutral)
        if expr.op == "!":
            inner = self.truth(expr.args[0], neutral)
            return None if inner is None else not inner
        value = self.value(expr)
        return None if value is None or expr.op == "name" else bool(value)

    def value(self, expr: Expr) -> Any:
        if expr.op == "probe" or (expr.op == "call" and _EXISTENCE.fullmatch(expr.last_name)):
            return file_exists(" ".join(part.text for part in expr.walk()), self._version)
        if (quantity := self._quantities.of(expr)) in self._parts:
            return self._parts[quantity]
        if expr.op in ("&&", "||", "!"):
            return self.truth(expr)
        if expr.op == "list":
            values = tuple(map(self.value, expr.args))
            return values if values and None not in values else None
        if expr.op not in _OPERATIONS:
            return self.value(expr.args[0]) if expr.op == "cast" else integer(self._quantities, expr)
        if (dotted := self._dotted(expr)) is not None:
            return dotted
        left, right = map(self.value, expr.args)
        if None in (left, right) or isinstance(left, tuple) != isinstance(right, tuple):
            return None
        if expr.op in COMPARISONS:
            return _OPERATIONS[expr.op](left, right) if self._is_about_version(expr) else None
        return _OPERATIONS[expr.op](left, right) if isinstance(left, int) and (right or expr.op not in "/%") else None

    def _is_about_version(self, expr: Expr) -> bool:
        """A test of the program's own constants may go the other way in another build, so it is left open."""
        return any(self._quantities.of(part) in self._parts for part in expr.walk())


def guards_in_expression(expr: Expr) -> Iterator[tuple[Expr, bool]]:
    """The tests that must come out some way for an expression to be evaluated at all, within its own statement."""
    for inner, outer in zip((expr, *expr.ancestors()), expr.ancestors(), strict=False):
        if outer.op == "?" and inner is not outer.args[0]:
            yield outer.args[0], inner is outer.args[1]
        elif outer.op in ("&&", "||") and inner is not outer.args[0]:
            yield outer.args[0], outer.op == "&&"
