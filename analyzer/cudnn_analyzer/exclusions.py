"""What ``exclude`` and the .gitignore files leave out."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from cudnn_analyzer.errors import ScanError
from cudnn_analyzer.settings import Settings

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def _spec(lines: Iterable[str], origin: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # slow to import, and many scans have no patterns

    try:
        return GitIgnoreSpec.from_lines(lines)
    except ValueError as error:
        raise ScanError(f"{origin}: {error}") from error


class Exclusions:
    def __init__(self, settings: Settings) -> None:
        self._root, self._uses_gitignore = os.path.abspath(settings.root), settings.gitignore
        self._excluded = _spec(settings.exclude, "exclude") if settings.exclude else None
        self._ignores: dict[str, list[tuple[str, GitIgnoreSpec]]] = {}

    def _ignores_in(self, folder: str) -> list[tuple[str, "GitIgnoreSpec"]]:
        """The .gitignore files that apply in a folder, nearest first."""
        if folder not in self._ignores:
            parent, file = os.path.dirname(folder), os.path.join(folder, ".gitignore")
            is_top = parent == folder or os.path.exists(os.path.join(folder, ".git"))
            found = [] if is_top else self._ignores_in(parent)
            if os.path.isfile(file):
                lines = Path(file).read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines()
                # Git passes over a line that ends in a backslash, or is a bare "!".
                found = [(folder, _spec((x for x in lines if not x.rstrip().endswith(("\\", "!"))), file)), *found]
            self._ignores[folder] = found
        return self._ignores[folder]

    def start_at(self, folder: str) -> None:
        """For a folder that the user named. Outside a repository, or if it is itself ignored, nothing above counts."""
        above = [folder, *map(str, Path(folder).parents)]
        top = next((index for index, path in enumerate(above) if os.path.exists(os.path.join(path, ".git"))), None)
        if top is None or any(self.is_ignored(path, os.sep) for path in above[:top]):
            self._ignores[os.path.dirname(folder)] = []
            self._ignores.pop(folder, None)

    def is_excluded(self, path: str, ending: str = "") -> bool:
        """``ending`` is a slash for a folder."""
        return self._excluded is not None and self._excluded.match_file(os.path.relpath(path, self._root) + ending)

    def is_ignored(self, path: str, ending: str = "") -> bool:
        for folder, spec in self._ignores_in(os.path.dirname(path)) if self._uses_gitignore else ():
            if (verdict := spec.check_file(path[len(folder) :].lstrip(os.sep) + ending).include) is not None:
                return verdict
        return False
