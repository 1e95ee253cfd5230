"""Turn the findings' fixes into new files, in which every other byte is as it was."""

import difflib
import errno
import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cudnn_analyzer.finding import Finding, Fix
from cudnn_analyzer.source import Source, codec
from cudnn_catalog.files import replace_file


class Rewrite(NamedTuple):
    source: Source
    data: bytes
    edits: int

    def diff(self) -> Iterator[str]:
        old, new = (re.findall(r".*\n|.+", data.decode(*codec(data))) for data in (self.source.data, self.data))
        for line in difflib.unified_diff(old, new, f"a/{self.source.display}", f"b/{self.source.display}"):
            yield line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"

    def save(self) -> None:
        if not os.access(self.source.path, os.W_OK):
            raise OSError(errno.EACCES, "it is read-only")
        if Path(self.source.path).read_bytes() != self.source.data:
            raise OSError(errno.EBUSY, "it changed during the scan")
        replace_file(Path(self.source.path).resolve(), self.data)


def _rewrite(source: Source, fixes: set[Fix]) -> Rewrite:
    raw = source.data.decode(*codec(source.data))
    mark = raw.startswith("\ufeff")
    # The offsets in source.text of the line ends that are two characters in the file.
    wide = [end.start() - mark - index for index, end in enumerate(re.finditer("\r\n", raw))]
    line_end = match[0] if (match := re.search("\r\n?|\n", raw)) else "\n"
    pieces, position = list[str](), 0
    for fix in sorted(fixes):
        start, end = (offset + mark + bisect_left(wide, offset) for offset in (fix.start, fix.end))
        if start >= position:  # of two that overlap, the second waits for the next pass
            pieces += raw[position:start], fix.text.replace("\n", line_end)
            position = end
    return Rewrite(source, "".join([*pieces, raw[position:]]).encode(*codec(source.data)), len(pieces) // 2)


def rewrites(findings: Iterable[Finding], allow_unsafe: bool) -> list[Rewrite]:
    by_source: dict[Source, set[Fix]] = {}
    for found in findings:
        if found.fix and (found.fix.is_safe or allow_unsafe):
            by_source.setdefault(found.source, set()).add(found.fix)
    return [_rewrite(source, fixes) for source, fixes in by_source.items()]
