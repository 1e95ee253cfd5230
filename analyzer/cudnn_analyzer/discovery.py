"""Walk the paths that the user gave."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from cudnn_analyzer.errors import ScanError
from cudnn_analyzer.exclusions import Exclusions
from cudnn_analyzer.finding import Skipped
from cudnn_analyzer.languages import Language, language_by_first_line, language_of
from cudnn_analyzer.settings import Settings
from cudnn_analyzer.source import display_path

_NOT_SOURCE = frozenset({".git", ".hg", ".svn", "__pycache__", "node_modules"})
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})


def _language(path: str, name: str, folder: str) -> Language | None:
    language = language_of(name, folder)
    if not language and "." not in name and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return language_by_first_line(file.read(80))
    return language


class Walk:
    """Follows symlinks, and visits each real file and folder once."""

    def __init__(self, settings: Settings) -> None:
        self.files: dict[str, Language] = {}
        self.skipped: list[Skipped] = []
        self._exclusions = Exclusions(settings)
        self._named: set[str] = set()
        self._seen: set[str] = set()
        self._links: list[str] = []

    def is_left_out(self, path: str, ending: str = "") -> bool:
        """Matching is slow, so the scan asks about a file only once it has something to say about it."""
        is_ignored = path not in self._named and self._exclusions.is_ignored(path, ending)
        return is_ignored or self._exclusions.is_excluded(path, ending)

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

    def _folders_below(self, folder: str, real: str) -> Iterator[tuple[str, str]]:
        entries = self._entries(folder)
        if folder not in self._named and any(entry.name in _ENVIRONMENT_MARKS for entry in entries):
            return
        for entry in entries:
            if (name := entry.name) in _NOT_SOURCE:
                continue
            if entry.is_symlink():
                self._links.append(entry.path)
            elif entry.is_dir():
                yield entry.path, real + os.sep + name
            elif (language := _language(entry.path, name, folder)) and self._is_new(real + os.sep + name):
                self.files[entry.path] = language

    def _add(self, path: str) -> None:
        real, (folder, name) = os.path.realpath(path), os.path.split(path)
        folders = [(path, real)] if os.path.isdir(path) else []
        if not folders and (language := _language(path, name, folder)) and self._is_new(real):
            self.files[path] = language
        while folders:
            folder, real = folders.pop()
            if not self.is_left_out(folder, os.sep) and self._is_new(real):
                folders += self._folders_below(folder, real)

    def run(self, paths: Sequence[str]) -> None:
        self._named = set(map(os.path.abspath, paths))
        for path in paths:
            try:
                os.stat(path)
            except OSError as error:
                raise ScanError(f"cannot scan {path}: {error.strerror}") from error
            if os.path.isdir(path):
                self._exclusions.start_at(os.path.abspath(path))
            self._add(os.path.abspath(path))
        # Links come last, so that a file is reported under its own name where it has one in the tree.
        while self._links:
            if os.path.exists(link := self._links.pop()) or _is_loop(link):
                self._add(link)


def _is_loop(link: str) -> bool:
    """A link to nothing holds no code, but one that cannot be resolved must be reported."""
    try:
        os.stat(link)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return False
