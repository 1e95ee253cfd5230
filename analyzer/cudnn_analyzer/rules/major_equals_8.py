"""A test for exactly major version 8, where "8 or later" is meant.

On cuDNN 9 the code then takes the path meant for cuDNN 7, or drops a feature that 9 has.

It is not reported where the condition or another branch provides for 9, where it picks out particular releases of 8,
or where its branch uses something that 9 removed.

The fix is unsafe: the branch may really be for cuDNN 8 alone.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.c.uses import CUDNN_WORD
from cudnn_analyzer.finding import Finding, Fix
from cudnn_analyzer.meaning.comparisons import Comparison, comparisons, quantities_if, span_of
from cudnn_analyzer.meaning.evaluation import Evaluator, file_exists
from cudnn_analyzer.meaning.flow import choice_testing, condition_of, gives_up, is_live
from cudnn_analyzer.meaning.quantities import Quantities, Quantity
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.outline import Arm, Choice
from cudnn_analyzer.tree import Tree
from cudnn_catalog import Version

_TRIGGER = re.compile(r"MAJOR|[mM]ajor|10000")


def _is_for_8_alone(tree: Tree, code: str) -> bool:
    return any(w in tree.catalog.removed for w in CUDNN_WORD.findall(code)) or any(
        file_exists(word, tree.version) is False for word in re.findall(r"\S*cudnn\S*", code)
    )


def _is_provided_for(tree: Tree, quantities: Quantities, choice: Choice, arm: Arm) -> bool:
    outline, siblings = quantities.outline, [condition_of(other.test) for other in choice.arms if other is not arm]

    def has_arm_for(version: Version) -> bool:
        return any(test and Evaluator(quantities, version).truth(test, neutral=True) for test in siblings)

    is_else_for_9 = (
        choice.arms[-1].test is None
        and has_arm_for(tree.catalog.latest(7).version)
        and not gives_up(outline, choice.arms[-1])
    )
    return has_arm_for(tree.version) or is_else_for_9


def _leaves_out_9(tree: Tree, quantities: Quantities, found: Comparison) -> bool:
    condition = found.expr.condition()
    on_9, on_8 = (
        Evaluator(quantities, v).truth(condition, neutral=True) for v in (tree.version, tree.catalog.latest(8).version)
    )
    is_one_release = any(other.operator == "==" for other in comparisons(quantities, Quantity.MINOR, within=condition))
    if on_9 == on_8 or is_one_release:
        return False
    if not (
        tested := choice_testing(quantities.outline, found.written.start)
        or choice_testing(quantities.outline, found.expr.start)
    ):
        return not _is_for_8_alone(tree, quantities.outline.text_around(found.expr.start))
    choice, arm = tested
    taken_by_8 = arm if on_8 else choice.arms[-1]
    is_old_code = _is_for_8_alone(tree, quantities.outline.code[taken_by_8.start : taken_by_8.end])
    return not is_old_code and not _is_provided_for(tree, quantities, choice, arm)


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    quantities = quantities_if(tree, source, _TRIGGER)
    for found in comparisons(quantities, Quantity.MAJOR) if quantities else ():
        assert quantities
        is_exact = found.number == 8 and found.operator in ("==", "!=")
        if is_exact and _leaves_out_9(tree, quantities, found) and is_live(tree, source, found.expr.condition().start):
            sign = found.expr.token
            is_plain = source.text[sign.start : sign.end] == "==" and found.expr.args[0] is found.subject
            is_alone = not any(comparisons(quantities, Quantity.MINOR, within=found.expr.condition()))
            fix = (
                Fix.unsafe(sign.start, sign.end, ">=")
                if is_plain and is_alone and "[" not in quantities.outline.text_around(sign.start)
                else None
            )
            message = "this holds for cuDNN 8 alone, so cuDNN 9 is treated like the versions before 8"
            yield Finding(
                source,
                *span_of(source, found.expr, found.written),
                "CUDNN_MAJOR",
                message,
                "test for 8 or later, or add a branch for 9",
                fix=fix,
            )
