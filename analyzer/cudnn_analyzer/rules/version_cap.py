"""A check that accepts cuDNN 8.9 and refuses the target.

An `#error`, an assertion, a fatal message or an exception stops the build or the program, or a limit such as
`maximum_cudnn_version = 8970` turns cuDNN off. That is right while the code needs cuDNN 8. Lift it once the rest is
ported, or when building with the shim.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.finding import Finding
from cudnn_analyzer.languages import Language
from cudnn_analyzer.meaning.comparisons import comparisons, quantities_if
from cudnn_analyzer.meaning.evaluation import Evaluator, integer
from cudnn_analyzer.meaning.flow import condition_of, gives_up, is_live
from cudnn_analyzer.meaning.quantities import VERSION_PARTS, Quantities, Quantity
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.expressions import Expr
from cudnn_analyzer.tree import Tree
from cudnn_catalog import Version

_TRIGGER = re.compile(r"(?i)cudnn(?:\w*|\.)(ver|major|minor)|find_package\s*\(\s*cudnn")
_ASSERTION = re.compile(r"(?i)\w*(assert|enforce|require)\w*|\w*CHECK")
_LIMIT = re.compile(r"(?i)(?=.*cudnn)(?=.*(max(imum)?|newest|highest)(?![a-z]))(?=.*(ver|major)).*")
_EXACT_PACKAGE = re.compile(
    r"(?i)find_package\s*\(\s*cudnn\s+(8[\d.]*\s+EXACT|[\d.]+\.\.\.(<9(\.0)*|8[\d.]*)(?![\d.]))"
)


def _turns_at_9(tree: Tree, quantities: Quantities, test: Expr, on_target: bool) -> bool:
    versions = tree.version, Version(8, 9, 0)
    return [Evaluator(quantities, version).truth(test, neutral=True) for version in versions] == [
        on_target,
        not on_target,
    ]


def _refusing_tests(tree: Tree, quantities: Quantities) -> Iterator[Expr]:
    outline = quantities.outline
    for statement in quantities.statements():
        calls = (
            e for root in statement.roots for e in root.walk() if e.op == "call" and _ASSERTION.fullmatch(e.last_name)
        )
        tests = [call.args[0] for call in calls if call.args] + statement.roots[1:2] * (
            statement.tokens[0].text == "assert"
        )
        yield from (test for test in tests if _turns_at_9(tree, quantities, test, on_target=False))
    for choice in (choice for choice in outline.choices if choice.are_exclusive):
        for index, arm in enumerate(choice.arms):
            test = condition_of(arm.test)
            if not test or not any(quantities.of(e) in VERSION_PARTS for e in test.walk()):
                continue
            rest = choice.arms[index + 1 :]
            is_last_chance = (
                len(rest) == 1 and rest[0].test is None and rest[0].start != arm.end and gives_up(outline, rest[0])
            )
            if (
                _turns_at_9(tree, quantities, test, on_target=True)
                if gives_up(outline, arm)
                else is_last_chance and _turns_at_9(tree, quantities, test, on_target=False)
            ):
                yield test


def _place(quantities: Quantities, test: Expr) -> Expr | None:
    """Where the cap is written: the definition of a named limit, or else the test. None if another rule reports it."""
    found = list(comparisons(quantities, *VERSION_PARTS, within=test))
    if any(
        9000 < c.number <= 10000
        or (c.number == 8 and c.operator in ("==", "!=") and quantities.of(c.subject) is Quantity.MAJOR)
        for c in found
    ):
        return None
    return next(
        (
            c.written
            for c in found
            if c.number >= 8 and not test.start <= c.written.start < test.end and c.operator[0] != "="
        ),
        test,
    )


def _limits(quantities: Quantities) -> Iterator[Expr]:
    for expr in quantities.expressions():
        if expr.op == "=" and _LIMIT.fullmatch(expr.args[0].text):
            value = expr.args[1]
            if 8000 <= (integer(quantities, value) or 0) < 9000 or re.fullmatch(r"8(\.\d+)*", value.text):
                yield value


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    if not (quantities := quantities_if(tree, source, _TRIGGER)):
        return
    tests = (test for test in _refusing_tests(tree, quantities) if is_live(tree, source, test.start))
    places = [
        *(_place(quantities, test) for test in tests),
        *(v for v in _limits(quantities) if is_live(tree, source, v.start)),
    ]
    spans = [(place.start, place.end) for place in places if place]
    if source.language is Language.CMAKE:
        spans += [
            m.span(1) for m in _EXACT_PACKAGE.finditer(quantities.outline.code) if is_live(tree, source, m.start())
        ]
    for span in spans:
        message = f"this accepts cuDNN 8.9 and refuses {tree.version}"
        yield Finding(source, *span, "CUDNN_VERSION", message, "allow cuDNN 9 once the rest is ported")
