"""What this process has loaded, how it loads more, and how it becomes another program."""

import ctypes
import os
import re
import signal
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NoReturn

from cudnn_shim.system import names

_MAPPED_FILE = re.compile(rb"^\S+ \S+ \S+ \S+ \S+ +(/.*?)(?: \(deleted\))?$", re.MULTILINE)


def mapped_files() -> list[Path]:
    """Return the files that this process has loaded."""
    paths = _MAPPED_FILE.findall(Path("/proc/self/maps").read_bytes())
    return [Path(os.fsdecode(path)) for path in dict.fromkeys(paths)]


def load_library(library: Path | str) -> ctypes.CDLL:
    """Load a library by path or by name. Its symbols stay out of the global scope."""
    return ctypes.CDLL(str(library))


@cache
def driver() -> ctypes.CDLL:
    """Load NVIDIA's driver. This raises OSError where it is not installed."""
    return load_library(names.DRIVER)


class _HeapCounters(ctypes.Structure):
    _fields_ = (("before", ctypes.c_int * 7), ("in_use", ctypes.c_uint), ("after", ctypes.c_int * 2))


@cache
def _c_library() -> ctypes.CDLL:
    library = ctypes.CDLL(None)
    library.mallinfo.restype = _HeapCounters
    return library


def heap_bytes() -> int:
    """Return the number of bytes that the C allocator has handed out."""
    return int(_c_library().mallinfo().in_use)


def become(program: Path, command: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    """Replace this process with a program, so that signals and the exit status need no passing on."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(program, list(command), environment)
