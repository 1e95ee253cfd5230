"""The native files that the package carries, and the core among them, loaded."""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path

from cudnn_shim.errors import ShimError
from cudnn_shim.locate import FALLBACK_VARIABLE, find_cudnn, mapped_files

PREFIX = "ccompat8_"
"""Of the core's exports that number statuses as cuDNN 8 does."""


def built_file(package: str, name: str) -> Path:
    """Something that the build put into a package. An editable install keeps that apart from the sources."""
    candidates = [Path(folder, name) for folder in sys.modules[package].__path__]
    candidates += [Path(entry, package, name) for entry in sys.path]
    if found := next(filter(Path.exists, candidates), None):
        return found.absolute()
    raise ShimError(f"{package}/{name} has not been built. Install the package with pip.")


def native_folder() -> Path:
    """The folder with ``lib`` and ``include``."""
    if sys.platform != "linux":
        raise ShimError("the shim runs on Linux only. On this system, scan and explain work.")
    return built_file("cudnn_shim", "native")


@cache
def load() -> ctypes.CDLL:
    folder = native_folder() / "lib"
    # By name first: under `run`, or beside an installed drop-in, the process has a core, and must not have two.
    name = "libcudnn_compat.so"
    is_loaded = any(path.name == name for path in mapped_files())
    core = ctypes.CDLL(name if is_loaded else str(folder / name))
    core.ccompat_offer_library(os.fsencode(os.environ.get(FALLBACK_VARIABLE) or find_cudnn().library))
    core.ccompat_refusal_reason.restype = ctypes.c_char_p
    return core


def refusal_reason(function: str) -> str:
    """Why the core refused this thread's last call of a function. Empty if it was cuDNN 9 that did."""
    reason: bytes | None = load().ccompat_refusal_reason(function.encode())
    return (reason or b"").decode()
