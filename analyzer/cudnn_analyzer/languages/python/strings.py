"""Find the strings of a Python module, and what it does with each."""

import ast
import re
from collections.abc import Iterator

from cudnn_analyzer.languages.document import Purpose, Structure, Word
from cudnn_analyzer.languages.embedded import add_string
from cudnn_analyzer.languages.excerpt import Excerpt
from cudnn_analyzer.languages.python.expressions import last_name
from cudnn_analyzer.languages.python.module import Module
from cudnn_analyzer.languages.strings import purpose_of

_BUNDLE_NAME = re.compile(r"(?i)binaries|bundle|copy|package_data|data_files")
_PROSE_KEYWORDS = ("help", "description", "reason", "doc", "msg", "message", "long_description")
_MOST_VALUES = 64


class StringReader:
    def __init__(self, structure: Structure, module: Module) -> None:
        self._structure = structure
        self._module = module

    def _literal(self, value: object, node: ast.expr) -> Excerpt:
        text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
        script = self._module.script
        start, end = self._module.converter.indices(node)
        opening = re.compile(r"""\w*["']+|""").match(script.text, start)
        found = Excerpt.decoded(text, script.text, opening.end() if opening else start, end)
        return Excerpt(found.text, [script.at(offset) for offset in found.offsets])

    def _known_values(self, node: ast.expr) -> list[Excerpt]:
        """Return the constants that a name is bound to, by one assignment or by a loop over a list."""
        values = self._module.scopes.values(node) if isinstance(node, ast.Name) else []
        constants = values if len(values) == 1 else []
        for outer in self._module.ancestors(node):
            for loop in getattr(outer, "generators", [outer] if isinstance(outer, ast.For) else []):
                if last_name(loop.target) == last_name(node) and isinstance(node, ast.Name):
                    lists = self._module.scopes.values(loop.iter) if isinstance(loop.iter, ast.Name) else [loop.iter]
                    constants = getattr(lists[0], "elts", []) if len(lists) == 1 else []
        return [self._literal(one.value, one) for one in constants if isinstance(one, ast.Constant)]

    def _values(self, node: ast.expr) -> list[Excerpt]:
        if isinstance(node, ast.Constant):
            return [self._literal(node.value, node)]
        start = self._module.converter.span(node)[0]
        values = [Excerpt("", [])]
        for part in node.values if isinstance(node, ast.JoinedStr) else [node]:
            if isinstance(part, ast.Constant):
                options = [self._literal(part.value, node)]
            else:
                inner = part.value if isinstance(part, ast.FormattedValue) else part
                options = self._known_values(inner) or [Excerpt.inserted(f"{{{last_name(inner)}}}", start)]
            values = [Excerpt.join([value, option]) for value in values for option in options][:_MOST_VALUES]
        return values

    def _callers(self, node: ast.AST) -> Iterator[str]:
        """Yield the names of the calls around a node. Other places with a known purpose get a name to match."""
        inner = node
        for outer in self._module.ancestors(node):
            if isinstance(outer, ast.Call) and inner is not outer.func:
                yield last_name(outer.func)
            elif isinstance(outer, ast.keyword) and outer.arg in _PROSE_KEYWORDS:
                yield "message"
            elif isinstance(outer, ast.Raise) or (isinstance(outer, ast.Assert) and inner is outer.msg):
                yield "raise"
            elif isinstance(outer, ast.Compare) and inner is node:
                yield "exists"
            elif isinstance(outer, ast.keyword | ast.Assign):
                name = (outer.arg or "") if isinstance(outer, ast.keyword) else last_name(outer.targets[0])
                if _BUNDLE_NAME.search(name):
                    yield "copy"
            if isinstance(outer, ast.stmt):
                return
            inner = outer

    def _words(self, node: ast.expr) -> list[Word]:
        statement = next(outer for outer in self._module.ancestors(node) if isinstance(outer, ast.stmt))
        parent = self._module.parents[node]
        is_compound = hasattr(statement, "body")
        around = self._module.converter.span(parent if is_compound and isinstance(parent, ast.expr) else statement)
        callers = list(self._callers(node))
        span = self._module.converter.span(node)
        return [Word(value, *span, purpose_of(value.text, callers), around) for value in self._values(node)]

    def _command(self, items: list[ast.expr]) -> None:
        """Add a list such as ``[sys.executable, "-m", "pip", "install", "x"]`` as a command."""
        if any(isinstance(item, ast.Constant) and item.value in ("install", "add", "uninstall") for item in items[:6]):
            words = [word for item in items for word in self._words(item)[:1]]
            if words and words[0].purpose is not Purpose.MESSAGE:
                self._structure.commands.append(words)

    def read(self) -> None:
        for node in self._module.nodes:
            parent = self._module.parents.get(node)
            if isinstance(node, ast.List | ast.Tuple):
                self._command(node.elts)
            is_string = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
            if (is_string or isinstance(node, ast.JoinedStr)) and not isinstance(parent, ast.Expr | ast.JoinedStr):
                assert isinstance(node, ast.expr)
                for word in self._words(node):
                    add_string(self._structure, word)
