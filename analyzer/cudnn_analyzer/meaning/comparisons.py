"""The tests of cuDNN's version that run on the target, for the rules about them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnn_analyzer.languages import DEPENDENCY_FILES
from cudnn_analyzer.meaning.aliases import version_aliases
from cudnn_analyzer.meaning.evaluation import against_constant, integer, literal
from cudnn_analyzer.meaning.quantities import Quantities, Quantity, quantities_of
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.expressions import Expr
from cudnn_analyzer.tree import Tree, per_tree


class Comparison(NamedTuple):
    """``subject operator number``, however it was written."""

    expr: Expr
    subject: Expr
    operator: str
    number: int
    written: Expr
    """The literal, which may be where a name for it is defined."""


@per_tree
def _tests_cudnn(_tree: Tree, source: Source) -> bool:
    return bool(
        re.search(
            r"cudnn(?:[\w.]*(?:ver|major|minor|getproperty)|backend|_frontend)|(?:ver|major|minor)\w*cudnn|\(\s*cudnn ",
            source.cudnn_lines.lower(),
        )
    )


def quantities_if(tree: Tree, source: Source, trigger: re.Pattern[str]) -> Quantities | None:
    """Parsing is the costly part, so a rule first says what a file must contain."""
    if source.language in DEPENDENCY_FILES:
        return None
    is_aliased = any(alias in source.text for alias in version_aliases(tree))
    return (
        quantities_of(tree, source)
        if is_aliased or (_tests_cudnn(tree, source) and trigger.search(source.text))
        else None
    )


def comparisons(quantities: Quantities, *wanted: Quantity, within: Expr | None = None) -> Iterator[Comparison]:
    for expr in within.walk() if within else quantities.expressions():
        sides = against_constant(quantities, expr, *wanted)
        number, written = (integer(quantities, sides[2]), literal(quantities, sides[2])) if sides else (None, None)
        if sides and number is not None and written:
            yield Comparison(expr, sides[0], sides[1], number, written)


def span_of(source: Source, expr: Expr, fallback: Expr) -> tuple[int, int]:
    """An expression's text, or that of a part where the whole is not on one line, as with the label of a switch."""
    is_whole = expr.start <= fallback.start and "\n" not in source.text[expr.start : expr.end]
    return (
        (expr.start, expr.end)
        if is_whole and expr.token.start >= expr.args[0].end - 1
        else (fallback.start, fallback.end)
    )
