"""Find cuDNN 9 and CUDA's headers, without loading either. docs/loading.md gives the order."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from cudnn_shim.errors import CudnnNotFoundError, ShimError

VARIABLE = "CUDNN_COMPAT_LIBRARY"
LIBRARY = "libcudnn.so.9"
_INSTALL = "pip install nvidia-cudnn-cu12 (or nvidia-cudnn-cu13, for CUDA 13)"


@dataclass(frozen=True)
class Install:
    library: Path
    """The real file, symlinks resolved. The sub-libraries are beside it."""

    def include(self) -> Path:
        """The folder with this install's headers."""
        folder = self.library.parent
        # Debian keeps /usr/lib/TRIPLET's headers in /usr/include/TRIPLET.
        candidates = [folder.parent / "include", folder.parent.parent / "include" / folder.name]
        candidates.append(candidates[-1].parent)
        for candidate in candidates:
            version = candidate / "cudnn_version.h"
            if version.is_file() and re.search(rb"#define\s+CUDNN_MAJOR\s+9\b", version.read_bytes()):
                return candidate
        raise CudnnNotFoundError(
            f"{self.library} has no headers in {', '.join(map(str, candidates))}.\n"
            f"Install its development package, or a wheel, which has both: {_INSTALL}."
        )


def _from_variables(*names: str) -> list[Path]:
    return [Path(part) for name in names for part in os.environ.get(name, "").split(os.pathsep) if part]


def _loaded() -> Iterator[Path]:
    mapped = re.findall(rb" (/.*/libcudnn\.so\.9[.\d]*)$", Path("/proc/self/maps").read_bytes(), re.MULTILINE)
    return (Path(os.fsdecode(path)) for path in mapped)


def _site_folders() -> list[Path]:
    return [Path(entry, "nvidia") for entry in sys.path if entry and Path(entry, "nvidia").is_dir()]


def _wheels() -> list[Path]:
    folders = _site_folders() or [Path(sysconfig.get_path("purelib"), "nvidia")]
    return [folder / "cudnn" / "lib" / LIBRARY for folder in folders]


def _prefixes() -> list[Path]:
    return [*_from_variables("CONDA_PREFIX"), Path(sys.prefix)]


def _toolkits() -> list[Path]:
    nvcc = [Path(found).resolve().parents[1]] if (found := shutil.which("nvcc")) else []
    return [*_from_variables("CUDA_HOME", "CUDA_PATH"), *nvcc, Path("/usr/local/cuda")]


def _system() -> Iterator[Path]:
    yield from (folder / LIBRARY for folder in _from_variables("LD_LIBRARY_PATH"))
    if ldconfig := shutil.which("ldconfig", path="/sbin:/usr/sbin:/usr/bin"):
        cache = subprocess.run([ldconfig, "-p"], capture_output=True, check=False).stdout
        yield from (Path(os.fsdecode(path)) for path in re.findall(rb"\slibcudnn\.so\.9 .*=> (.+)", cache))
    yield from (toolkit / "lib64" / LIBRARY for toolkit in _toolkits())


_STEPS: dict[str, Callable[[], Iterable[Path]]] = {
    "already loaded": _loaded,
    "wheels": _wheels,
    "conda": lambda: [prefix / "lib" / LIBRARY for prefix in _prefixes()],
    "the loader's cache and paths": _system,
}


def library_at(path: Path, origin: str) -> Path:
    """The real file behind a path that the user gave."""
    if not path.is_file():
        raise CudnnNotFoundError(f"{origin} is {path}, which is not a file. Give the path of the library itself.")
    with path.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            raise CudnnNotFoundError(f"{origin} is {path}, which is not a shared library.")
    return path.resolve()


def is_cudnn_9(library: Path) -> bool:
    """Whether a file calls itself cuDNN 9's main library, whatever its name. Ours only looks for one."""
    contents = library.read_bytes()
    return LIBRARY.encode() + b"\0" in contents and b"ccompat8_" not in contents


def _chosen(value: str) -> Install:
    library = library_at(Path(value), VARIABLE)
    if not is_cudnn_9(library):
        raise CudnnNotFoundError(f"{VARIABLE} is {value}, which is not cuDNN 9. Set it to a {LIBRARY}, or unset it.")
    if (loaded := next(_loaded(), library)).resolve() != library:
        raise CudnnNotFoundError(
            f"{VARIABLE} is {value}, but this process has loaded {loaded}. "
            "Two installs cannot share a process: unset the variable, or load that one first."
        )
    return Install(library)


def find_cudnn() -> Install:
    if value := os.environ.get(VARIABLE):
        return _chosen(value)
    report = [f"  {VARIABLE}: not set"]
    for step, candidates in _STEPS.items():
        tried = []
        for candidate in candidates():
            if candidate.is_file() and is_cudnn_9(candidate):
                return Install(candidate.resolve())
            tried.append(f"{candidate} (not cuDNN 9)" if candidate.is_file() else str(candidate.parent))
        report.append(f"  {step}: {', '.join(dict.fromkeys(tried)) or 'none'}")
    cure = f"Install it with {_INSTALL}, or set {VARIABLE} to the path of a {LIBRARY}."
    raise CudnnNotFoundError("\n".join(["found no cuDNN 9. Looked at:", *report, cure]))


def find_cuda_includes() -> list[Path]:
    """The folders with ``cuda_runtime.h`` and its ``crt/``. CUDA 12's wheels keep the two apart."""
    choices = [[toolkit / "include"] for toolkit in _toolkits()]
    for prefix in _prefixes():
        choices += [[folder] for folder in (prefix / "include", *prefix.glob("targets/*/include"))]
    for site in _site_folders():
        choices += [[folder] for folder in sorted(site.glob("cu[0-9]*/include"), reverse=True)]
        choices.append([site / "cuda_runtime" / "include", site / "cuda_nvcc" / "include"])
    choices.append([Path("/usr/include")])
    for folders in choices:
        if (folders[0] / "cuda_runtime.h").is_file() and (folders[-1] / "crt").is_dir():
            return folders
    tried = ", ".join(dict.fromkeys(str(folders[0]) for folders in choices))
    raise ShimError(
        f"found no CUDA headers, which cuDNN's include. Looked at: {tried}.\n"
        "Set CUDA_HOME to a CUDA toolkit, or pip install nvidia-cuda-runtime-cu12 nvidia-cuda-nvcc-cu12."
    )
