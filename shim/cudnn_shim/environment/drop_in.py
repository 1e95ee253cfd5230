"""Put the drop-in in front of a program: one to be started, or this process."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import cudnn_catalog
from cudnn_shim import core
from cudnn_shim.environment import locate
from cudnn_shim.errors import ShimError
from cudnn_shim.system import loader, names, process


def _libraries(folder: Path) -> list[Path]:
    return [folder / name for name in cudnn_catalog.load().latest(8).libraries]


def _preloadable_folder() -> Path:
    """Return the drop-in's folder, or a link to it if the loader cannot preload from its path."""
    folder = core.native_folder() / "lib"
    if loader.can_preload(folder):
        return folder
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    link = cache.absolute() / "cudnn-compat" / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    if not loader.can_preload(link):
        raise ShimError(f"cannot preload from {folder}. Set XDG_CACHE_HOME to a path with no space or colon.")
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(folder)
    return link


def environment_for(program: Path) -> dict[str, str]:
    """Return the variables that put the drop-in in front of a program. Only preloading wins against a DT_RPATH."""
    environment = os.environ | loader.preloading(_libraries(_preloadable_folder()))
    # A program in a Python environment should get that environment's cuDNN 9, which its other packages will load too.
    cudnn = locate.find_cudnn([program.absolute().parent.parent])
    environment[locate.FALLBACK_VARIABLE] = str(cudnn.library)
    if os.environ.get(locate.VARIABLE):
        # The path becomes absolute, because the program may change its working folder.
        environment[locate.VARIABLE] = str(cudnn.library)
    return environment


def _start_trace(trace: Path) -> None:
    """Make sure that a file is new or is a trace, since the program will add to it."""
    with trace.open("a+b") as file:
        file.seek(0)
        if (start := file.read(10)) and start != b'{"format":':
            raise ShimError(f"{trace} exists, and is not a trace.")


def run(command: Sequence[str], trace: Path | None = None) -> NoReturn:
    """Replace this process with a command that has the drop-in preloaded."""
    core.native_folder()
    if not (program := shutil.which(command[0])):
        raise ShimError(f"cannot run {command[0]}: no such command, or it is not executable.")
    environment = environment_for(Path(program))
    if trace:
        _start_trace(trace)
        environment["CUDNN_COMPAT_TRACE"] = str(trace.absolute())
    try:
        process.become(Path(program), command, environment)
    except OSError as error:
        raise ShimError(f"cannot run {command[0]}: {error.strerror}.") from error


def _real_cudnn_8() -> list[Path]:
    """Return the loaded files of real cuDNN 8. A wheel's renamed dispatcher is harmless: it opens our sub-libraries."""
    old = (path for path in process.mapped_files() if names.is_cudnn_file(path, 8))
    return [path for path in old if path.exists() and not locate.is_ours(path)]


def load() -> None:
    """Load the drop-in. The loader then answers every request for one of cuDNN 8's names with it."""
    folder = core.native_folder() / "lib"
    if real := _real_cudnn_8():
        raise ShimError(
            f"real cuDNN 8 is already loaded ({real[0]}), so the shim cannot take its place. "
            "Make `import cudnn_shim.auto` the first import, or start the program with `cudnn-compat run`."
        )
    core.load()
    for library in _libraries(folder):
        process.load_library(library)
