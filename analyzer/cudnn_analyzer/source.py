"""One file's text."""

import os
import re
from bisect import bisect_right
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from functools import cached_property

from cudnn_analyzer.errors import UnanalysableError
from cudnn_analyzer.languages import Language

MAX_BYTES = 16 << 20
"""The largest file that is analysed. A larger one is an error only if it mentions cuDNN."""

_UTF_16 = {BOM_UTF16_LE: ("utf-16-le", "surrogatepass"), BOM_UTF16_BE: ("utf-16-be", "surrogatepass")}


def codec(data: bytes) -> tuple[str, str]:
    """An encoding and error handler that give back the same bytes. Bytes that are not UTF-8 pass as they are."""
    return _UTF_16.get(data[:2], ("utf-8", "surrogateescape"))


def display_path(path: str) -> str:
    """Relative to the working directory, with forward slashes."""
    same_drive = os.path.splitdrive(path)[0] == os.path.splitdrive(os.path.abspath("."))[0]
    return (os.path.relpath(path) if same_drive else path).replace(os.sep, "/")


class Source:
    def __init__(self, path: str, language: Language, data: bytes) -> None:
        self.path = path
        """Absolute."""
        self.language = language
        self.data = data

    @cached_property
    def display(self) -> str:
        return display_path(self.path)

    @cached_property
    def name(self) -> str:
        return os.path.basename(self.path)

    @cached_property
    def text(self) -> str:
        """With no byte order mark, and every line ending a line feed. All offsets are into this."""
        try:
            return re.sub("\r\n?", "\n", self.data.decode(*codec(self.data)).removeprefix("\ufeff"))
        except UnicodeError as error:
            raise UnanalysableError(f"it starts as UTF-16 but is not: {error}") from error

    @cached_property
    def cudnn_lines(self) -> str:
        """The lines that mention cuDNN. A pattern that needs the word is far quicker on these than on the whole."""
        return "\n".join(line for line in self.text.split("\n") if "cudnn" in line.lower())

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and the column, in characters. Both start at 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line(self, number: int) -> str:
        start = self._line_starts[number - 1]
        end = self.text.find("\n", start)
        return self.text[start : end if end >= 0 else None]
