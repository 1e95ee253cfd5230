"""The version number is taken apart, or put together, with 1000.

cuDNN 9 multiplies the major version by 10000, where 8 used 1000: 9.19.0 is 91900. So `/ 1000` gives a major of 91,
`% 1000 / 100` gives a minor of 9, and `major * 1000 + minor * 100` never equals the real number. All of it compiles.

Before:

```cpp
#include <cudnn.h>
int major_version() { return CUDNN_VERSION / 1000; }
```

After:

```cpp
#include <cudnn.h>
int major_version() { return CUDNN_MAJOR; }
```

Use `CUDNN_MAJOR` and `CUDNN_MINOR`, or `cudnnGetProperty`, or choose the factor by the number's size. A helper such as
`AT_LEAST(major, minor, patch)` is reported once some caller asks it about a release of 9. A number of the project's
own, which it compares only with bounds that it packs in the same way, is not reported.

The fixes are unsafe, since nearby code may already correct for this. A function gets them for all its findings or none.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.analysis.comparisons import both_ways
from cudnn_analyzer.analysis.evaluation import evaluator, part_of
from cudnn_analyzer.analysis.reachability import is_live
from cudnn_analyzer.analysis.spelling import Part, part_named
from cudnn_analyzer.analysis.values import Values, values_of
from cudnn_analyzer.finding import Consequence, Finding, Fix
from cudnn_analyzer.fixes.safety import whole_or_absent
from cudnn_analyzer.languages.document import Document
from cudnn_analyzer.languages.expressions import ARITHMETIC, Expr
from cudnn_analyzer.languages.front_ends import document_of
from cudnn_analyzer.project.file_kinds import Language
from cudnn_analyzer.project.tree import Tree, candidates_with, per_tree

_DECODING_ADVICE = "use CUDNN_MAJOR and CUDNN_MINOR, or a factor of 10000 from version 90000 on"
_ENCODING_ADVICE = "multiply by 10000 from major 9 on"
_MOST_FILES = 20


def _finding(document: Document, expr: Expr, message: str, instead: str, fix: Fix | None = None) -> Finding:
    return Finding(
        document.source, expr.start, expr.end, "CUDNN_VERSION", message, instead, Consequence.SILENT, fix=fix
    )


def _factor_by_size(document: Document, version: Expr, factor: Expr) -> Fix | None:
    """Return the fix that chooses the factor by the version's size."""
    number = document.source.text[version.start : version.end]
    language = document.source.language
    if (
        not re.fullmatch(r"[\w.:>-]+(\(\))?", number)
        or factor.op != "number"
        or language not in (Language.C, Language.PYTHON)
    ):
        return None
    choice = (
        f"({number} >= 90000 ? 10000 : 1000)" if language is Language.C else f"(10000 if {number} >= 90000 else 1000)"
    )
    return Fix(factor.token.start, factor.token.end, choice)


def _is_harmless(values: Values, expr: Expr) -> bool:
    """Return whether the wrong major version never shows, as in ``version / 1000 >= 8`` or after a correction."""
    for side, operator, other in both_ways(expr.parent) if expr.parent else ():
        bound = values.integer(other) if side is expr else None
        if bound is not None and (
            bound >= 90 or (operator not in ("==", "!=") and bound < (10 if operator in (">=", "<") else 9))
        ):
            return True
    stored = expr.parent.args[0] if expr.parent and expr.parent.op == "=" and expr.parent.args[0].op == "name" else None
    on_target = evaluator(values, values.tree.version)
    for write in values.writes(stored) if stored else ():
        if write.target is None or write.value is None:
            continue
        if write.target.start > expr.end and on_target.runs(write.target.start, given=expr.start):
            return bool(on_target.value(write.value) == values.tree.version.major)
    return False


def _decoding(values: Values, expr: Expr) -> Finding | None:
    document = values.document
    version = values.tree.version
    op = "/" if expr.op == "call" and expr.last_name in ("divmod", "div", "ldiv") else expr.op
    if op not in ("/", "%") or len(expr.args) != 2:
        return None
    subject = expr.args[0]
    factor = values.integer(expr.args[1])
    fix = None
    if (op, factor, subject.op) == ("%", 10, "/") and values.integer(subject.args[1]) == 100:
        if part_of(values, subject.args[0]) is not Part.VERSION:
            return None
    elif factor != 1000 or part_of(values, subject) is not Part.VERSION:
        return None
    elif expr.parent and expr.parent.op == "%" and values.integer(expr.parent.args[1]) == 100:
        return None  # This gives the patch level on every version.
    elif op == "/" and _is_harmless(values, expr):
        return None
    elif op == "/" and subject.text == "CUDNN_VERSION" and document.source.language is Language.C:
        written = document.source.text[expr.start : expr.end]
        fix = Fix(expr.start, expr.end, "(CUDNN_MAJOR)" if written.endswith(")") else "CUDNN_MAJOR")
    elif expr.op != "call":
        fix = _factor_by_size(document, subject, expr.args[1])
    wrong = f"major version {version.number // 1000}" if op == "/" else f"minor version {version.number % 1000 // 100}"
    message = f"on cuDNN {version}, whose number is {version.number}, this gives the {wrong}"
    if op == "%" and version.minor < 10:
        message = "from cuDNN 9.10 on, this drops the first digit of the minor version"
    return _finding(document, expr, message, _DECODING_ADVICE, fix)


