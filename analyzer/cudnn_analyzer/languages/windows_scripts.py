"""Batch files and PowerShell, at the level of words and comments."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnn_analyzer.languages.commands import add_command
from cudnn_analyzer.languages.document import Arm, Choice, Document, Purpose, Structure, Word, blanked
from cudnn_analyzer.languages.excerpt import Excerpt
from cudnn_analyzer.languages.expressions import Expr
from cudnn_analyzer.languages.script_variables import ScriptVariables
from cudnn_analyzer.languages.strings import is_sentence
from cudnn_analyzer.languages.tokens import Token
from cudnn_analyzer.project.file_kinds import Language


class _Dialect(NamedTuple):
    comment: str
    """The first group of this pattern is the comment. The rest steps over strings."""
    continuation: str
    variable: str
    """A match of this pattern is restated as ``${name}``, where the name is the group that matched."""
    assignment: str
    loop: str
    probe: str
    word: str


_DIALECTS = {
    Language.BATCH: _Dialect(
        comment=r'(?im)"[^"\n]*"|((?:^|(?<=[&(]))[ \t]*(?:@?rem\b|::).*)',
        continuation=r"\^\n|\^(?=[<>])",
        variable=r"%(\w+)%|!(\w+)!|%%~?(\w)",
        assignment=r'(?i)@?set\s+"?(?P<name>\w+)=(?P<value>.*?)"?\s*$',
        loop=r"(?i)for\s+(?:/\w\s+)?\$\{(?P<name>\w)\}\s+in\s*\((?P<value>[^)]*)\)\s*do\b",
        probe=r'(?i)if\s+(?P<not>not\s+)?exist\s+(?P<file>"[^"]*"|\S+)',
        word=r'(?:"[^"\n]*"|\$\{\w+\}|[^\s"&|()])+|[&|()\n]',
    ),
    Language.POWERSHELL: _Dialect(
        comment=r""""[^"\n]*"|'[^'\n]*'|((?s:<#.*?#>)|(?<![\w$])#.*)""",
        continuation=r"`\n|(?<=[,(])\s*\n|(?<=[\"'])[ \t]*\n(?=\s*[\"')])",
        variable=r"\$(?:env:)?(\w+)|\$\(\$(\w+)\)",
        assignment=r"\$\{(?P<name>\w+)\}\s*\+?=\s*(?P<value>[@(\"'\d].*)",
        loop=r"(?i)foreach\s*\(\s*\$\{(?P<name>\w+)\}\s+in\s+(?P<value>[^{\n]*(?:\{\w+\}[^{\n]*)*)\)",
        probe=r"""(?i)if\s*\(\s*(?P<not>(?:-not|!)\s*\(?)?Test-Path\s+(?:-\w+\s+)?(?P<file>"[^"]*"|[^\s)]+)[\s)]*""",
        word=r"""(?:"[^"\n]*"|'[^'\n]*'|\$\{\w+\}|[^\s"'&|;(){},@])+|[&|;{}\n]""",
    ),
}
_SEPARATORS = frozenset("&|;(){}\n")


class _Reader:
    def __init__(self, structure: Structure, dialect: _Dialect, script: Excerpt) -> None:
        self._structure = structure
        self._dialect = dialect
        self._script = script
        self._variables = ScriptVariables()

    def _words(self, pieces: list[Excerpt], statement: Excerpt) -> Iterator[Word]:
        for piece in pieces:
            is_quoted = piece.text[0] in "\"'"
            for value in self._variables.expand(piece.replace(r"""^'|'$|\"""", "")):
                for part in [value] if is_quoted else value.find_all(r"\S+"):
                    yield Word(part, piece.start, piece.end, Purpose.USE, (statement.start, statement.end))

    def _assign(self, line: Excerpt, match: re.Match[str]) -> None:
        value = line[match.start("value") : match.end("value")]
        pieces = [piece for piece in value.find_all(self._dialect.word) if piece.text not in _SEPARATORS]
        words = list(self._words(pieces, line))
        self._variables.assign(match["name"], [word.value for word in words])
        self._structure.words += (word for word in words if not is_sentence(word.value.text))

    def _branch(self, line: Excerpt, match: re.Match[str], line_end: int) -> None:
        """Add a test of whether a file exists. It guards the rest of its line, or the block that starts there."""
        file = line[match.start("file") : match.end("file")]
        self._structure.words += (word._replace(purpose=Purpose.PROBE) for word in self._words([file], line))
        test = Expr("probe", Token("probe", file.text, file.start), text=file.text)
        if match["not"]:
            test = Expr("!", Token("op", "", line.start), [test])
        end = line.end
        opens_block = line.text.rstrip().endswith(("(", "{"))
        if opens_block and (closer := re.compile(r"(?m)^\s*[)}]").search(self._script.text, line_end)):
            end = self._script.at(closer.start())
        self._structure.choices.append(Choice([Arm(self._structure.add(line.start, file.end, test), file.end, end)]))

    def _commands(self, line: Excerpt) -> None:
        is_test = bool(re.match(r"(?i)\s*(else)?if\s*\(", line.text))
        pieces: list[Excerpt] = []
        for piece in [*line.find_all(self._dialect.word), Excerpt("\n", [line.end])]:
            if piece.text not in _SEPARATORS:
                pieces.append(piece)
            elif pieces:
                command = Excerpt.join(pieces)
                self._structure.add(command.start, command.end)
                is_captured = piece.text == "|" or any(part.text.startswith(">") for part in pieces)
                add_command(self._structure, list(self._words(pieces, command)), is_test, is_captured)
                pieces = []

    def read(self) -> None:
        for found in re.finditer(r"\S.*", self._script.text):
            line = self._script[found.start() : found.end()]
            if match := re.match(self._dialect.probe, line.text):
                self._branch(line, match, found.end())
                line = line[match.end() :].strip()
            if match := re.match(self._dialect.assignment, line.text) or re.match(self._dialect.loop, line.text):
                self._assign(line, match)
                line = line[match.end() :]
            # A batch file's ``echo`` takes the rest of its line, brackets and all.
            if echo := re.search(r"(?i)\becho\b[^&|>]*$", line.text):
                line = line[: echo.start()]
            self._commands(line.replace(r"(?i)^if\s+(not\s+)?(errorlevel\s+\d+|defined\s+\w+|\S+\s*==\s*\S+)\s", ""))


class WindowsScriptDocument(Document):
    def read(self, structure: Structure) -> None:
        dialect = _DIALECTS[self.source.language]
        text = self.source.ascii
        structure.comments += (match.span(1) for match in re.finditer(dialect.comment, text) if match[1])
        script = Excerpt.of(blanked(text, structure.comments))
        script = script.replace(dialect.continuation, lambda match: " " if "\n" in match[0] else "")
        script = script.replace(dialect.variable, lambda match: f"${{{match[match.lastindex or 1]}}}")
        _Reader(structure, dialect, script).read()
