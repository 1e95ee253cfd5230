"""The conditions that a fix must meet to be safe. Each is met only where a parser has resolved the code."""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace

from cudnn_analyzer.analysis.values import Values
from cudnn_analyzer.finding import Finding
from cudnn_analyzer.languages.c import headers, macros
from cudnn_analyzer.languages.c.declarations import is_declared
from cudnn_analyzer.languages.c.unit import Unit, unit_of
from cudnn_analyzer.languages.document import Document
from cudnn_analyzer.languages.expressions import ARITHMETIC, COMPARISONS, LOGIC, Expr
from cudnn_analyzer.project.file_kinds import Language
from cudnn_analyzer.project.tree import Tree, candidates_with, per_tree

_WIDE_TYPE = re.compile(r"(std\W+)?(size_t|u?int(32|64)_t|auto|(unsigned ?|long ?|int)+|cudnnStatus_t)")
_ONLY_READS = re.compile(r"\w*printf|to_string|cudnnGetErrorString")
_MOST_STEPS = 4


def _includes_cudnn(tree: Tree, unit: Unit, offset: int, assumed: set[str], seen: set[Unit]) -> bool:
    for include in unit.includes:
        conditions = {branch.condition for branch in unit.branches_at(include.start)}
        if include.start >= offset or not conditions <= assumed:
            continue
        header = headers.resolve(tree, unit.source, include.included)
        if header is None:
            is_own_name = include.included == unit.source.name
            if headers.declares_the_api(tree, include.included) and not is_own_name:
                return True
        elif (inner := unit_of(tree, header)) not in seen:
            seen.add(inner)
            if _includes_cudnn(tree, inner, len(inner.code), assumed, seen):
                return True
    return False


@per_tree
def is_declared_by_tree(tree: Tree, name: str) -> bool:
    """Return whether any C file of the tree, or any build script, gives one of cuDNN's names a meaning of its own."""
    if name in macros.cudnn_file_macros(tree) or name in tree.build.given.macros:
        return True
    for source in candidates_with(tree, Language.C, name):
        tokens = unit_of(tree, source).tokens
        if not headers.is_nvidias(tree, source) and any(is_declared(tokens, index) for index in tokens.named({name})):
            return True
    scripts = (source for source in tree.candidates if source.language is not Language.C)
    return any(re.search(rf"(?:-D|/D\s*|definitions\s*\([^)]*){name}\b", source.text) for source in scripts)


def can_write(document: Document, offset: int, name: str) -> bool:
    """Return whether one of cuDNN's names is declared by cuDNN's header at some place, in every build of that place."""
    unit = unit_of(document.tree, document.source)
    assumed = {branch.condition for branch in unit.branches_at(offset)}
    is_included = _includes_cudnn(document.tree, unit, offset, assumed, {unit})
    return is_included and not is_declared_by_tree(document.tree, name)


def is_plain_code(document: Document, offset: int) -> bool:
    """Return false in a macro's body, and in the arguments of a macro that may quote them or paste them."""
    if document.source.language is not Language.C:
        return True
    unit = unit_of(document.tree, document.source)
    if directive := unit.directive_at(offset):
        return directive.kind != "define"
    tokens = unit.tokens
    callees = (tokens[opener - 1].text for opener in tokens.parents(tokens.at(offset)) if tokens[opener].text == "(")
    known = macros.cudnn_file_macros(document.tree)
    return not any(callee in known or callee.isupper() or callee == "assert" for callee in callees)


def _is_only_read(values: Values, name: Expr) -> bool:
    """Return whether nothing but a plain assignment can change a C variable, as a reference or a pointer could."""
    if values.document.source.language is not Language.C or values.variable(name).is_constant:
        return True
    function = list(values.document.functions_around(name.start))[-1:]
    unit = unit_of(values.tree, values.document.source)
    first, last = (unit.tokens.at(offset) for offset in (function[0].start, function[0].end)) if function else (0, 0)
    for index in (index for index in range(first, last) if unit.tokens[index].text == name.text):
        offset = unit.tokens[index].start
        statement = values.document.statement_at(offset)
        mentions = [expr for expr in statement.expressions() if expr.token.start == offset] if statement else []
        for parent in (expr.parent for expr in mentions if expr.op == "name"):
            is_target = parent is not None and parent.op == "=" and parent.args[0].token.start == offset
            is_printed = parent is not None and parent.op == "call" and _ONLY_READS.fullmatch(parent.last_name)
            is_operand = parent is not None and parent.op in (*COMPARISONS, *ARITHMETIC, *LOGIC, "<<", "return")
            is_tested = parent is None and values.document.choice_testing(offset)
            if not (is_target or is_printed or is_operand or is_tested):
                return False
    return bool(function)


def always_holds(values: Values, expr: Expr, is_source: Callable[[Expr], bool], steps: int = _MOST_STEPS) -> bool:
    """Return whether an expression is a source, or a variable that gets its every value from one."""
    while expr.op == "cast" and _WIDE_TYPE.fullmatch(expr.text.replace(" :: ", "::")):
        expr = expr.args[0]
    if expr.op in ("name", "call") and is_source(expr):
        return True
    if expr.op != "name" or not steps or values.parameter_of(expr):
        return False
    variable = values.variable(expr)
    is_c = values.document.source.language is Language.C
    # Any other file can change a global of C, and any object can have an attribute of some name.
    is_private = variable.is_local or (variable.is_constant if is_c else "." not in expr.text)
    if not variable.is_resolved or not is_private or (is_c and not _WIDE_TYPE.fullmatch(variable.type)):
        return False
    writes = values.writes(expr)
    if not is_c and len(writes) != variable.binding_count:
        return False
    return (
        bool(writes)
        and all(write.value and always_holds(values, write.value, is_source, steps - 1) for write in writes)
        and _is_only_read(values, expr)
    )


def is_certainly_the_version(values: Values, expr: Expr) -> bool:
    def is_source(source: Expr) -> bool:
        if values.document.source.language is not Language.C:
            return source.op == "call" and values.variable(source).is_cudnns
        if source.text == "CUDNN_VERSION":
            return not is_declared_by_tree(values.tree, source.text)
        is_call = source.op == "call" and source.text == "cudnnGetVersion"
        return is_call and values.variable(source).is_cudnns and not is_declared_by_tree(values.tree, source.text)

    return always_holds(values, expr, is_source)


def is_certainly_a_status(values: Values, expr: Expr) -> bool:
    def is_source(source: Expr) -> bool:
        variable = values.variable(source)
        return variable.is_resolved and variable.type == "cudnnStatus_t"

    return values.document.source.language is Language.C and always_holds(values, expr, is_source)


def whole_or_absent(findings: Iterable[Finding], group: Callable[[Finding], Hashable]) -> list[Finding]:
    """Drop the fixes of each group of related findings in which one has no fix, since half a change does harm."""
    found = list(findings)
    incomplete = {group(finding) for finding in found if finding.fix is None}
    return [replace(finding, fix=None) if group(finding) in incomplete else finding for finding in found]
