"""Predict which file the dynamic loader would take for a name."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cudnn_shim.environment.doctor.model import Need
from cudnn_shim.system import loader


def _expanded(entries: tuple[str, ...], origin: Path) -> list[Path]:
    return [
        Path(os.path.normpath(re.sub(r"\$\{?ORIGIN\}?", lambda _: str(origin), entry))) for entry in entries if entry
    ]


def _candidates(name: str, need: Need | None) -> Iterator[Path]:
    yield from (Path(entry) for entry in loader.preloads() if Path(entry).name == name)
    folders = loader.library_path()
    if need:
        rpath, runpath = (_expanded(entries, need.folder) for entries in (need.binary.rpath, need.binary.runpath))
        folders = [*folders, *runpath] if runpath else [*rpath, *folders]
        # A library that a wheel carries inherits the path of the extension that loads it, which leads to its folder.
        folders += [need.folder] if need.folder.name.endswith(".libs") else []
    yield from (folder / name for folder in folders)
    yield from (path for path in loader.cached_libraries() if path.name == name)
    yield from (folder / name for folder in loader.default_folders())


def resolve(name: str, need: Need | None = None) -> Path | None:
    """Return the file that the binary of a need would get. With no need, the binary has no run path."""
    return next((path for path in _candidates(name, need) if path.is_file()), None)