def _scaled(values: Values, expr: Expr, factor: int) -> Expr | None:
    """Return what an expression multiplies by a factor, if it does."""
    factors = [values.integer(arg) for arg in expr.args] if expr.op == "*" else []
    return expr.args[1 - factors.index(factor)] if factor in factors else None


@per_tree
def _is_asked_about_9(tree: Tree, language: Language, helper: str) -> bool:
    """Return true also if a helper has no callers here, or one whose arguments are not plain numbers."""
    texts = " ".join(source.text for source in candidates_with(tree, language, helper))
    found = re.findall(rf"\b{re.escape(helper)}\s*\(([^()]*)\)", texts)
    calls = [arguments for arguments in found if re.search(r"\b\d|[A-Z]", arguments)]
    return not calls or any(not re.fullmatch(r"\s*([0-8]\b.*|9[\s,0]*)", arguments, re.DOTALL) for arguments in calls)


def _is_compared_in_old_scheme(values: Values, expr: Expr) -> bool:
    bounds = [values.integer(other) for side, _, other in both_ways(expr.parent or expr) if side is expr]
    return any(bound and bound < 10000 for bound in bounds)


def _is_private_number(values: Values, total: Expr) -> bool:
    """Return whether a packed number is compared only with bounds in the old scheme, which puts 9 above 8."""
    holder = total.parent
    if _is_compared_in_old_scheme(values, total):
        return True
    function = values.document.function_at(total.start)
    if holder is None or holder.op not in ("=", "return") or (holder.op == "return" and not function):
        return False
    name = function.name if holder.op == "return" and function else holder.args[0].last_name
    files = [values]
    if holder.op == "return" or not values.variable(holder.args[0]).is_local:
        sources = candidates_with(values.tree, values.document.source.language, name)[:_MOST_FILES]
        files = [values_of(document_of(values.tree, source)) for source in sources]
    verdicts = [
        _is_compared_in_old_scheme(file, expr)
        for file in files
        for expr in file.document.expressions_with([name])
        if expr.op in ("name", "call")
        and expr.last_name == name
        and expr.parent
        and (both_ways(expr.parent) or expr.parent.op in ARITHMETIC)
    ]
    return bool(verdicts) and all(verdicts)


def _version_beside(values: Values, total: Expr) -> Expr | None:
    """Return the version that a sum is compared with or subtracted from."""
    outer = total.parent
    for side, _, other in both_ways(outer) if outer else ():
        if side is total and part_of(values, other) is Part.VERSION:
            return other
    while outer and outer.op == "-" and outer.args[0] is not total:
        if part_of(values, outer.args[0]) is Part.VERSION:
            return outer.args[0]
        outer = outer.args[0]
    return None


def _encoding(values: Values, expr: Expr) -> Finding | None:
    document = values.document
    version = values.tree.version
    if not (major := _scaled(values, expr, 1000)):
        return None
    total = expr
    while total.parent and total.parent.op in ("+", "cast"):
        total = total.parent
    beside = _version_beside(values, total)
    is_stored = total.parent and total.parent.op == "=" and part_named(total.parent.args[0].text) is Part.VERSION
    has_minor = any(_scaled(values, part, 100) for part in total.walk())
    if not beside and not (has_minor and (is_stored or part_of(values, major) is Part.MAJOR)):
        return None
    constant = values.integer(major)
    helper = document.function_at(expr.start)
    if (constant is not None and (constant < 9 or total is expr)) or (not beside and _is_private_number(values, total)):
        return None
    is_parameter = helper and any(parameter.text == major.text for parameter in helper.parameters)
    if helper and is_parameter and not _is_asked_about_9(values.tree, document.source.language, helper.name):
        return None
    fix = None
    names = {part.text for part in total.walk() if part.op == "name"}
    if document.source.language is Language.C and names == {"CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL"}:
        may_define_the_macro = not beside and document.statement_at(total.start) and is_stored
        if not may_define_the_macro:
            has_brackets = document.code[total.end - 1] == ")"
            fix = Fix(total.start, total.end, "(CUDNN_VERSION)" if has_brackets else "CUDNN_VERSION")
    elif beside and total.parent and total.parent.op == "-":
        fix = _factor_by_size(document, beside, next(arg for arg in expr.args if arg is not major))
    made = version.major * 1000 + version.minor * 100 + version.patch
    message = f"for cuDNN {version} this makes {made}, but its number is {version.number}"
    return _finding(document, expr, message, _ENCODING_ADVICE, fix)


def _through_helper(values: Values, expr: Expr) -> Finding | None:
    """Find ``CUDNN_VERSION >= MAKE(9, 2)``, where the helper itself knows nothing of cuDNN."""
    for subject, _, call in both_ways(expr):
        if call.op == "call" and len(call.args) >= 2 and all(argument.op == "number" for argument in call.args):
            made = evaluator(values, values.tree.version).value(call)
            if isinstance(made, int) and 9000 < made < 20000 and part_of(values, subject) is Part.VERSION:
                message = f"{call.last_name} multiplies the major by 1000, so every release of 9 is above this"
                return _finding(values.document, call, message, _ENCODING_ADVICE)
    return None


def check(document: Document) -> Iterator[Finding]:
    values = values_of(document)
    found = []
    for expr in values.version_expressions():
        finding = _decoding(values, expr) or _encoding(values, expr) or _through_helper(values, expr)
        if finding and is_live(document, expr.token.start):
            found.append(finding)
    yield from whole_or_absent(found, group=lambda finding: document.function_at(finding.start))
