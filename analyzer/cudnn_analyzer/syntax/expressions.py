"""A forgiving parser for the expressions of C, Python, CMake and the shell. What it does not know, it steps over."""

import re
from collections.abc import Iterator, Sequence

from cudnn_analyzer.tokens import CLOSERS, OPENERS, Token

_SPELLINGS = {
    "||": "or OR -o",
    "&&": "and AND -a",
    "!": "not NOT",
    "==": "is EQUAL STREQUAL VERSION_EQUAL -eq",
    "!=": "-ne",
    "<": "LESS STRLESS VERSION_LESS -lt",
    "<=": "LESS_EQUAL VERSION_LESS_EQUAL -le",
    ">": "GREATER STRGREATER VERSION_GREATER -gt",
    ">=": "GREATER_EQUAL VERSION_GREATER_EQUAL -ge",
    "/": "// /=",
    "%": "%=",
    "=": ":= ?=",
}
_OPERATORS = {word: operator for operator, words in _SPELLINGS.items() for word in words.split()}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_LEVELS = [
    ("=",),
    ("?", "if"),
    ("||",),
    ("&&",),
    (),
    (*COMPARISONS, "in"),
    ("|", "&", "^", "<<"),
    ("+", "-"),
    ("*", "/", "%"),
]
_POWER = {operator: power for power, level in enumerate(_LEVELS, 1) for operator in level}
_WORDY_NOT, _PREFIX = 5, len(_LEVELS) + 1
_KEYWORDS = frozenset("if elif elseif else while return case switch for then do yield lambda in def cdef cpdef".split())
_TYPE = re.compile(r"(\w+ :: )*(const )?(\w+_t|(unsigned |long |short )*(unsigned|int|long|short|float|double))")
_CONVERSIONS = re.compile(r"(\w+_t|int|long|unsigned|float|str|expr)")


class Expr:
    """``op`` is an operator, or one of name, number, string, probe, call, index, cast and list."""

    __slots__ = ("args", "end", "op", "parent", "start", "text", "token")

    def __init__(self, op: str, token: Token, args: Sequence["Expr"] = (), text: str = "", end: int = 0) -> None:
        self.op, self.token, self.args = op, token, args
        self.text = text
        """The dotted path of a name or a callee, a cast's type, or a literal."""
        self.start: int = min([token.start, *(arg.start for arg in args[:1])])
        self.end: int = max([end, token.end, *(arg.end for arg in args[-1:])])
        self.parent: Expr | None = None
        for arg in args:
            arg.parent = self

    @property
    def last_name(self) -> str:
        return self.text.rpartition(".")[2]

    def walk(self) -> Iterator["Expr"]:
        pending = [self]
        while pending:
            yield (expr := pending.pop())
            pending += reversed(expr.args)

    def ancestors(self) -> Iterator["Expr"]:
        expr = self.parent
        while expr:
            yield expr
            expr = expr.parent

    def condition(self) -> "Expr":
        """The largest boolean expression that this is an operand of."""
        top = self
        while top.parent and top.parent.op in ("&&", "||", "!"):
            top = top.parent
        return top


def _copy(expr: Expr) -> Expr:
    return Expr(expr.op, expr.token, [_copy(arg) for arg in expr.args], expr.text, expr.end)


