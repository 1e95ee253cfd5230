"""A test of the minor version that applies to more than one major version.

`CUDNN_MAJOR >= 8 && CUDNN_MINOR >= 5` is meant as "8.5 or later", and is false on 9.0 to 9.4.
Compare `CUDNN_VERSION`, or write `MAJOR > 8 || (MAJOR == 8 && MINOR >= 5)`.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.finding import Finding
from cudnn_analyzer.meaning.comparisons import comparisons, quantities_if, span_of
from cudnn_analyzer.meaning.evaluation import Evaluator
from cudnn_analyzer.meaning.flow import is_live, runs_on
from cudnn_analyzer.meaning.quantities import Quantities, Quantity
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.expressions import Expr
from cudnn_analyzer.tree import Tree
from cudnn_catalog import Version

_TRIGGER = re.compile(r"MINOR|[mM]inor")


def _depends_on_minor(tree: Tree, source: Source, quantities: Quantities, condition: Expr, major: int) -> bool:
    versions = [
        version for minor in range(10) if runs_on(tree, source, condition.start, version := Version(major, minor, 0))
    ]
    return len({Evaluator(quantities, version).truth(condition, neutral=True) for version in versions}) > 1


def _is_own_test_for_9(quantities: Quantities, condition: Expr) -> bool:
    """As in ``(MAJOR == 8 && MINOR >= 9) || (MAJOR == 9 && MINOR >= 2)``."""
    return any(
        found.number == 9 and found.operator in ("==", ">=")
        for found in comparisons(quantities, Quantity.MAJOR, within=condition)
    )


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    quantities = quantities_if(tree, source, _TRIGGER)
    for found in comparisons(quantities, Quantity.MINOR) if quantities else ():
        assert quantities
        condition = found.expr.condition()
        spans_majors = all(_depends_on_minor(tree, source, quantities, condition, major) for major in (8, 9))
        if spans_majors and not _is_own_test_for_9(quantities, condition) and is_live(tree, source, condition.start):
            message = "the minor version starts again at 9.0, so this test, meant for cuDNN 8, goes wrong on 9"
            instead = "test the minor only for one major version, or compare the whole version"
            yield Finding(source, *span_of(source, found.expr, found.written), "CUDNN_MINOR", message, instead)
