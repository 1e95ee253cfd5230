"""What each language's front end delivers."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from cudnn_analyzer.syntax.expressions import Expr, parse
from cudnn_analyzer.tokens import Token


class Statement:
    def __init__(self, tokens: Sequence[Token], is_case: bool = False) -> None:
        self.tokens = tokens
        self.start, self.end = tokens[-1 if is_case else 0].start, tokens[-1].end

    @cached_property
    def roots(self) -> list[Expr]:
        return parse(self.tokens)

    @classmethod
    def case(cls, subject: Sequence[Token], label: Sequence[Token]) -> "Statement":
        """A label of a switch, restated as a comparison with the switch's subject."""
        opening, closing, equals = (Token("op", text, label[0].start) for text in ("(", ")", "=="))
        return cls([opening, *subject, closing, equals, *label], is_case=True)


class Arm(NamedTuple):
    """The code that runs if ``test`` holds and those of the arms before it do not. An else has no test."""

    test: Statement | None
    start: int
    end: int


@dataclass
class Choice:
    arms: list[Arm] = field(default_factory=list)
    are_exclusive: bool = True
    """False for a switch, whose cases may fall through."""


class Function(NamedTuple):
    name: str
    parameters: list[str]
    start: int
    end: int


@dataclass
class Outline:
    code: str
    """The text with comments and docstrings turned to spaces."""
    statements: list[Statement] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)

    def add(self, tokens: Sequence[Token]) -> Statement | None:
        if tokens:
            self.statements.append(Statement(tokens))
        return self.statements[-1] if tokens else None

    def finish(self) -> "Outline":
        self.statements.sort(key=lambda statement: statement.start)
        return self

    def statement_at(self, offset: int) -> Statement | None:
        index = bisect_right(self.statements, offset, key=lambda statement: statement.start)
        return next((s for s in reversed(self.statements[max(index - 8, 0) : index]) if offset < s.end), None)

    def text_around(self, offset: int) -> str:
        """The whole lines of the statement at an offset."""
        statement = self.statement_at(offset)
        start, end = (statement.start, statement.end) if statement else (offset, offset)
        return self.code[self.code.rfind("\n", 0, start) + 1 : self.code.find("\n", end) % (len(self.code) + 1)]

    def function_at(self, offset: int) -> Function | None:
        return max((f for f in self.functions if f.start <= offset < f.end), key=lambda f: f.start, default=None)


class Nesting:
    """Builds choices for languages that open, continue and close them with keywords."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._open: list[Choice] = []

    def _end_arm(self, offset: int) -> None:
        arms = self._open[-1].arms
        arms[-1] = arms[-1]._replace(end=offset)

    def begin(self, test: Statement | None, offset: int) -> None:
        self._open.append(Choice([Arm(test, offset, len(self._outline.code))]))
        self._outline.choices.append(self._open[-1])

    def otherwise(self, test: Statement | None, keyword_at: int, offset: int) -> None:
        if self._open:
            self._end_arm(keyword_at)
            self._open[-1].arms.append(Arm(test, offset, len(self._outline.code)))

    def end(self, offset: int) -> None:
        if self._open:
            self._end_arm(offset)
            self._open.pop()
