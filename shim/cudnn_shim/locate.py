"""Find cuDNN 9 and CUDA's headers, without loading either. docs/loading.md gives the order."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from mmap import ACCESS_READ, mmap
from pathlib import Path

from cudnn_shim.errors import CudnnNotFoundError, ShimError

VARIABLE = "CUDNN_COMPAT_LIBRARY"
FALLBACK_VARIABLE = "CUDNN_COMPAT_FALLBACK"  # how `run` hands its find to the core
LIBRARY = "libcudnn.so.9"
INSTALL_COMMAND = "pip install nvidia-cudnn-cu12 (or nvidia-cudnn-cu13, for CUDA 13)"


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
            f"Install its development package, or a wheel, which has both: {INSTALL_COMMAND}."
        )


def _from_variables(*names: str) -> list[Path]:
    return [Path(part) for name in names for part in os.environ.get(name, "").split(os.pathsep) if part]


def mapped_files() -> list[Path]:
    """The files that this process has loaded."""
    paths = re.findall(
        rb"^\S+ \S+ \S+ \S+ \S+ +(/.*?)(?: \(deleted\))?$", Path("/proc/self/maps").read_bytes(), re.MULTILINE
    )
    return [Path(os.fsdecode(path)) for path in dict.fromkeys(paths)]


def _loaded() -> Iterator[Path]:
    return (path for path in mapped_files() if re.fullmatch(r"libcudnn\.so\.9[.\d]*", path.name))


def site_folders(environments: Sequence[Path] = ()) -> list[Path]:
    """Where wheels are installed: in the given environments, on this Python's path, and in the active environment."""

    def inside(prefixes: Iterable[Path]) -> Iterator[Path]:
        return (site for prefix in prefixes for site in sorted(prefix.glob("lib/python3*/*-packages")))

    own = (Path(entry) for entry in sys.path if entry and Path(entry, "nvidia").is_dir())
    active = inside(_from_variables("VIRTUAL_ENV", "CONDA_PREFIX"))
    return list(dict.fromkeys([*inside(environments), *own, Path(sysconfig.get_path("purelib")), *active]))


def _prefixes() -> list[Path]:
    return [*_from_variables("CONDA_PREFIX"), Path(sys.prefix)]


def _toolkits() -> list[Path]:
    nvcc = [Path(found).resolve().parents[1]] if (found := shutil.which("nvcc")) else []
    return [*_from_variables("CUDA_HOME", "CUDA_PATH"), *nvcc, Path("/usr/local/cuda")]


def library_path() -> list[Path]:
    return _from_variables("LD_LIBRARY_PATH")


@cache
def loader_cache() -> list[Path]:
    """The libraries that ``ldconfig`` knows."""
    ldconfig = shutil.which("ldconfig", path="/sbin:/usr/sbin:/usr/bin")
    listing = subprocess.run([ldconfig, "-p"], capture_output=True, check=False).stdout if ldconfig else b""
    return [Path(os.fsdecode(path)) for path in re.findall(rb"=> (.+)", listing)]


def places(environments: Sequence[Path] = ()) -> dict[str, list[Path]]:
    """The folders that may hold a cuDNN, in the order of the search."""
    cached = (path.parent for path in loader_cache() if path.name.startswith("libcudnn"))
    return {
        "wheels": [site / "nvidia" / "cudnn" / "lib" for site in site_folders(environments)],
        "conda": [
            prefix / "lib" for prefix in (*(e for e in environments if (e / "conda-meta").is_dir()), *_prefixes())
        ],
        "the system": [*library_path(), *cached, *(toolkit / "lib64" for toolkit in _toolkits())],
    }


def cuda_major(folder: Path) -> int | None:
    """The CUDA that the cuDNN in a folder was built for, by the cuBLAS that it opens."""
    for library in (*folder.glob("libcudnn_adv.so.9"), *folder.glob("libcudnn_ops_infer.so.8")):
        with (
            suppress(OSError, ValueError),
            library.open("rb") as file,
            mmap(file.fileno(), 0, access=ACCESS_READ) as data,
        ):
            if match := re.search(rb"libcublasLt\.so\.(\d+)", data):
                return int(match[1])
    return None


def _preferred(finds: list[Path]) -> Path:
    """The first, unless this process has loaded a CUDA and a later find was built for that one."""
    names = " ".join(path.name for path in mapped_files())
    majors = {int(major) for major in re.findall(r"\blib(?:cudart|cublas)\.so\.(\d+)", names)} if finds[1:] else set()
    return next((find for find in finds if majors and cuda_major(find.parent) in majors), finds[0])


def library_at(path: Path, origin: str) -> Path:
    """The real file behind a path that the user gave."""
    if not path.is_file():
        raise CudnnNotFoundError(f"{origin} is {path}, which is not a file. Give the path of the library itself.")
    with path.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            raise CudnnNotFoundError(f"{origin} is {path}, which is not a shared library.")
    return path.resolve()


def is_ours(library: Path) -> bool:
    """Whether a library is the core or a drop-in. Their symbols come near the start of the file."""
    with library.open("rb") as file:
        return b"ccompat8_" in file.read(1 << 18)


def is_cudnn_9(library: Path) -> bool:
    """Whether a file calls itself cuDNN 9's main library, whatever its name."""
    return not is_ours(library) and LIBRARY.encode() + b"\0" in library.read_bytes()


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


def find_cudnn(environments: Sequence[Path] = ()) -> Install:
    """``environments`` are other Python environments to look in first, such as that of a program to be run."""
    if value := os.environ.get(VARIABLE):
        return _chosen(value)
    if loaded := next(_loaded(), None):
        return Install(loaded)
    searched = places(environments)
    files = [folder / LIBRARY for folders in searched.values() for folder in folders]
    if finds := list(dict.fromkeys(file.resolve() for file in files if file.is_file() and is_cudnn_9(file))):
        return Install(_preferred(finds))
    report = [f"  {step}: {', '.join(map(str, dict.fromkeys(folders)))}" for step, folders in searched.items()]
    report += [f"  {file} is not cuDNN 9" for file in files if file.is_file()]
    cure = f"Install it with {INSTALL_COMMAND}, or set {VARIABLE} to the path of a {LIBRARY}."
    start = ["found no cuDNN 9. Looked at:", f"  {VARIABLE}: not set", "  already loaded: none"]
    raise CudnnNotFoundError("\n".join([*start, *report, cure]))


def find_cuda_includes() -> list[Path]:
    """The folders with ``cuda_runtime.h`` and its ``crt/``. CUDA 12's wheels keep the two apart."""
    choices = [[toolkit / "include"] for toolkit in _toolkits()]
    for prefix in _prefixes():
        choices += [[folder] for folder in (prefix / "include", *prefix.glob("targets/*/include"))]
    for site in (folder / "nvidia" for folder in site_folders()):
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
