"""The settings of the dynamic loader: its search path, its cache and its preloads."""

import os
import platform
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from cudnn_shim.system import process
from cudnn_shim.system.names import IS_WINDOWS

PATH_VARIABLE = "PATH" if IS_WINDOWS else "LD_LIBRARY_PATH"
PRELOAD_VARIABLE = "LD_PRELOAD"
_TUNABLES_VARIABLE = "GLIBC_TUNABLES"
_EXECUTABLE_STACK = "glibc.rtld.execstack=2"


def library_path() -> list[Path]:
    """Return the folders of the search path. An empty entry means the working folder."""
    value = os.environ.get(PATH_VARIABLE)
    return [Path(entry) for entry in re.split(";" if IS_WINDOWS else "[:;]", value)] if value else []


def with_entries(variable: str, first: list[str], last: list[str]) -> dict[str, str]:
    """Return a variable that lists paths, with entries added before and after those that it has."""
    present = os.environ[variable].split(os.pathsep) if os.environ.get(variable) else []
    before, after = ([entry for entry in dict.fromkeys(new) if entry not in present] for new in (first, last))
    return {variable: os.pathsep.join([*before, *present, *after])} if before or after else {}


def searching_first(folder: Path) -> dict[str, str]:
    """Return the variable that puts a folder at the start of the loader's search path."""
    entries = [str(folder), os.environ.get(PATH_VARIABLE)]
    return {PATH_VARIABLE: os.pathsep.join(filter(None, entries))}


def preloads() -> list[Path]:
    return [Path(entry) for entry in re.split("[ :]", os.environ.get(PRELOAD_VARIABLE, "")) if entry]


@cache
def cached_libraries() -> list[Path]:
    """Return the libraries that ``ldconfig`` knows."""
    ldconfig = shutil.which("ldconfig", path="/sbin:/usr/sbin:/usr/bin")
    if IS_WINDOWS or not ldconfig:
        return []
    listing = subprocess.run([ldconfig, "-p"], capture_output=True, check=False).stdout
    return [Path(os.fsdecode(path)) for path in re.findall(rb"=> (.+)", listing)]


@cache
def lib_token() -> str:
    """Return what ``$LIB`` stands for in a run path, which is where the system keeps its C library."""
    for library in process.mapped_files():
        if match := re.search(r"/(lib(?:64|/[\w-]+-linux-gnu)?)/libc[.-][\d.so]+$", library.as_posix()):
            return match[1]
    return "lib"


def default_folders() -> list[Path]:
    """Return the folders that the loader searches last."""
    if IS_WINDOWS:
        return [Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32")]
    folders = [lib_token()] if lib_token() == "lib64" else [lib_token(), "lib"]
    return [Path(top, folder) for folder in folders for top in ("/", "/usr")]


def glibc_version() -> tuple[int, ...]:
    """Return the release of the C library, or an empty tuple if that is not glibc."""
    name, version = ("", "") if IS_WINDOWS else platform.libc_ver()
    return tuple(map(int, version.split(".")[:2])) if name == "glibc" else ()


def refuses_executable_stacks() -> bool:
    """Return whether a running program cannot open a library that asks for an executable stack."""
    return glibc_version() >= (2, 41) and _EXECUTABLE_STACK not in os.environ.get(_TUNABLES_VARIABLE, "")


def allowing_executable_stacks() -> dict[str, str]:
    return with_entries(_TUNABLES_VARIABLE, [], [_EXECUTABLE_STACK])
