"""A status is written as cuDNN 8's number for it.

cuDNN 9 renumbered every failure: `BAD_PARAM` went from 3 to 2000, and `NOT_SUPPORTED` from 9 to 3000. A comparison with
the old number never matches, and a table indexed by status is read far past its end. Success is still 0.

Use the `CUDNN_STATUS_*` names, or `cudnnGetErrorString`. In C the fix writes the name, and is safe where the file
includes a cuDNN header.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.c.headers import is_nvidias
from cudnn_analyzer.finding import Finding, Fix
from cudnn_analyzer.languages import PROGRAMS, Language
from cudnn_analyzer.meaning.comparisons import comparisons
from cudnn_analyzer.meaning.evaluation import integer
from cudnn_analyzer.meaning.flow import is_live
from cudnn_analyzer.meaning.quantities import STATUSES, Quantities, quantities_of
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.expressions import Expr
from cudnn_analyzer.syntax.front_ends import outline_of
from cudnn_analyzer.tree import Tree, per_tree

_SMALL = r"(?:[1-9]|1[0-4])(?![\w.])"
_COMPARED = re.compile(
    rf"(?:[=!]=|\bcase|\bin [(\[{{]|_t[)>(]+) *{_SMALL}|\b{_SMALL} *[=!]="
    rf"|[sS]tatus_t \w+ = {_SMALL}|\[\w*(?:st|rc|ret|err|code)\w*\]"
)
# A name and a number side by side: a constant, an enumerator, a table's row or a case.
_PAIRED = re.compile(
    rf"""\b(?P<before>[A-Za-z_]\w+)["']?[ \t]*(?:[:=,][ \t]*|[ \t])\(?(?P<last>{_SMALL})
         (?=[ \t)]*(?:[,;}}\n\#]|/[/*]|$))
       | (?<![\w.])(?P<first>{_SMALL})[ \t]*[:,]\s*(?:return[ \t]+)?["']?(?P<after>[A-Za-z_]\w+)""",
    re.VERBOSE,
)


@per_tree
def _statuses(tree: Tree) -> dict[int, tuple[str, int]]:
    """For each number on cuDNN 8, the status's name and its number now."""
    old, new = (tree.catalog.enumerators("cudnnStatus_t", r) for r in (tree.catalog.latest(8), tree.target))
    return {number: (name, new[name]) for name, number in old.items() if number}


def _names_status(word: str, name: str, context: str) -> bool:
    """``CUDNN_STATUS_BAD_PARAM``, ``cudnnBadParam``, or a bare ``BAD_PARAM`` in a block that is named for cuDNN."""
    plain, ending = word.replace("_", "").lower(), name.removeprefix("CUDNN_STATUS_").replace("_", "").lower()
    prefix = plain.removesuffix("error").removesuffix(ending.removesuffix("error"))
    if prefix == plain.removesuffix("error"):
        return False
    heading = re.findall(r"(?i)\b(?:class|enum)\b.*|^\w.*= *[{(\[]", context, re.MULTILINE)[-1:]
    return "cudnn" in prefix or (
        prefix in ("", "k", "status", "kstatus")
        and bool(
            re.search("(?i)cudnn|^(class|enum)( class)? Status", "".join(heading) or "cudnn" * ("status" in prefix))
        )
    )


def _pairs(tree: Tree, source: Source) -> Iterator[re.Match[str]]:
    """Only around the last word of each status's name, since the pattern is slow on a large file."""
    text = source.text
    for word in {name.removesuffix("_ERROR").rpartition("_")[2] for name, _ in _statuses(tree).values()}:
        for spelling in (word, word.title()):
            for hit in re.finditer(rf"{spelling}(?:_ERROR|Error)?\b", text):
                start = text.rfind("\n", 0, max(text.rfind("\n", 0, hit.start()), 0)) + 1
                yield from _PAIRED.finditer(text, max(start, hit.start() - 200), hit.end() + 80)


def _paired(tree: Tree, source: Source) -> Iterator[tuple[int, int, int]]:
    for hint in _pairs(tree, source):
        group = "last" if hint["last"] else "first"
        number = int(hint[group])
        name, now = _statuses(tree)[number]
        if _names_status(
            hint["before"] or hint["after"], name, source.text[max(hint.start() - 2000, 0) : hint.start()]
        ):
            code = outline_of(tree, source).code
            # A file that also has the new number keeps a table for each version.
            if code[hint.start(group)] != " " and not re.search(rf"\b{now}\b", code):
                yield *hint.span(group), number


def _literals(quantities: Quantities) -> Iterator[tuple[Expr, int]]:
    for found in comparisons(quantities, *STATUSES):
        if found.operator in ("==", "!=") and not any(
            c.number > 1000 for c in comparisons(quantities, *STATUSES, within=found.expr.condition())
        ):
            yield found.written, found.number
    for expr in quantities.expressions():
        is_typed = (
            expr.text.endswith("cudnnStatus_t")
            if expr.op == "cast"
            else expr.op == "=" and quantities.of(expr.args[0]) in STATUSES
        )
        if is_typed and expr.args[-1].op == "number":
            yield expr.args[-1], integer(quantities, expr.args[-1]) or 0


def _tables(source: Source, quantities: Quantities) -> Iterator[Finding]:
    for expr in quantities.expressions():
        if expr.op == "index" and len(expr.args) == 2 and quantities.of(expr.args[1]) in STATUSES:
            table = re.escape(expr.args[0].last_name)
            if re.search(rf"\b{table}\s*(\[\w*\]\s*=\s*\{{|=\s*[\[(])\s*[\"']", quantities.outline.code):
                message = "cuDNN 9's statuses run into the thousands, so this reads past the table's end"
                yield Finding(source, expr.start, expr.end, "cudnnStatus_t", message, "use cudnnGetErrorString")


def _finding(tree: Tree, source: Source, start: int, end: int, number: int, can_be_named: bool) -> Finding:
    name, now = _statuses(tree)[number]
    has_names = re.search(r"#\s*include\s*[<\"].*cudnn", source.text)
    fix = (Fix.safe if has_names else Fix.unsafe)(start, end, name) if can_be_named else None
    message = f"{number} is {name} on cuDNN 8, but on 9 that is {now}"
    return Finding(
        source, start, end, name, message, f"use the header's {name}, or choose the number by version", fix=fix
    )


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    # Through the shim's Python door, statuses keep cuDNN 8's numbers.
    if source.language not in PROGRAMS or is_nvidias(source) or re.search(r"import cudnn_shim\b(?!\.)", source.text):
        return
    found = {start: _finding(tree, source, start, end, n, False) for start, end, n in _paired(tree, source)}
    if re.search(r"cudnn[A-Z]|(?i:cudnn_?status)", source.cudnn_lines) and _COMPARED.search(source.text):
        quantities = quantities_of(tree, source)
        found |= {finding.start: finding for finding in _tables(source, quantities)}
        for written, number in _literals(quantities):
            if number in _statuses(tree) and (token := written.token).start not in found:
                is_c = source.language is Language.C and not re.search(
                    rf"\b{_statuses(tree)[number][0]}\s*=", source.text
                )
                found[token.start] = _finding(tree, source, token.start, token.end, number, is_c)
    yield from (finding for finding in found.values() if is_live(tree, source, finding.start))
