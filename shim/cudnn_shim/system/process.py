"""What this process has loaded, how it loads more, and how it becomes another program."""

import _ctypes
import ctypes
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NoReturn

from cudnn_shim.system import names

_MAPPED_FILE = re.compile(rb"^\S+ \S+ \S+ \S+ \S+ +(/.*?)(?: \(deleted\))?$", re.MULTILINE)


def mapped_files() -> list[Path]:
    """Return the files that this process has loaded."""
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32")
        modules = (ctypes.c_void_p * 4096)()
        kernel.K32EnumProcessModules(
            ctypes.c_void_p(-1), modules, ctypes.sizeof(modules), ctypes.byref(ctypes.c_uint())
        )
        name = ctypes.create_unicode_buffer(32768)
        handles = map(ctypes.c_void_p, filter(None, modules))
        return [Path(name.value) for handle in handles if kernel.GetModuleFileNameW(handle, name, len(name))]
    paths = _MAPPED_FILE.findall(Path("/proc/self/maps").read_bytes())
    return [Path(os.fsdecode(path)) for path in dict.fromkeys(paths)]


def load_library(library: Path | str) -> ctypes.CDLL:
    """Load a library by path or by name. Its symbols stay out of the global scope."""
    return ctypes.CDLL(str(library))


def add_name(library: Path, name: str, our_folder: Path) -> None:
    """Make the loader answer one more name with a library that is loaded.

    The loader remembers each name under which it has found a file. So a helper that searches its own folder is loaded
    through a link in a temporary folder, and asks for a link there that has the name.
    """
    if sys.platform != "win32":
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, name).symlink_to(library)
            Path(folder, names.REDIRECTOR).symlink_to(our_folder / names.REDIRECTOR)
            helper = load_library(Path(folder, names.REDIRECTOR))
            helper.ccompat_open_beside(name.encode())
            _ctypes.dlclose(helper._handle)


@cache
def driver() -> ctypes.CDLL:
    """Load NVIDIA's driver. This raises OSError where it is not installed."""
    return load_library(names.DRIVER)


class _HeapCounters(ctypes.Structure):
    _fields_ = (("before", ctypes.c_int * 7), ("in_use", ctypes.c_uint), ("after", ctypes.c_int * 2))


class _HeapEntry(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_uint32),
        ("overhead_and_region", ctypes.c_uint16),
        ("flags", ctypes.c_uint16),
        ("rest", ctypes.c_uint64 * 3),
    )


def heap_bytes() -> int:
    """Return the number of bytes that the C allocator has handed out."""
    if sys.platform == "win32":
        is_in_use = 4
        kernel = ctypes.WinDLL("kernel32")
        kernel.GetProcessHeap.restype = ctypes.c_void_p
        heap = ctypes.c_void_p(kernel.GetProcessHeap())
        entry = _HeapEntry()
        total = 0
        while kernel.HeapWalk(heap, ctypes.byref(entry)):
            total += entry.size if entry.flags & is_in_use else 0
        return total
    return int(_mallinfo()().in_use)


@cache
def _mallinfo() -> Callable[[], _HeapCounters]:
    function = ctypes.CDLL(None).mallinfo
    function.restype = _HeapCounters
    return function


def users_environment() -> dict[str, str]:
    """Return the environment without the LC_CTYPE that Python sets for itself in the C locale."""
    environment = dict(os.environ)
    if sys.platform != "win32" and environment.pop("LC_CTYPE", ""):
        given = re.search(rb"(?:^|\0)LC_CTYPE=([^\0]*)", Path("/proc/self/environ").read_bytes())
        environment |= {"LC_CTYPE": os.fsdecode(given[1])} if given else {}
    return environment


def become(program: Path, command: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    """Replace this process with a program, so that signals and the exit status need no passing on."""
    if sys.platform == "win32":
        # Windows cannot replace a process. Ctrl+C reaches the child by itself, so this one only waits.
        signal.signal(signal.SIGINT, lambda _signal, _frame: None)
        status = subprocess.call([str(program), *command[1:]], env=environment)
        sys.exit(ctypes.c_int(status).value)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(program, list(command), environment)
