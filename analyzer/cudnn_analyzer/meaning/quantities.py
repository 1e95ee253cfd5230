"""Follow cuDNN's version and statuses through a file's variables, functions and macros."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from cudnn_analyzer.languages import SCRIPTS, Language
from cudnn_analyzer.meaning.aliases import version_aliases
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.expressions import Expr
from cudnn_analyzer.syntax.front_ends import outline_of
from cudnn_analyzer.syntax.outline import Statement
from cudnn_analyzer.tree import Tree, per_tree


class Quantity(Enum):
    VERSION = auto()
    """The whole number, or in a build script perhaps the dotted version."""
    MAJOR = auto()
    MINOR = auto()
    PATCH = auto()
    STATUS = auto()
    """From a call that is known not to be the backend's."""
    BACKEND_STATUS = auto()
    SOME_STATUS = auto()


VERSION_PARTS = (Quantity.VERSION, Quantity.MAJOR, Quantity.MINOR, Quantity.PATCH)
STATUSES = (Quantity.STATUS, Quantity.BACKEND_STATUS, Quantity.SOME_STATUS)
_PARTS = {"major": Quantity.MAJOR, "minor": Quantity.MINOR, "patch": Quantity.PATCH}
# A limit, or the version of something else.
_NOT_THE_VERSION = re.compile(
    r"(?<![a-z])(min|max)(imum)?(?![a-z])|oldest|newest|requir|expect|support|cudart|cuda_?(runtime|ver|maj|min)|frontend|"
    r"device|__version__|str(ing)?$|path|file|_sm_"
)
_SEED = re.compile(
    r"(?i)cudnn\w*(ver|major|minor|status)|ver\w*cudnn|^cudnn[A-Z]|^(get_?|backend_)?version$|^get_status$"
)


class _Binding(NamedTuple):
    start: int
    end: int
    quantity: Quantity | None
    value: Expr | None = None


def by_name(path: str) -> Quantity | None:
    """What a name says about itself, such as ``CUDNN_VERSION_MAJOR`` or ``torch.backends.cudnn.version``."""
    words = re.sub("(?<=[a-z])(?=[A-Z][a-z])", "_", path).lower()
    last = words.rpartition(".")[2]
    if "cudnn" not in words or _NOT_THE_VERSION.search(last):
        return None
    if part := re.search(r"(major|minor|patch)(_?level)?(_?b?ver(sion)?)?_?$", last):
        return _PARTS[part[1]]
    return Quantity.VERSION if re.search(r"(version|(?<![a-z])ver|cudnnver)(_?(num|number|int))?_?$", last) else None


