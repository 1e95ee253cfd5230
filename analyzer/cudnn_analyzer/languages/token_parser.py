"""A forgiving parser for expressions in C's style. What it does not know, it steps over.

It serves the code that no real parser sees: directives, macro bodies, branches that are switched off, statements with
errors, CMake's conditions, and the languages that are read as tokens.
"""

import re
from collections.abc import Sequence

from cudnn_analyzer.languages.document import Statement
from cudnn_analyzer.languages.expressions import COMPARISONS, Expr
from cudnn_analyzer.languages.tokens import CLOSERS, OPENERS, Token

_SPELLINGS = {"or": "||", "and": "&&", "not": "!", ":=": "="}
_COMPOUND = ("+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=")
_LEVELS = [("=", *_COMPOUND), ("?",), ("||",), ("&&",), (), COMPARISONS, ("|", "&", "^", "<<"), ("+", "-"), "*/%"]
_POWER = {operator: power for power, level in enumerate(_LEVELS, 1) for operator in level}
_POWER_OF_CMAKE_NOT = 5
_POWER_OF_PREFIX = len(_LEVELS) + 1
_KEYWORDS = frozenset("if else while case switch for do".split())
_TYPE = re.compile(r"(\w+ :: )*(const )?(\w+_t|(unsigned |long |short )*(unsigned|int|long|short|float|double))")
_CONVERSIONS = re.compile(r"\w+_t|int|long|unsigned|float")


class _Parser:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self._tokens = tokens
        self._at = 0

    def _peek(self, ahead: int = 0) -> Token:
        index = self._at + ahead
        return self._tokens[index] if index < len(self._tokens) else Token("end", "", 0)

    def _take(self) -> Token:
        self._at += 1
        return self._peek(-1)

    def sequence(self, is_nested: bool = False) -> list[Expr]:
        found = []
        while self._at < len(self._tokens) and not (is_nested and self._peek().text in CLOSERS):
            before = self._at
            if expr := self._expression(0):
                found.append(expr)
            self._at = max(self._at, before + 1)
        return found

    def _bracketed(self) -> tuple[list[Expr], int]:
        self._take()
        return self.sequence(is_nested=True), self._take().end

    def _group(self) -> Expr:
        opener = self._peek()
        first = self._at
        items, end = self._bracketed()
        inside = " ".join(token.text for token in self._tokens[first + 1 : min(self._at - 1, first + 9)])
        is_cast = _TYPE.fullmatch(inside) and (self._peek().kind in ("name", "number") or self._peek().text == "(")
        if is_cast and (operand := self._expression(_POWER_OF_PREFIX)):
            return Expr("cast", opener, [operand], inside)
        if len(items) != 1:
            return Expr("list", opener, items, end=end)
        # The brackets belong to the operand, so that a fix replaces both or neither.
        return items[0].spanning(opener.start, max(items[0].end, end))

    def _primary(self) -> Expr | None:
        if self._peek().text == "::":
            self._take()
        token = self._peek()
        operator = "!" if token.text == "NOT" else _SPELLINGS.get(token.text, token.text)
        if operator in ("!", "-", "&", "*", "++", "--") and token.kind != "string":
            self._take()
            operand = self._expression(_POWER_OF_CMAKE_NOT if token.text == "NOT" else _POWER_OF_PREFIX)
            return operand and Expr(operator if operator == "!" else f"unary{operator}", token, [operand])
        if token.text == "return":
            self._take()
            value = self._expression(0)
            return value and Expr("return", token, [value])
        if token.text in OPENERS:
            return self._group()
        is_name = token.kind == "name" and token.text not in _KEYWORDS and operator == token.text
        if is_name or token.kind in ("number", "string", "probe"):
            return Expr(token.kind, self._take(), text=token.contents if token.kind == "string" else token.text)
        return None

    def _member(self, owner: Expr) -> Expr:
        self._take()
        member = self._take()
        arguments = owner.args if owner.op == "name" else [owner]
        return Expr("name", member, arguments, f"{owner.text}.{member.text}").spanning(owner.start, member.end)

    def _postfix(self, expr: Expr) -> Expr:
        while True:
            text = self._peek().text
            if text in (".", "->", "::") and self._peek(1).kind == "name":
                expr = self._member(expr)
            elif text in ("++", "--"):
                expr = Expr(f"unary{text}", self._take(), [expr])
            elif text == "as" and self._peek(1).kind == "name":
                expr = Expr("cast", self._take(), [expr], self._take().text)
            elif expr.op == "name" and expr.text.endswith("_cast") and text == "<":
                while self._take().text and self._peek().text != ">":
                    expr.text = self._peek().text
                self._take()
            elif text == "(" and expr.op == "name":
                args, end = self._bracketed()
                is_conversion = len(args) == 1 and _CONVERSIONS.fullmatch(expr.last_name)
                expr = Expr("cast" if is_conversion else "call", expr.token, args, expr.text).spanning(
                    expr.start, max(end, expr.end)
                )
            elif text == "[" and expr.op in ("name", "call", "index"):
                args, end = self._bracketed()
                expr = Expr("index", expr.token, [expr, *args], end=end)
            else:
                return expr

    def _conditional(self, test: Expr, token: Token) -> Expr | None:
        if_true = self._expression(_POWER["?"] - 1)
        if not if_true or self._peek().text != ":":
            return if_true and Expr("unknown", token, [test, if_true])
        self._take()
        if_false = self._expression(_POWER["?"] - 1)
        return if_false and Expr("?", token, [test, if_true, if_false])

    def _binary(self, left: Expr, operator: str) -> Expr | None:
        token = self._take()
        if operator == "?":
            return self._conditional(left, token)
        is_assignment = _POWER[operator] == _POWER["="]
        right = self._expression(0 if is_assignment else _POWER[operator])
        if right is None:
            return None
        if operator in _COMPOUND:
            return Expr("=", token, [left, Expr(operator[0], token, [left.copy(), right])])
        return Expr(operator, token, [left, right])

    def _expression(self, power: int) -> Expr | None:
        left = self._primary()
        if left is None:
            return None
        left = self._postfix(left)
        while True:
            operator = _SPELLINGS.get(self._peek().text, self._peek().text)
            if _POWER.get(operator, 0) <= power:
                return left
            joined = self._binary(left, operator)
            if joined is None:
                return left
            left = joined


def parse(tokens: Sequence[Token]) -> list[Expr]:
    return _Parser(tokens).sequence()


def statement_of(tokens: Sequence[Token], start: int | None = None, end: int | None = None) -> Statement:
    """Return a statement that spans its tokens, unless it is given a start and an end."""
    names = {token.text for token in tokens if token.kind == "name"}
    first = tokens[0].start if start is None else start
    return Statement(first, tokens[-1].end if end is None else end, names, lambda: parse(tokens))
