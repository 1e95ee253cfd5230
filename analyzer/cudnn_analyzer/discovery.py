"""Walk the paths that the user gave."""

import os
from collections.abc import Iterator, Sequence

from cudnn_analyzer.errors import ScanError
from cudnn_analyzer.finding import Skipped
from cudnn_analyzer.languages import Language, language_of
from cudnn_analyzer.source import display_path

_NOT_SOURCE = frozenset({".git", ".hg", ".svn", "__pycache__", "node_modules"})
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})


class Walk:
    """Follows symlinks, and visits each real file and folder once."""

    def __init__(self) -> None:
        self.files: dict[str, Language] = {}
        self.skipped: list[Skipped] = []
        self._seen: set[str] = set()
        self._links: list[str] = []

    def _is_new(self, real_path: str) -> bool:
        is_new = real_path not in self._seen
        self._seen.add(real_path)
        return is_new

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                return list(entries)
        except OSError as error:
            self.skipped.append(Skipped(display_path(folder), error.strerror or str(error)))
            return []

    def _folders_below(self, folder: str, real: str, is_named: bool) -> Iterator[tuple[str, str, bool]]:
        entries = self._entries(folder)
        if not is_named and any(entry.name in _ENVIRONMENT_MARKS for entry in entries):
            return
        for entry in entries:
            if entry.name in _NOT_SOURCE:
                continue
            if entry.is_symlink():
                self._links.append(entry.path)
            elif entry.is_dir():
                yield entry.path, real + os.sep + entry.name, False
            elif (language := language_of(entry.name)) and self._is_new(real + os.sep + entry.name):
                self.files[entry.path] = language

    def _add(self, path: str, is_named: bool) -> None:
        real = os.path.realpath(path)
        folders = [(path, real, is_named)] if os.path.isdir(path) else []
        if not folders and (language := language_of(os.path.basename(path))) and self._is_new(real):
            self.files[path] = language
        while folders:
            folder, real, is_named = folders.pop()
            if self._is_new(real):
                folders += self._folders_below(folder, real, is_named)

    def run(self, paths: Sequence[str]) -> None:
        for path in paths:
            try:
                os.stat(path)
            except OSError as error:
                raise ScanError(f"cannot scan {path}: {error.strerror}") from error
            self._add(os.path.abspath(path), is_named=True)
        # Links come last, so that a file is reported under its own name where it has one in the tree.
        while self._links:
            if os.path.exists(link := self._links.pop()) or _is_loop(link):
                self._add(link, is_named=False)


def _is_loop(link: str) -> bool:
    """A link to nothing holds no code, but one that cannot be resolved must be reported."""
    try:
        os.stat(link)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return False
