"""The outline of Python and Cython.

It works from tokens, since today's ``ast`` refuses both Python 2 and Cython.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnn_analyzer.syntax.outline import Arm, Choice, Function, Outline, Statement
from cudnn_analyzer.tokens import CLOSERS, OPENERS, Token, lex

_STRING = r"""[rRbBuUfF]{0,2}(?:\"\"\"(?:\\.|.)*?(?:\"\"\"|\Z)
    |'''(?:\\.|.)*?(?:'''|\Z)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
_TOKEN = re.compile(
    rf"""(?P<comment>\#[^\n]*) | (?P<string>{_STRING}) | (?P<name>[^\W\d]\w*) | (?P<number>\d[\w.]*) | (?P<end>\n)
       | \\\n | (?P<op>//|->|\*\*|[-+*/%&|^<>=!:]=|\S)""",
    re.VERBOSE | re.DOTALL,
)
_LEAVES = ("return", "raise", "continue")


class Line(NamedTuple):
    """A logical line."""

    indent: int
    tokens: list[Token]


def lines_of(text: str) -> tuple[list[Line], str]:
    """The logical lines, and the text with comments and docstrings turned to spaces."""
    lines, blanks, current, depth = [], [], [], 0
    for token in (*lex(_TOKEN, text), Token("end", "", len(text))):
        if token.kind == "comment":
            blanks.append(token)
        elif token.kind != "end":
            depth = max(depth + (token.text in OPENERS) - (token.text in CLOSERS), 0)
            current.append(token)
        elif current and (not depth or not token.text):
            if all(part.kind == "string" for part in current):
                blanks += current
            else:
                lines.append(Line(current[0].start - text.rfind("\n", 0, current[0].start) - 1, current))
            current = []
    pieces, position = list[str](), 0
    for blank in sorted(blanks, key=lambda token: token.start):
        pieces += text[position : blank.start], re.sub(".", " ", blank.text)
        position = blank.end
    return lines, "".join([*pieces, text[position:]])


def block_end(lines: list[Line], index: int) -> int:
    """The index of the first line that is not indented under one."""
    return next((i for i in range(index + 1, len(lines)) if lines[i].indent <= lines[index].indent), len(lines))


def _head(line: Line) -> tuple[list[Token], int]:
    """What stands between a line's keyword and its colon, and the offset after the colon."""
    depth = 0
    for index, token in enumerate(line.tokens):
        depth += (token.text in OPENERS) - (token.text in CLOSERS)
        if token.text == ":" and not depth:
            return line.tokens[1:index], token.end
    return line.tokens[1:], line.tokens[-1].end


def _arm(lines: list[Line], index: int, test: Statement | None) -> Arm:
    return Arm(test, _head(lines[index])[1], lines[block_end(lines, index) - 1].tokens[-1].end)


def _if_chain(lines: list[Line], index: int) -> Choice:
    choice, indent = Choice(), lines[index].indent
    while True:
        test, after = _head(lines[index])[0], block_end(lines, index)
        choice.arms.append(_arm(lines, index, Statement(test) if test else None))
        if (
            after < len(lines)
            and lines[after].indent == indent
            and lines[after].tokens[0].text.lower() in ("elif", "else")
        ):
            index = after
            continue
        last = lines[after - 1]
        leaves = (
            last.tokens[0].text in _LEAVES and last.indent == lines[index + 1].indent
            if after > index + 1
            else any(t.text in _LEAVES for t in last.tokens)
        )
        if test and leaves:  # the rest of the block is then its else
            rest = next((i for i in range(after, len(lines)) if lines[i].indent < indent), len(lines))
            choice.arms.append(Arm(None, choice.arms[-1].end, lines[rest - 1].tokens[-1].end))
        return choice


def _match(outline: Outline, lines: list[Line], index: int) -> None:
    subject, choice = _head(lines[index])[0], Choice(are_exclusive=False)
    for case in range(index + 1, block_end(lines, index)):
        if lines[case].tokens[0].text == "case" and subject and (label := _head(lines[case])[0]):
            outline.statements.append(test := Statement.case(subject, label))
            choice.arms.append(_arm(lines, case, test))
    outline.choices.append(choice)


def _function(lines: list[Line], index: int) -> Iterator[Function]:
    tokens = lines[index].tokens
    opener = next((i for i, token in enumerate(tokens) if token.text == "("), 0)
    if opener and tokens[-1].text == ":":
        # The last word before any default or annotation, since Cython puts a type first.
        declared = " ".join(token.text for token in tokens[opener + 1 :]).rpartition(")")[0].split(",")
        names = [words[-1] for part in declared if (words := re.findall(r"\w+", re.split("[:=]", part)[0]))]
        end = lines[block_end(lines, index) - 1].tokens[-1].end
        yield Function(
            tokens[opener - 1].text, [name for name in names if name not in ("self", "cls")], tokens[opener].start, end
        )


def _interpolations(text: str, token: Token) -> Iterator[list[Token]]:
    if token.kind == "string" and re.match("[rR]?[fF]", token.text):
        for field in re.finditer(r"(?<!\{)\{([^{}]+)\}", token.text):
            yield [
                t
                for t in lex(_TOKEN, text, token.start + field.start(1), token.start + field.end(1))
                if t.kind != "end"
            ]


def outline_of(text: str, lines: list[Line], code: str) -> Outline:
    outline = Outline(code)
    for index, line in enumerate(lines):
        outline.add(line.tokens)
        for token in line.tokens:
            for field in _interpolations(text, token):
                outline.add(field)
        keyword = line.tokens[line.tokens[0].text == "async" and len(line.tokens) > 1].text
        if keyword in ("if", "IF"):
            outline.choices.append(_if_chain(lines, index))
        elif keyword == "match" and line.tokens[-1].text == ":":
            _match(outline, lines, index)
        elif keyword in ("def", "cdef", "cpdef"):
            outline.functions += _function(lines, index)
    return outline.finish()
