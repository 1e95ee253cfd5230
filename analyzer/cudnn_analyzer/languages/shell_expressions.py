"""Turn the tests and the arithmetic of a shell script into expressions."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from cudnn_analyzer.languages.excerpt import Excerpt
from cudnn_analyzer.languages.expressions import Expr, unknown
from cudnn_analyzer.languages.tokens import Token

_OPERATORS = {
    **{operator: operator for operator in "== != < <= > >= + - * / % && ||".split()},
    "=": "==",
    "-eq": "==",
    "-ne": "!=",
    "-lt": "<",
    "-le": "<=",
    "-gt": ">",
    "-ge": ">=",
    "-a": "&&",
    "-o": "||",
}
_FILE_TESTS = ("-e", "-f", "-r", "-s", "-L", "-h")
_VARIABLE = re.compile(r"""["']?\$\{?(\w+)(?::?[-=][^}]*)?\}?["']?""")
_NUMBER = re.compile(r"""["']?(\d+(?:\.\d+)*)(?:\.?\*)?["']?""")
_WRAPPERS = ("test_command", "parenthesized_expression", "arithmetic_expansion", "compound_statement", "subshell")


class ShellExpressions:
    def __init__(self, script: Excerpt) -> None:
        self._script = script

    def _text(self, node: Node) -> str:
        return self._script.text[node.start_byte : node.end_byte]

    def _token(self, node: Node, kind: str = "op") -> Token:
        return Token(kind, self._text(node), self._script.at(node.start_byte))

    def _binary(self, left: Node, operator: Node, right: Node) -> Expr | None:
        if op := _OPERATORS.get(self._text(operator)):
            return Expr(op, self._token(operator), [self.convert(left), self.convert(right)])
        return None

    def _unary(self, operator: Node, operands: Sequence[Node]) -> Expr | None:
        if self._text(operator) == "!" and (inner := self._sequence(operands)):
            return Expr("!", self._token(operator), [inner])
        if self._text(operator) in _FILE_TESTS and len(operands) == 1:
            return Expr("probe", self._token(operands[0], "probe"), text=self._text(operands[0]))
        return None

    def _sequence(self, nodes: Sequence[Node]) -> Expr | None:
        """Convert the parts of an expression, or the arguments of ``test`` or ``expr``."""
        if len(nodes) == 1:
            return self.convert(nodes[0])
        if len(nodes) == 3 and (binary := self._binary(*nodes)):
            return binary
        return self._unary(nodes[0], nodes[1:]) if nodes else None

    def _leaf(self, node: Node) -> Expr | None:
        text = self._text(node)
        if node.type == "variable_name":
            return Expr("name", self._token(node, "name"), text=text)
        for kind, pattern in (("name", _VARIABLE), ("number", _NUMBER)):
            if match := pattern.fullmatch(text):
                return Expr(
                    kind, Token(kind, match[1], self._script.at(node.start_byte + match.start(1))), text=match[1]
                )
        return None

    def convert(self, node: Node) -> Expr:
        inner = node.named_children
        expr = self._leaf(node)
        if expr is None and node.type in ("binary_expression", "unary_expression", "list", "negated_command"):
            expr = self._sequence(node.children)
        elif expr is None and node.type == "command" and inner and self._text(inner[0]) in ("test", "expr"):
            expr = self._sequence(inner[1:])
        elif expr is None and node.type in (*_WRAPPERS, "string", "command_substitution") and len(inner) == 1:
            expr = self.convert(inner[0])
        if expr:
            return expr
        nested = [self.convert(child) for child in inner if "$((" in self._text(child)]
        return unknown(*self._script.span(node.start_byte, node.end_byte), self._text(node), nested)
