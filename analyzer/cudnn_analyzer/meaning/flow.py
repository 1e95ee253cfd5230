"""Whether code runs on a cuDNN version, in any language, and whether a branch gives up."""

import re
from collections.abc import Iterator

from cudnn_analyzer.c import liveness
from cudnn_analyzer.c.unit import unit_of
from cudnn_analyzer.languages import DEPENDENCY_FILES, Language
from cudnn_analyzer.meaning.evaluation import Evaluator, guards_in_expression
from cudnn_analyzer.meaning.quantities import quantities_of
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.expressions import Expr
from cudnn_analyzer.syntax.outline import Arm, Choice, Outline, Statement
from cudnn_analyzer.tree import Tree
from cudnn_catalog import Version

_GIVES_UP = re.compile(
    r"#\s*error\b|\b(FATAL_ERROR|SEND_ERROR|raise|throw|abort|FATAL)\b|\bexit\b[\s(]*[^0\s)]|\$\(error\b"
    r"|(?i:unsupported|not supported)"
)


def condition_of(statement: Statement | None) -> Expr | None:
    """The test in a statement such as ``if (...)``. None if there is more to it than one expression."""
    roots = statement.roots if statement else []
    root = roots[-1] if len(roots) == 1 or (len(roots) == 2 and roots[0].text in ("ifeq", "ifneq")) else None
    return (
        root.args[0] if root and root.op == "call" and root.text in ("ifeq", "ifneq") and len(root.args) == 1 else root
    )


def _guards(outline: Outline, offset: int) -> Iterator[tuple[Expr | None, bool]]:
    for choice in outline.choices:
        for index, arm in enumerate(choice.arms if choice.are_exclusive else ()):
            is_in_test = arm.test is not None and arm.test.start <= offset < arm.test.end
            if is_in_test or arm.start <= offset < arm.end:
                yield from ((condition_of(earlier.test), False) for earlier in choice.arms[:index])
                yield from [(condition_of(arm.test), True)] * (not is_in_test)
                break
    statement = outline.statement_at(offset)
    around = [e for root in statement.roots for e in root.walk() if e.start <= offset < e.end] if statement else []
    if around:
        yield from guards_in_expression(around[-1])


def runs_on(tree: Tree, source: Source, offset: int, version: Version) -> bool:
    """False if a test of the version, or of which cuDNN files exist, keeps the code at an offset from running."""
    quantities = quantities_of(tree, source)
    evaluator = Evaluator(quantities, version)
    return all(evaluator.truth(test) in (None, wanted) for test, wanted in _guards(quantities.outline, offset) if test)


def is_live(tree: Tree, source: Source, offset: int) -> bool:
    if source.language in DEPENDENCY_FILES:
        return True
    is_compiled = source.language is not Language.C or liveness.is_live(tree, unit_of(tree, source), offset)
    return is_compiled and runs_on(tree, source, offset, tree.version)


def choice_testing(outline: Outline, offset: int) -> tuple[Choice, Arm] | None:
    """The choice, and its arm, in whose test an offset lies."""
    arms = ((choice, arm) for choice in outline.choices for arm in choice.arms)
    return next(((c, arm) for c, arm in arms if arm.test and arm.test.start <= offset < arm.test.end), None)


def gives_up(outline: Outline, arm: Arm) -> bool:
    """Whether an arm itself, and not a choice inside it, ends in an error."""
    nested = [a for c in outline.choices for a in c.arms if arm.start < a.start and a.end <= arm.end and a is not arm]
    hits = _GIVES_UP.finditer(outline.code, arm.start, arm.end)
    return any(not any(inner.start <= hit.start() < inner.end for inner in nested) for hit in hits)
