"""Find the native files that the package carries, and load the core."""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path

from cudnn_shim.environment.locate import FALLBACK_VARIABLE, find_cudnn
from cudnn_shim.errors import ShimError
from cudnn_shim.system import names, process

PREFIX = "ccompat8_"
"""The core's exports with this prefix number statuses as cuDNN 8 does."""


def built_file(package: str, name: str) -> Path:
    """Find a file that the build put into a package. An editable install keeps those apart from the sources."""
    candidates = [Path(folder, name) for folder in sys.modules[package].__path__]
    candidates += [Path(entry, package, name) for entry in sys.path]
    if found := next(filter(Path.exists, candidates), None):
        return found.absolute()
    raise ShimError(f"{package}/{name} has not been built. Install the package with pip.")


def native_folder() -> Path:
    """Return the folder with ``lib`` and ``include``."""
    if sys.platform not in ("linux", "win32"):
        raise ShimError("the shim runs on Linux and Windows. On this system, scan, explain, doctor and vendor work.")
    try:
        return built_file("cudnn_shim", "native/include").parent
    except ShimError:
        raise ShimError(
            "this copy of cudnn-compat was built with no C++ compiler, so it lacks the shim. "
            "Install one of its wheels, or on Linux install g++ and then cudnn-compat again."
        ) from None


@cache
def library_folder() -> Path:
    """Return the folder with the core and the drop-in."""
    return native_folder() / names.LIBRARY_FOLDER


@cache
def load() -> ctypes.CDLL:
    folder = library_folder()
    # Under `run`, or beside an installed drop-in, the process already has a core. It must not get a second one.
    is_loaded = any(path.name == names.CORE for path in process.mapped_files())
    core = process.load_library(names.CORE if is_loaded else folder / names.CORE)
    core.ccompat_offer_library(os.fsencode(os.environ.get(FALLBACK_VARIABLE) or find_cudnn().library))
    core.ccompat_refusal_reason.restype = ctypes.c_char_p
    return core


def refusal_reason(function: str) -> str:
    """Return why the core refused this thread's last call of a function, or "" if cuDNN 9 refused it."""
    reason: bytes | None = load().ccompat_refusal_reason(function.encode())
    return (reason or b"").decode()
