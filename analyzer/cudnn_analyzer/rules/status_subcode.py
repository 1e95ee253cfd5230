"""A backend call's status is matched exactly against a category.

cuDNN 9 refines four statuses with sub-codes: a backend call that gave `CUDNN_STATUS_NOT_SUPPORTED` (3000) may now give
`CUDNN_STATUS_NOT_SUPPORTED_SHAPE` (3002). An exact match misses those, and a fallback is skipped.

Compare `CUDNN_STATUS_CATEGORY(status)`, which cuDNN 9 defines. A status of unknown origin is reported only in a file
that uses the backend API. The fix adds a test of the thousands, which compiles on 8 too. It is unsafe because the
fallback then runs for more statuses.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.finding import Finding, Fix
from cudnn_analyzer.languages import PROGRAMS, Language
from cudnn_analyzer.meaning.comparisons import quantities_if, span_of
from cudnn_analyzer.meaning.evaluation import against_constant
from cudnn_analyzer.meaning.flow import choice_testing, is_live
from cudnn_analyzer.meaning.quantities import Quantities, Quantity
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.expressions import Expr
from cudnn_analyzer.tree import Tree, per_tree

_TRIGGER = re.compile(r"cudnnBackend|cudnn_frontend")


@per_tree
def _categories(tree: Tree) -> set[str]:
    statuses = tree.catalog.enumerators("cudnnStatus_t", tree.target)
    return {name for name, value in statuses.items() if value and value % 1000 == 0}


def _minds_subcodes(quantities: Quantities, expr: Expr, name: Expr) -> bool:
    outline, condition = quantities.outline, expr.condition()
    text = outline.code[name.start if expr.start < name.start - 200 else condition.start : condition.end]
    tested = choice_testing(outline, name.start)
    if tested and not tested[0].are_exclusive:
        choice, arm = tested
        if re.search(rf'"\w*{name.last_name.removeprefix("CUDNN_STATUS_")}"', outline.code[arm.start : arm.end]):
            return True  # it only names the status
        text = outline.code[choice.arms[0].start : choice.arms[-1].end]
    return bool(re.search(rf"{name.last_name}_\w|CUDNN_STATUS_CATEGORY|/ ?1000", text))


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    quantities = quantities_if(tree, source, _TRIGGER) if source.language in PROGRAMS else None
    for expr in quantities.expressions() if quantities else ():
        assert quantities
        sides = against_constant(quantities, expr, Quantity.BACKEND_STATUS, Quantity.SOME_STATUS)
        if not sides or expr.op not in ("==", "!=") or sides[2].last_name not in _categories(tree):
            continue
        status, _, name = sides
        if _minds_subcodes(quantities, expr, name) or not is_live(tree, source, name.start):
            continue
        start, end = span_of(source, expr, name)
        is_simple = (
            source.language is Language.C and status.op == "name" and start == expr.start and status.text.isidentifier()
        )
        category = f"{status.text} / 1000 * 1000 {expr.op} {name.text}"
        joined = f"{source.text[start:end]} {'||' if expr.op == '==' else '&&'} {category}"
        message = f"cuDNN 9 may return a sub-code of {name.last_name}, which this does not match"
        fix = Fix.unsafe(start, end, f"({joined})") if is_simple else None
        yield Finding(source, start, end, name.last_name, message, "compare CUDNN_STATUS_CATEGORY(status)", fix=fix)
