"""The outline of CMake, Make, shell scripts and Dockerfiles."""

import re
from collections.abc import Iterator

from cudnn_analyzer.syntax.outline import Nesting, Outline, Statement
from cudnn_analyzer.tokens import Token

# Quotes and the signs around a variable's name are dropped, so that "${A}" and $(A) both read as the name A.
_TOKEN = re.compile(
    r"""(?P<probe>(?:(?<![\w-])-[efrsL]|\bEXISTS)\s+[^\s\]]*[^\s\])])
      | \$+[{(](?P<name>\w+)(?:[:%#][^{}()]*)?[})]
      | (?P<number>(?<![\w.])\d+(?:\.\d+)*(?![\w.]))
      | (?P<word>[^\W\d]\w*)
      | (?P<op>(?<![\w-])-(?:eq|ne|lt|le|gt|ge|a|o)\b|&&|\|\||[<>=!:?]=|[-+*/%<>=!,.;|()\[\]])
      | \w+""",
    re.VERBOSE,
)
_QUOTED = r'"(?:\\.|[^"\\])*"'
_CMAKE_NOISE = re.compile(rf"{_QUOTED}|\\.|(#\[(=*)\[.*?\]\2\]|#[^\n]*)", re.DOTALL)
_SHELL_NOISE = re.compile(r"""(\\[ \t]*\n(?:[ \t]*#[^\n]*\n)*|(?<![^\s;])#[^\n]*)|"(?:\\.|[^"\\\n])*"|'[^'\n]*'""")
_COMMAND = re.compile(
    r"""(?:"(?:\\.|[^"\\\n])*"|'[^'\n]*'|\$\((?:[^()\n]|\([^()\n]*\))*\)|&&\s*\[|\|\|\s*\[|(?!&&|\|\|)[^;\n])+"""
)


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: " " * len(match[0]) if match[1] else match[0], text)


def _tokens(code: str, start: int, end: int) -> list[Token]:
    found = ((match.lastgroup, match) for match in _TOKEN.finditer(code, start, end))
    return [Token("name" if kind == "word" else kind, match[kind], match.start(kind)) for kind, match in found if kind]


def _cmake_commands(code: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each command's name, and the offset of its closing parenthesis."""
    position, opening, pieces = 0, re.compile(r"(\w+)\s*\("), re.compile(rf"{_QUOTED}|\\.|[()]", re.DOTALL)
    while command := opening.search(code, position):
        depth, position = 1, len(code)
        for piece in pieces.finditer(code, command.end()):
            if not (depth := depth + (piece[0] == "(") - (piece[0] == ")")):
                position = piece.start()
                break
        yield command, position


def _assignment(target: Token, value: list[Token]) -> list[Token]:
    return [target, Token("op", "=", target.end), *value]


def cmake_outline(text: str) -> Outline:
    outline = Outline(code := _blanked(_CMAKE_NOISE, text))
    nesting = Nesting(outline)
    for command, end in _cmake_commands(code):
        name, tokens = command[1].lower(), _tokens(code, command.end(), end)
        if name in ("set", "math") and len(tokens) > 2 - (name == "set"):
            tokens = _assignment(tokens[name == "math"], tokens[1 + (name == "math") :])
        if statement := outline.add(tokens):
            statement.start, statement.end = command.start(), end
        if name == "if":
            nesting.begin(statement, end)
        elif name in ("elseif", "else"):
            nesting.otherwise(statement if name == "elseif" else None, command.start(), end)
        elif name == "endif":
            nesting.end(command.start())
    return outline.finish()


def _as_test(tokens: list[Token], keyword: str) -> list[Token]:
    """In a test, = compares, and so does the comma of Make's ifeq."""
    comparison = {"ifeq": ",", "ifneq": ","}.get(keyword, "=")
    operator = "!=" if keyword == "ifneq" else "=="
    words = (t._replace(text=operator) if t.text == comparison else t for t in tokens if t.text != "test")
    return [token._replace(kind="name", text="not") if token.text == "!" else token for token in words]


def shell_outline(text: str) -> Outline:
    """Make's conditionals and a Dockerfile's instructions are near enough to the shell's commands to share this."""
    outline = Outline(code := _blanked(_SHELL_NOISE, text))
    nesting, subject = Nesting(outline), list[Token]()
    for command in _COMMAND.finditer(code):
        tokens = _tokens(code, *command.span())
        while tokens and tokens[0].text in ("RUN", "then", "do", "-"):
            tokens.pop(0)
        keyword = tokens[0].text if tokens else ""
        is_test = keyword in ("if", "elif", "ifeq", "ifneq", "ifdef", "ifndef", "[", "test")
        statement = outline.add(_as_test(tokens, keyword) if is_test else tokens)
        if statement:
            statement.start, statement.end = command.span()
        if is_test and keyword.startswith("if"):
            nesting.begin(statement, command.end())
        elif keyword in ("elif", "else"):
            is_plain = keyword == "else" and not (tokens[1:] and tokens[1].text.startswith("if"))
            nesting.otherwise(
                None if is_plain else statement, command.start(), tokens[0].end if is_plain else command.end()
            )
        elif keyword in ("fi", "endif", "esac"):
            nesting.end(command.start())
        elif keyword == "case":
            subject = tokens[1:2]
            nesting.begin(Statement([Token("number", "0", command.end())]), command.end())
        elif subject and (label := re.match(r"\s*(?:(\d+)[.*]*|\*)\)", command[0])):
            test = Statement.case(subject, tokens[:1]) if label[1] else None
            outline.statements += [test] if test else []
            nesting.otherwise(test, command.start(), command.start() + label.end())
    return outline.finish()
