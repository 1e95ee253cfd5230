"""Split any dialect of Python into logical lines, including those that ``ast`` refuses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnn_analyzer.languages.tokens import CLOSERS, OPENERS, Token, lex

_STRING = r"""[rRbBuUfFtT]{0,2}(?:\"\"\"(?:\\.|.)*?(?:\"\"\"|\Z)
    |'''(?:\\.|.)*?(?:'''|\Z)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
_TOKEN = re.compile(
    rf"""(?P<comment>\#[^\n]*) | (?P<string>{_STRING}) | (?P<name>[^\W\d]\w*) | (?P<number>\d[\w.]*) | (?P<end>\n)
       | \\\n | (?P<op>//|->|\*\*|[-+*/%&|^<>=!:]=|\S)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT = re.compile(rf"(\#[^\n]*)|{_STRING}", re.VERBOSE | re.DOTALL)


class Line(NamedTuple):
    indent: int
    tokens: list[Token]


def comments_in(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _COMMENT.finditer(text) if match[1]]


def strings_in(text: str) -> Iterator[str]:
    return (match[0] for match in _COMMENT.finditer(text) if not match[1])


def logical_lines(text: str) -> list[Line]:
    lines = []
    current: list[Token] = []
    depth = 0
    for token in (*lex(_TOKEN, text), Token("end", "", len(text))):
        if token.kind not in ("end", "comment"):
            depth = max(depth + (token.text in OPENERS) - (token.text in CLOSERS), 0)
            current.append(token)
        elif token.kind == "end" and current and (not depth or not token.text):
            margin = text[text.rfind("\n", 0, current[0].start) + 1 : current[0].start]
            lines.append(Line(len(margin.expandtabs()), current))
            current = []
    return lines


def block_end(lines: list[Line], index: int) -> int:
    """Return the index of the first line that is not indented under one."""
    return next((i for i in range(index + 1, len(lines)) if lines[i].indent <= lines[index].indent), len(lines))
