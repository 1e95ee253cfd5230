"""What the ``exclude`` setting leaves out."""

import os
import re

from cudnn_analyzer.errors import ScanError
from cudnn_analyzer.project.settings import Settings


class Exclusions:
    def __init__(self, settings: Settings) -> None:
        self._root = os.path.abspath(settings.root)
        self._patterns = None
        if settings.exclude:
            from pathspec import GitIgnoreSpec  # It is slow to import, and many scans have no patterns.

            try:
                self._patterns = GitIgnoreSpec.from_lines(settings.exclude)
            except (ValueError, re.error) as error:
                raise ScanError(f"a pattern of exclude is not valid: {error}") from error

    def is_excluded(self, path: str, is_folder: bool = False) -> bool:
        if self._patterns is None:
            return False
        relative = os.path.relpath(path, self._root)
        return self._patterns.match_file(relative + os.sep if is_folder else relative)
