"""A status is written as cuDNN 8's number for it.

cuDNN 9 renumbered every failure: `BAD_PARAM` went from 3 to 2000, and `NOT_SUPPORTED` from 9 to 3000. A comparison with
the old number never matches, and a table indexed by status is read far past its end. Success is still 0.

Before:

```cpp
#include <cudnn.h>
bool is_unsupported(cudnnStatus_t status) { return status == 9; }
```

After:

```cpp
#include <cudnn.h>
bool is_unsupported(cudnnStatus_t status) { return status == CUDNN_STATUS_NOT_SUPPORTED; }
```

Use the `CUDNN_STATUS_*` names, or `cudnnGetErrorString`. Code that has cuDNN 9's number too is not reported. In C the
fix writes the name, where cuDNN's header declares it. It is safe where libclang shows that the other side is always a
status.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnn_analyzer.analysis.carriers import status_types
from cudnn_analyzer.analysis.comparisons import against_numbers
from cudnn_analyzer.analysis.reachability import is_live
from cudnn_analyzer.analysis.status_tables import numbered_statuses, statuses_by_old_number
from cudnn_analyzer.analysis.statuses import may_be_status, origin_of
from cudnn_analyzer.analysis.values import Values, values_of
from cudnn_analyzer.finding import Consequence, Finding, Fix
from cudnn_analyzer.fixes.safety import can_write, is_certainly_a_status, is_plain_code
from cudnn_analyzer.languages.document import Document
from cudnn_analyzer.languages.expressions import Expr
from cudnn_analyzer.project.file_kinds import Language


class _Literal(NamedTuple):
    written: Expr
    number: int
    use: Expr
    """This is the expression that makes the number a status."""
    subject: Expr | None
    """This is the status that it is compared with or assigned to. It is None for a cast."""


def _alternatives(document: Document, expr: Expr) -> str:
    """Return the code of all the labels of a comparison's switch, or of all the tests of its ``if``."""
    tested = document.choice_testing(expr.args[1].start)
    spans = [(arm.test.start, arm.test.end) for arm in tested[0].arms if arm.test] if tested else []
    condition = expr.condition()
    return " ".join(document.code[start:end] for start, end in spans or [(condition.start, condition.end)])


def _literals(values: Values) -> Iterator[_Literal]:
    document = values.document
    statuses = statuses_by_old_number(values.tree)
    for found in against_numbers(values, values.status_expressions(), lambda subject: may_be_status(values, subject)):
        if found.operator in ("==", "!=") and found.number in statuses and origin_of(values, found.subject):
            name, now = statuses[found.number]
            if not re.search(rf"\b({now}|{name})\b", _alternatives(document, found.expr)) or not found.is_inline:
                yield _Literal(found.written, found.number, found.expr, found.subject)
    types = status_types(values.tree)
    for expr in document.expressions_with(types | values.status_names):
        number = values.integer(expr.args[-1]) if expr.op in ("cast", "=") and expr.args[-1].op == "number" else None
        if number not in statuses or number is None:
            continue
        if expr.op == "cast" and re.split(r"[\s.]", expr.text)[-1] in types:
            yield _Literal(expr.args[0], number, expr, None)
        elif expr.op == "=" and expr.args[0].op == "name" and values.variable(expr.args[0]).type in types:
            yield _Literal(expr.args[1], number, expr, expr.args[0])


def _fix(values: Values, literal: _Literal, name: str) -> Fix | None:
    document = values.document
    token = literal.written.token
    is_inline = literal.use.has_operand(literal.written)
    if document.source.language is not Language.C or not is_inline or not can_write(document, token.start, name):
        return None
    is_status = literal.subject is None or is_certainly_a_status(values, literal.subject)
    return Fix(token.start, token.end, name, is_status and is_plain_code(document, token.start))


def _finding(document: Document, start: int, end: int, number: int, fix: Fix | None = None) -> Finding:
    name, now = statuses_by_old_number(document.tree)[number]
    message = f"{number} is {name} on cuDNN 8, but on 9 that is {now}"
    instead = f"use the header's {name}, or choose the number by version"
    return Finding(document.source, start, end, name, message, instead, Consequence.SILENT, fix=fix)


def _tables(values: Values) -> Iterator[Finding]:
    document = values.document
    for expr in values.status_expressions():
        if expr.op == "index" and len(expr.args) == 2 and may_be_status(values, expr.args[1]):
            table = re.escape(expr.args[0].last_name)
            is_of_strings = re.search(
                rf"\b{table}\s*(\[\w*\]\s*=\s*\{{|=\s*[\[({{])\s*[\"'][^\"'\n]*[\"']\s*,", document.code
            )
            if is_of_strings and origin_of(values, expr.args[1]):
                message = "cuDNN 9's statuses run into the thousands, so this reads past the table's end"
                instead = "use cudnnGetErrorString"
                yield Finding(
                    document.source, expr.start, expr.end, "cudnnStatus_t", message, instead, Consequence.SILENT
                )


def _all(document: Document) -> Iterator[Finding]:
    statuses = statuses_by_old_number(document.tree)
    for start, end, number in numbered_statuses(document):
        # A file that also has the new number keeps a table for each version.
        if not re.search(rf"\b{statuses[number].number_now}\b", document.code):
            yield _finding(document, start, end, number)
    values = values_of(document)
    if values.status_names or not status_types(document.tree).isdisjoint(document.source.cudnn_identifiers):
        yield from _tables(values)
        for literal in _literals(values):
            token = literal.written.token
            if is_live(document, literal.use.token.start):
                fix = _fix(values, literal, statuses[literal.number].name)
                yield _finding(document, token.start, token.end, literal.number, fix)


def check(document: Document) -> Iterator[Finding]:
    source = document.source
    # Through the shim's Python bindings, statuses keep cuDNN 8's numbers.
    uses_bindings = re.search(r"import cudnn_shim\b(?!\.)", source.text)
    if source.mentions_cudnn and not uses_bindings and (document.is_program or source.language is Language.PLAIN):
        yield from (finding for finding in _all(document) if is_live(document, finding.start))
