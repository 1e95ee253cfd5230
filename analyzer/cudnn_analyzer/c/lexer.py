"""Split C into tokens.

Asking libclang for tokens costs several foreign calls each, which is most of a scan's time. So this does the lexing,
and libclang does what takes a real preprocessor: conditions and macro expansion.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.tokens import Token, lex

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_CHARACTER = r"'(?:[^'\\\n]|\\.){1,12}'"
_NOISE = re.compile(
    rf"""/\*.*?(?:\*/|\Z) | //(?:[^\n\\]|\\[ \t]*\n?)* | \\[ \t]*\n | {_STRING} | {_CHARACTER}
       | R"([^\s()\\"]{{0,16}})\(.*?(?:\)\1"|\Z)""",
    re.DOTALL | re.VERBOSE,
)
_TOKEN = re.compile(
    rf"""(?P<string>(?:u8|[LuU])?(?:{_STRING}|{_CHARACTER}))
       | (?P<name>[^\W\d]\w*)
       | (?P<number>\.?\d(?:[eEpP][-+]|'\w|[\w.])*)
       | (?P<op>\#\#|::|->|&&|\|\||<<|\+\+|--|\.\.\.|[-+*/%&|^<>=!]=|\S)""",
    re.VERBOSE,
)


def _blank(match: re.Match[str]) -> str:
    text = match[0]
    if text[0] in "\"'":
        return re.sub(r"\\\n", "  ", text)
    if text[0] == "R":  # a raw string becomes a plain one of the same length
        inner = text[len(match[1]) + 3 : -len(match[1]) - 2]
        return (" " * (len(match[1]) + 2) + '"' + re.sub(r'["\\\n]', " ", inner) + '"').ljust(len(text))[: len(text)]
    return " " * len(text)


def without_comments(text: str) -> str:
    """The text with comments and line continuations turned to spaces. Offsets stay, and a directive is one line."""
    return _NOISE.sub(_blank, text)


def tokenize(code: str, start: int = 0, end: int | None = None) -> Iterator[Token]:
    """``code`` has been through ``without_comments``."""
    return lex(_TOKEN, code, start, end)


def names_in(code: str) -> list[str]:
    return [token.text for token in tokenize(code) if token.kind == "name"]
