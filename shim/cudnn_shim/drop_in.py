"""Put the drop-in in front of a program: one to be started, or this process."""

import ctypes
import hashlib
import os
import re
import shutil
import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import cudnn_catalog
from cudnn_shim import core, locate
from cudnn_shim.errors import ShimError

_PRELOAD_SEPARATORS = re.compile("[ :]")


def _libraries(folder: Path) -> list[Path]:
    return [folder / name for name in cudnn_catalog.load().latest(8).libraries]


def _preloadable_folder() -> Path:
    """LD_PRELOAD has no quoting, so a folder with a space or a colon in its path is reached through a link."""
    folder = core.native_folder() / "lib"
    if not _PRELOAD_SEPARATORS.search(str(folder)):
        return folder
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    link = cache.absolute() / "cudnn-compat" / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    if _PRELOAD_SEPARATORS.search(str(link)):
        raise ShimError(f"cannot preload from {folder}. Set XDG_CACHE_HOME to a path with no space or colon.")
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(folder)
    return link


def environment_for(program: Path) -> dict[str, str]:
    """Only preloading wins against a DT_RPATH. The user's own preloads stay first, as sanitizers need."""
    preloads = [os.environ.get("LD_PRELOAD", ""), *map(str, _libraries(_preloadable_folder()))]
    # A program in a Python environment should get that environment's cuDNN 9, which its other packages will load too.
    cudnn = locate.find_cudnn([program.absolute().parent.parent])
    chosen = {locate.VARIABLE: str(cudnn.library)} if os.environ.get(locate.VARIABLE) else {}  # it may change folder
    preload = ":".join(dict.fromkeys(filter(None, _PRELOAD_SEPARATORS.split(":".join(preloads)))))
    return {**os.environ, **chosen, "LD_PRELOAD": preload, locate.FALLBACK_VARIABLE: str(cudnn.library)}


def _start_trace(trace: Path) -> None:
    """A trace grows over any number of runs. Any other file is left alone."""
    with trace.open("a+b") as file:
        file.seek(0)
        if (start := file.read(10)) and start != b'{"format":':
            raise ShimError(f"{trace} exists, and is not a trace.")


def run(command: Sequence[str], trace: Path | None = None) -> NoReturn:
    """Become the command, so that signals and the exit status need no passing on."""
    core.native_folder()
    if not (program := shutil.which(command[0])):
        raise ShimError(f"cannot run {command[0]}: no such command, or it is not executable.")
    environment = environment_for(Path(program))
    if trace:
        _start_trace(trace)
        environment["CUDNN_COMPAT_TRACE"] = str(trace.absolute())
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execve(program, list(command), environment)
    except OSError as error:
        raise ShimError(f"cannot run {command[0]}: {error.strerror}.") from error


def _real_cudnn_8() -> list[Path]:
    """A dispatcher that a wheel carries under another name is harmless: it will open our sub-libraries."""
    old = (path for path in locate.mapped_files() if re.fullmatch(r"libcudnn(_[a-z_]+)?\.so\.8[.\d]*", path.name))
    return [path for path in old if path.exists() and not locate.is_ours(path)]


def load() -> None:
    """The loader answers a request for a name with the library of that name that it has, wherever that came from."""
    folder = core.native_folder() / "lib"
    if real := _real_cudnn_8():
        raise ShimError(
            f"real cuDNN 8 is already loaded ({real[0]}), so the shim cannot take its place. "
            "Make `import cudnn_shim.auto` the first import, or start the program with `cudnn-compat run`."
        )
    core.load()
    for library in _libraries(folder):
        ctypes.CDLL(str(library))
