"""Predict which file the dynamic loader would take for a name."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cudnn_shim import locate
from cudnn_shim.doctor.model import Need


def _expanded(entries: tuple[str, ...], origin: Path) -> list[Path]:
    return [
        Path(os.path.normpath(re.sub(r"\$\{?ORIGIN\}?", lambda _: str(origin), entry))) for entry in entries if entry
    ]


def _candidates(name: str, need: Need | None) -> Iterator[Path]:
    yield from (Path(entry) for entry in re.split("[ :]", os.environ.get("LD_PRELOAD", "")) if Path(entry).name == name)
    folders = locate.library_path()
    if need:
        rpath, runpath = (_expanded(entries, need.folder) for entries in (need.binary.rpath, need.binary.runpath))
        folders = [*folders, *runpath] if runpath else [*rpath, *folders]
        # A library that a wheel carries inherits the path of the extension that loads it, which leads to its folder.
        folders += [need.folder] if need.folder.name.endswith(".libs") else []
    yield from (folder / name for folder in folders)
    yield from (path for path in locate.loader_cache() if path.name == name)
    yield from (Path(folder, name) for folder in ("/usr/lib64", "/usr/lib", f"/usr/lib/{os.uname().machine}-linux-gnu"))


def resolve(name: str, need: Need | None = None) -> Path | None:
    """For the binary of a need, or for one with no run path."""
    return next((path for path in _candidates(name, need) if path.is_file()), None)
