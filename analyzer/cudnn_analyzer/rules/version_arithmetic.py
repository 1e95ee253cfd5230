"""The version number is taken apart, or put together, with 1000.

cuDNN 9 multiplies the major version by 10000, where 8 used 1000: 9.19.0 is 91900. So `/ 1000` gives a major of 91,
`% 1000 / 100` gives a minor of 9, and `major * 1000 + minor * 100` never equals the real number. All of it compiles.

Use `CUDNN_MAJOR` and `CUDNN_MINOR`, or `cudnnGetProperty`, or choose the factor by the number's size. A helper such as
`AT_LEAST(major, minor, patch)` is reported once some caller asks it about a release of 9.

The fixes are unsafe: nearby code may already correct for this.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.finding import Finding, Fix
from cudnn_analyzer.languages import PYTHONS, Language
from cudnn_analyzer.meaning.comparisons import quantities_if
from cudnn_analyzer.meaning.evaluation import against_constant, integer
from cudnn_analyzer.meaning.flow import is_live
from cudnn_analyzer.meaning.quantities import Quantities, Quantity
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.expressions import COMPARISONS, Expr
from cudnn_analyzer.tree import Tree

_TRIGGER = re.compile(r"1['_]?000(?!\d)|% ?10\b")
_ADVICE = "use CUDNN_MAJOR and CUDNN_MINOR, or a factor of 10000 from version 90000 on"


def _decode_fix(source: Source, expr: Expr) -> Fix | None:
    number, is_major = source.text[expr.args[0].start : expr.args[0].end], expr.op == "/"
    if source.language is Language.C and number == "CUDNN_VERSION" and is_major:
        return Fix.unsafe(expr.start, expr.end, "CUDNN_MAJOR")
    factor, is_simple = expr.args[1], re.fullmatch(r"[\w.:>-]+(\(\))?", number)
    if not is_simple or factor.op != "number" or source.language not in (Language.C, *PYTHONS):
        return None
    choice = "({0} >= 90000 ? 10000 : 1000)" if source.language is Language.C else "(10000 if {0} >= 90000 else 1000)"
    return Fix.unsafe(factor.token.start, factor.token.end, choice.format(number))


def _is_harmless_bound(quantities: Quantities, major: Expr) -> bool:
    """As in ``version / 1000 >= 8``, which 91 passes just as 9 does."""
    test = major.parent
    bound = integer(quantities, test.args[1]) if test and test.op in COMPARISONS and test.args[0] is major else None
    return test is not None and bound is not None and bound < {">=": 10, "<": 10}.get(test.op, 9)


def _decoding(tree: Tree, source: Source, quantities: Quantities, expr: Expr) -> Finding | None:
    op = "/" if expr.op == "call" and expr.last_name in ("divmod", "div", "ldiv") else expr.op
    if op not in ("/", "%") or len(expr.args) != 2:
        return None
    subject, factor, number = expr.args[0], integer(quantities, expr.args[1]), tree.version.number
    is_hundreds = subject.op == "/" and integer(quantities, subject.args[1]) == 100
    if (op, factor) == ("%", 10) and is_hundreds and quantities.of(subject.args[0]) is Quantity.VERSION:
        wrong, fix = f"the minor version {number // 100 % 10}", None
    elif factor == 1000 and quantities.of(subject) is Quantity.VERSION:
        is_patch = expr.parent and expr.parent.op == "%" and integer(quantities, expr.parent.args[1]) == 100
        if is_patch or (op == "/" and _is_harmless_bound(quantities, expr)):
            return None
        wrong = f"the major version {number // 1000}" if op == "/" else f"the minor version {number % 1000 // 100}"
        fix = _decode_fix(source, expr) if expr.op != "call" else None
    else:
        return None
    message = f"on cuDNN {tree.version}, whose number is {number}, this gives {wrong}"
    if op == "%" and tree.version.minor < 10:
        message = "from cuDNN 9.10 on, this drops the first digit of the minor version"
    return Finding(source, expr.start, expr.end, "CUDNN_VERSION", message, _ADVICE, fix=fix)


def _scaled(quantities: Quantities, expr: Expr, factor: int) -> Expr | None:
    factors = [integer(quantities, arg) for arg in expr.args] if expr.op == "*" else []
    return expr.args[1 - factors.index(factor)] if factor in factors else None


def _is_asked_about_9(tree: Tree, source: Source, helper: str) -> bool:
    """Also true if it has no callers here, or one whose arguments are not plain numbers."""
    texts = " ".join(other.text for other in tree.candidates if other.language is source.language)
    calls = [
        arguments
        for arguments in re.findall(rf"\b{re.escape(helper)}\s*\(([^()]*)\)", texts)
        if re.search(r"\b\d|[A-Z]", arguments)
    ]
    return not calls or any(not re.fullmatch(r"\s*([0-8]\b.*|9[\s,0]*)", arguments, re.DOTALL) for arguments in calls)


def _encoding(tree: Tree, source: Source, quantities: Quantities, expr: Expr) -> Finding | None:
    if not (major := _scaled(quantities, expr, 1000)):
        return None
    total = expr
    while total.parent and total.parent.op in ("+", "cast"):
        total = total.parent
    is_compared = total.parent and against_constant(quantities, total.parent, Quantity.VERSION)
    is_subtracted = total.parent and total.parent.op == "-" and quantities.of(total.parent.args[0]) is Quantity.VERSION
    is_stored = total.parent and total.parent.op == "=" and quantities.of(total.parent.args[0]) is Quantity.VERSION
    has_minor = any(_scaled(quantities, part, 100) for part in total.walk())
    is_own = quantities.of(major) is Quantity.MAJOR
    if not (is_compared or is_subtracted or (has_minor and (is_own or is_stored))):
        return None
    if (
        total.parent
        and total.parent.op in COMPARISONS
        and any(0 < (integer(quantities, side) or 0) < 10000 for side in total.parent.args)
    ):
        return None  # both sides are in the old scheme, which still puts 9 above 8
    constant, helper = integer(quantities, major), quantities.outline.function_at(expr.start)
    if constant is not None and (constant < 9 or total is expr):
        return None
    if helper and major.text in helper.parameters and not _is_asked_about_9(tree, source, helper.name):
        return None
    names = {part.text for part in total.walk() if part.op == "name"}
    is_whole = source.language is Language.C and names == {"CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL"}
    major_9, minor_9, patch_9 = tree.version
    made = major_9 * 1000 + minor_9 * 100 + patch_9
    message = f"for cuDNN {tree.version} this makes {made}, but its number is {tree.version.number}"
    fix = Fix.unsafe(total.start, total.end, "CUDNN_VERSION") if is_whole else None
    return Finding(source, expr.start, expr.end, "CUDNN_VERSION", message, "multiply by 10000 from major 9 on", fix=fix)


def _through_helper(source: Source, quantities: Quantities, expr: Expr) -> Finding | None:
    """As in ``CUDNN_VERSION >= MAKE(9, 2)``, where the helper itself knows nothing of cuDNN."""
    sides = against_constant(quantities, expr, Quantity.VERSION)
    if not sides or (call := sides[2]).op != "call" or len(call.args) < 2:
        return None
    bodies = [
        quantities.outline.code[f.start : f.end] for f in quantities.outline.functions if f.name == call.last_name
    ]
    major, minor = (integer(quantities, argument) or 0 for argument in call.args[:2])
    if (
        (major, minor) <= (9, 0)
        or not bodies
        or not all(re.search(r"\b1000\b", b) and "10000" not in b for b in bodies)
    ):
        return None
    message = f"{call.last_name} multiplies the major by 1000, so every release of 9 is above this"
    return Finding(source, call.start, call.end, "CUDNN_VERSION", message, "multiply by 10000 from major 9 on")


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    if quantities := quantities_if(tree, source, _TRIGGER):
        for expr in quantities.expressions():
            found = _decoding(tree, source, quantities, expr) or _encoding(tree, source, quantities, expr)
            found = found or _through_helper(source, quantities, expr)
            if found and is_live(tree, source, expr.token.start):
                yield found
