"""Split C into tokens.

Asking libclang for tokens costs several foreign calls each, and gives none for a branch that is switched off. So this
does the lexing, and libclang says what the names mean.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.languages.tokens import Token, lex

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
_SMALLEST_TABLE = 1 << 16
# A table is a long initialiser, or the bare numbers of a file that is included inside one.
_TABLE = re.compile(r"=\s*\{([^;#]{8192,})\}\s*;|\n([-+.,\s\da-fA-FxXuUlL]{8192,})\n")


def _blank_table(match: re.Match[str]) -> str:
    """Drop a table that does not mention cuDNN. Its tokens could take a hundred times the file's size in memory."""
    if re.search("(?i)cudnn", match[0]):
        return match[0]
    start, end = (offset - match.start() for offset in match.span(match.lastindex or 1))
    return match[0][:start] + " " * (end - start) + match[0][end:]


def _blank(match: re.Match[str]) -> str:
    text = match[0]
    if text[0] in "\"'":
        return re.sub(r"\\\n", "  ", text)
    if text[0] == "R":  # A raw string becomes a plain one of the same length.
        inner = text[len(match[1]) + 3 : -len(match[1]) - 2]
        return (" " * (len(match[1]) + 2) + '"' + re.sub(r'["\\\n]', " ", inner) + '"').ljust(len(text))[: len(text)]
    return " " * len(text)


def without_comments(text: str) -> str:
    """Turn comments, line continuations and large tables to spaces. Offsets stay, and a directive is one line."""
    code = _NOISE.sub(_blank, text)
    return _TABLE.sub(_blank_table, code) if len(code) > _SMALLEST_TABLE else code


def tokenize(code: str, start: int = 0, end: int | None = None) -> Iterator[Token]:
    """Split code that has been through ``without_comments``."""
    return lex(_TOKEN, code, start, end)


def names_in(code: str) -> list[str]:
    return [token.text for token in tokenize(code) if token.kind == "name"]
