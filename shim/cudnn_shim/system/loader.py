"""The settings of the dynamic loader: its search path, its cache and its preloads."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path

PATH_VARIABLE = "LD_LIBRARY_PATH"
_PRELOAD_VARIABLE = "LD_PRELOAD"
_PRELOAD_SEPARATORS = re.compile("[ :]")


def library_path() -> list[Path]:
    return [Path(entry) for entry in os.environ.get(PATH_VARIABLE, "").split(os.pathsep) if entry]


def searching_first(folder: Path) -> dict[str, str]:
    """Return the variable that puts a folder at the start of the loader's search path."""
    entries = [str(folder), os.environ.get(PATH_VARIABLE)]
    return {PATH_VARIABLE: os.pathsep.join(filter(None, entries))}


def preloads() -> list[str]:
    return [entry for entry in _PRELOAD_SEPARATORS.split(os.environ.get(_PRELOAD_VARIABLE, "")) if entry]


def can_preload(path: Path) -> bool:
    """Return whether a path can stand in the list of preloads, which has no quoting."""
    return not _PRELOAD_SEPARATORS.search(str(path))


def preloading(libraries: Iterable[Path]) -> dict[str, str]:
    """Return the variable that preloads some libraries. The user's own preloads stay first, as sanitizers need."""
    entries = dict.fromkeys([*preloads(), *map(str, libraries)])
    return {_PRELOAD_VARIABLE: ":".join(entries)}


@cache
def cached_libraries() -> list[Path]:
    """Return the libraries that ``ldconfig`` knows."""
    ldconfig = shutil.which("ldconfig", path="/sbin:/usr/sbin:/usr/bin")
    if not ldconfig:
        return []
    listing = subprocess.run([ldconfig, "-p"], capture_output=True, check=False).stdout
    return [Path(os.fsdecode(path)) for path in re.findall(rb"=> (.+)", listing)]


def default_folders() -> list[Path]:
    """Return the folders that the loader searches last."""
    return [Path("/usr/lib64"), Path("/usr/lib"), Path(f"/usr/lib/{os.uname().machine}-linux-gnu")]