class Quantities:
    def __init__(self, tree: Tree, source: Source) -> None:
        self._symbols, self._is_script = tree.catalog.symbols, source.language in SCRIPTS
        self.outline = outline_of(tree, source)
        self._bindings: dict[str, list[_Binding]] = {}
        self._results: dict[str, Quantity] = {}
        self._functions = {function.name: function for function in self.outline.functions}
        self._with_name: dict[str, list[Statement]] = {}
        for statement in self.outline.statements:
            for name in {token.text for token in statement.tokens if token.kind == "name"}:
                self._with_name.setdefault(name, []).append(statement)
        self._aliases = version_aliases(tree) if source.language is Language.C else {}
        self._followed = {name for name in self._with_name if name in self._aliases or _SEED.search(name)}
        for _ in range(4):  # each round follows the values one call further
            known = len(self._followed)
            self._bindings = {name: [b for b in found if b.value is None] for name, found in self._bindings.items()}
            for statement in self.statements():
                self._learn(statement)
            if len(self._followed) == known:
                break

    def statements(self) -> list[Statement]:
        """Those that may involve a version or a status."""
        found = {statement for name in self._followed for statement in self._with_name.get(name, ())}
        return sorted(found, key=lambda statement: statement.start)

    def expressions(self) -> Iterator[Expr]:
        return (expr for statement in self.statements() for root in statement.roots for expr in root.walk())

    def _bind(self, name: str, offset: int, quantity: Quantity | None, value: Expr | None = None) -> None:
        function = self.outline.function_at(offset)
        is_local = function and "." not in name and not name.endswith("_")
        start, end = (
            (offset, function.end) if function and is_local else (offset * (not function), len(self.outline.code))
        )
        self._bindings.setdefault(name, []).append(_Binding(start, end, quantity, value))
        if quantity:
            self._followed.add(name.rpartition(".")[2])

    def _learn_from_call(self, call: Expr) -> None:
        pointed = [arg.args[0] for arg in call.args if arg.op == "unary&" or (arg.last_name == "byref" and arg.args)]
        part = (
            re.search(r"(MAJOR|MINOR|PATCH)_", call.args[0].text)
            if call.args and "cudnn" in call.text.lower()
            else None
        )
        for target in pointed:
            self._bind(target.text, call.end, _PARTS[part[1].lower()] if part else None, call)
        is_initialiser = len(call.args) == 1 and re.search(
            rf"(_t|\bint|\bauto|\blong|[:,])\s+{re.escape(call.text)}$",
            self.outline.code[max(call.start - 16, 0) : call.token.end],
        )
        if is_initialiser and self.of(call.args[0]) in VERSION_PARTS:  # as in size_t v(cudnnGetVersion())
            self._bind(call.text, call.end, self.of(call.args[0]), call.args[0])
        if function := self._functions.get(call.last_name):
            for parameter, argument in zip(function.parameters, call.args, strict=False):
                if argument.start != function.start + 1 and (quantity := self.of(argument)):
                    self._bindings.setdefault(parameter, []).append(_Binding(function.start, function.end, quantity))
                    self._followed.add(parameter)

    def _learn_from_header_read(self, statement: Statement) -> bool:
        """A build script picks a part of the version out of the header's text."""
        text = self.outline.code[statement.start : statement.end]
        part = re.search(r"(?:define|grep|awk|sed)\b[^\n]*?[^{$\w]CUDNN_(MAJOR|MINOR|PATCH)", text)
        target = re.match(r"\s*(?:export\s+)?(\w+)\s*[:?]?=", text) or re.search(r'"\s+(\w+)\s+"?\$\{\w+\}"?\s*$', text)
        if part and target:
            self._bind(target[1], statement.end, _PARTS[part[1].lower()])
        return bool(part and target)

    def _learn(self, statement: Statement) -> None:
        if self._is_script and self._learn_from_header_read(statement):
            return
        for before, token in zip(statement.tokens, statement.tokens[1:], strict=False):
            if before.text == "cudnnStatus_t" and token.kind == "name" and token.text not in self._functions:
                self._bind(token.text, token.start, Quantity.SOME_STATUS)
        for expr in (expr for root in statement.roots for expr in root.walk()):
            if expr.op == "=" and expr.args[0].op == "name":
                self._bind(expr.args[0].text, expr.end, self.of(expr.args[1]), expr.args[1])
            elif expr.op == "call":
                self._learn_from_call(expr)
        function = self.outline.function_at(statement.start) if statement.tokens[0].text == "return" else None
        if function and statement.roots and (quantity := self.of(statement.roots[0])):
            self._results[function.name] = quantity
            self._followed.add(function.name)

    def _of_name(self, expr: Expr) -> Quantity | None:
        if expr.text.endswith(".value"):  # of a ctypes integer
            return self._of_name(Expr("name", expr.token, text=expr.text.removesuffix(".value")))
        in_force = [b for b in self._bindings.get(expr.text, ()) if b.start <= expr.start < b.end]
        latest = max(reversed(in_force), key=lambda binding: binding.start, default=None)
        if latest and latest.quantity:
            return latest.quantity
        declared = (b.quantity for b in in_force if b.value is None and b.quantity is Quantity.SOME_STATUS)
        is_status = re.fullmatch(r"(?i)_?cudnn_?(status|stat|ret|err|error|result)_?", expr.last_name)
        return (
            next(declared, None)
            or by_name(self._aliases.get(expr.text, expr.text))
            or (Quantity.SOME_STATUS if is_status else None)
        )

    def _of_call(self, call: Expr) -> Quantity | None:
        name, symbol = call.last_name, self._symbols.get(call.last_name)
        if symbol and symbol.kind == "function" and symbol.type == "cudnnStatus_t":
            return Quantity.BACKEND_STATUS if name.startswith("cudnnBackend") else Quantity.STATUS
        if name in ("get_status", "getCudnnStatus") and "cudnn_frontend" in self.outline.code:
            return Quantity.BACKEND_STATUS
        return self._results.get(name) or (by_name(call.text) if not call.args else None)

    def of(self, expr: Expr) -> Quantity | None:
        if expr.op == "name":
            return self._of_name(expr)
        if expr.op == "call":
            return self._of_call(expr)
        if expr.op in ("cast", "="):
            return self.of(expr.args[-1])
        if expr.op == "/" and self.of(expr.args[0]) is Quantity.VERSION and expr.args[1].text == "10000":
            return Quantity.MAJOR
        return None

    def definition_of(self, name: Expr) -> Expr | None:
        """The literal that a name stands for, if the file gives it one and no other value."""
        values = [
            expr.args[1]
            for statement in self._with_name.get(name.last_name, ())
            for root in statement.roots
            for expr in root.walk()
            if expr.op == "=" and expr.args[0].last_name == name.last_name
        ]
        return values[0] if len(values) == 1 and values[0].op in ("number", "string") else None


@per_tree
def quantities_of(tree: Tree, source: Source) -> Quantities:
    return Quantities(tree, source)