class _Parser:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self._tokens, self._at = tokens, 0

    def _peek(self, ahead: int = 0) -> Token:
        index = self._at + ahead
        return self._tokens[index] if index < len(self._tokens) else Token("end", "", 0)

    def _take(self) -> Token:
        self._at += 1
        return self._peek(-1)

    def sequence(self, is_nested: bool = False) -> list[Expr]:
        found = []
        while self._peek().text and not (is_nested and self._peek().text in CLOSERS):
            before = self._at
            if expr := self._expression(0):
                found.append(expr)
            self._at = max(self._at, before + 1)
        return found

    def _bracketed(self) -> tuple[list[Expr], int]:
        self._take()
        return self.sequence(is_nested=True), self._take().end

    def _group(self) -> Expr:
        opener, first = self._peek(), self._at
        items, end = self._bracketed()
        inside = " ".join(token.text for token in self._tokens[first + 1 : min(self._at - 1, first + 9)])
        is_cast = _TYPE.fullmatch(inside) and (self._peek().kind in ("name", "number") or self._peek().text == "(")
        if is_cast and (operand := self._expression(_PREFIX)):
            return Expr("cast", opener, [operand], inside)
        if len(items) != 1 or inside.endswith(","):
            return Expr("list", opener, items, end=end)
        if self._peek().text:  # brackets that belong to the operand, so that a fix replaces both or neither
            items[0].start, items[0].end = min(items[0].start, opener.start), max(items[0].end, end)
        return items[0]

    def _primary(self) -> Expr | None:
        self._at += self._peek().text == "::"
        token = self._peek()
        operator = _OPERATORS.get(token.text, token.text)
        if operator in ("!", "-", "&", "*"):
            self._take()
            operand = self._expression(_WORDY_NOT if token.kind != "op" else _PREFIX)
            return operand and Expr(operator if operator == "!" else f"unary{operator}", token, [operand])
        if token.text in OPENERS:
            return self._group()
        if token.kind in ("number", "string", "probe") or (
            token.kind == "name" and token.text not in _KEYWORDS and operator == token.text
        ):
            return Expr(token.kind, self._take(), text=token.contents if token.kind == "string" else token.text)
        return None

    def _postfix(self, expr: Expr) -> Expr:
        while True:
            text = self._peek().text
            if text in (".", "->", "::") and self._peek(1).kind == "name":
                self._take()
                member = self._take()
                owner = [expr] if expr.op != "name" else expr.args
                expr = Expr("name", expr.token, owner, f"{expr.text}.{member.text}", member.end)
            elif expr.op == "name" and expr.text.endswith("_cast") and text == "<":
                while self._take().text and self._peek().text != ">":
                    expr.text = self._peek().text
                self._take()
            elif text == "(" and expr.op == "name":
                args, end = self._bracketed()
                is_conversion = len(args) == 1 and _CONVERSIONS.fullmatch(expr.last_name)
                expr = Expr("cast" if is_conversion else "call", expr.token, args, expr.text, end)
            elif text == "[" and expr.op in ("name", "call", "index") and self._peek().start == expr.end:
                args, end = self._bracketed()
                expr = Expr("index", expr.token, [expr, *args], end=end)
            else:
                return expr

    def _conditional(self, left: Expr, token: Token) -> Expr | None:
        middle = self._expression(_POWER["?"])
        if not middle or self._peek().text not in (":", "else"):
            return middle and Expr("list", token, [left, middle])
        self._take()
        last = self._expression(_POWER["?"] - 1)
        return last and Expr("?", token, [left, middle, last] if token.text == "?" else [middle, left, last])

    def _binary(self, left: Expr, operator: str) -> Expr | None:
        token = self._take()
        if operator in ("?", "if"):
            return self._conditional(left, token)
        right = self._expression(_POWER[operator] - (operator == "="))
        if right is None:
            return None
        if operator == "in" and right.op == "list" and right.args:
            tests = [Expr("==", token, [_copy(left), item]) for item in right.args]
            return Expr("||", token, tests)
        if operator in COMPARISONS and left.op in COMPARISONS and left.end == left.args[1].end:  # a < b < c
            return Expr("&&", token, [left, Expr(operator, token, [_copy(left.args[1]), right])])
        return Expr(operator, token, [left, right])

    def _expression(self, power: int) -> Expr | None:
        left = self._primary()
        if left is None:
            return None
        left = self._postfix(left)
        while True:
            is_not_in = (self._peek().text, self._peek(1).text) == ("not", "in")
            operator = "in" if is_not_in else _OPERATORS.get(self._peek().text, self._peek().text)
            if _POWER.get(operator, 0) <= power:
                return left
            negation = self._take() if is_not_in else None
            if (joined := self._binary(left, operator)) is None:
                return left
            left = Expr("!", negation, [joined]) if negation else joined


def parse(tokens: Sequence[Token]) -> list[Expr]:
    return _Parser(tokens).sequence()
