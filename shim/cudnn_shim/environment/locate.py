"""Find cuDNN 9 and CUDA's headers, without loading either. docs/loading.md gives the order."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from mmap import ACCESS_READ, mmap
from pathlib import Path

from cudnn_shim.environment.python_environment import OWN_FOLDER, Environment, sites_under
from cudnn_shim.errors import CudnnNotFoundError, ShimError
from cudnn_shim.system import binaries, loader, names, process

VARIABLE = "CUDNN_COMPAT_LIBRARY"
FALLBACK_VARIABLE = "CUDNN_COMPAT_FALLBACK"  # `run` tells the core which cuDNN 9 it found.
LIBRARY = names.cudnn(9)
DROP_IN = names.cudnn(8)
PATH_FILE = "cudnn9.path"  # `install` tells the core which cuDNN 9 it found, in this file beside it.
INSTALL_COMMAND = "pip install nvidia-cudnn-cu12 (or nvidia-cudnn-cu13, for CUDA 13)"


@dataclass(frozen=True)
class Install:
    library: Path
    """This is the real file, with symlinks resolved. The sub-libraries are beside it."""

    def include(self) -> Path:
        """Return the folder with this install's headers."""
        folder = self.library.parent
        # Debian keeps /usr/lib/TRIPLET's headers in /usr/include/TRIPLET.
        candidates = [folder.parent / "include", folder.parent.parent / "include" / folder.name]
        candidates.append(candidates[-1].parent)
        # NVIDIA's installer for Windows has bin/12.9/x64 and include/12.9.
        candidates += [folder.parent.parent.parent / "include" / folder.parent.name] if names.IS_WINDOWS else []
        for candidate in candidates:
            version = candidate / "cudnn_version.h"
            if version.is_file() and re.search(rb"#define\s+CUDNN_MAJOR\s+9\b", version.read_bytes()):
                return candidate
        raise CudnnNotFoundError(
            f"{self.library} has no headers in {', '.join(map(str, candidates))}.\n"
            f"Install its development package, or a wheel, which has both: {INSTALL_COMMAND}."
        )


def _from_variables(*variables: str) -> list[Path]:
    return [Path(part) for name in variables for part in os.environ.get(name, "").split(os.pathsep) if part]


def _has_parts(library: Path) -> bool:
    """On Windows a package may carry the main library alone, under its own name."""
    return not names.IS_WINDOWS or library.with_name(names.cudnn(9, "graph")).exists()


def _loaded() -> Iterator[Path]:
    return (path for path in process.mapped_files() if path.name.startswith(LIBRARY) and _has_parts(path))


def site_folders(environments: Sequence[Path] = ()) -> list[Path]:
    """Return the package folders of the given environments, of this Python, and of the active environment."""

    given = (site for prefix in environments for site in sites_under(prefix))
    active = (site for prefix in _from_variables("VIRTUAL_ENV", "CONDA_PREFIX") for site in sites_under(prefix))
    own = Environment.own().sites
    # The folders of PYTHONPATH come before the environment's own, as they do for Python.
    in_order = sorted(own, key=lambda site: sys.path.index(str(site)) if str(site) in sys.path else len(sys.path))
    return list(dict.fromkeys([*given, *in_order, *active]))


def wheel_folders(site: Path, wheel: str) -> list[Path]:
    """Return the library folders of NVIDIA's wheels that match a pattern. On Windows, PyTorch carries its own."""
    patterns = [f"{top}nvidia/{wheel}/{names.LIBRARY_FOLDER}" for top in (f"{OWN_FOLDER}/", "")]
    patterns += [f"nvidia/{wheel}/bin/x86_64", "torch/lib"] if names.IS_WINDOWS else []
    return [folder for pattern in patterns for folder in sorted(site.glob(pattern))]


def conda_folders(environments: Sequence[Path] = ()) -> list[Path]:
    prefixes = [*environments, *_prefixes()]
    named = _from_variables("CONDA_PREFIX")
    in_conda = [prefix for prefix in prefixes if prefix in named or (prefix / "conda-meta").is_dir()]
    return [prefix / ("Library/bin" if names.IS_WINDOWS else "lib") for prefix in dict.fromkeys(in_conda)]


def _prefixes() -> list[Path]:
    return [*_from_variables("CONDA_PREFIX"), Path(sys.prefix)]


def _toolkits() -> list[Path]:
    nvcc = [Path(found).resolve().parents[1]] if (found := shutil.which("nvcc")) else []
    return [*_from_variables("CUDA_HOME", "CUDA_PATH"), *nvcc, Path("/usr/local/cuda")]


def _system_folders() -> list[Path]:
    if names.IS_WINDOWS:
        # NVIDIA's installer makes a folder for each release of cuDNN, and in it one for each of CUDA.
        top = Path(os.environ.get("PROGRAMFILES", "C:/Program Files"), "NVIDIA", "CUDNN")
        installed = [file.parent for file in top.glob(f"v*/bin/**/{LIBRARY}")]
        installed.sort(key=lambda folder: [int(number) for number in re.findall(r"\d+", str(folder))], reverse=True)
        return [*loader.library_path(), *installed, *(toolkit / "bin" for toolkit in _toolkits())]
    cached = (path.parent for path in loader.cached_libraries() if path.name.startswith("libcudnn"))
    return [*loader.library_path(), *cached, *(toolkit / "lib64" for toolkit in _toolkits())]


def places(environments: Sequence[Path] = ()) -> dict[str, list[Path]]:
    """Return the folders that may hold a cuDNN, in the order of the search."""
    usual = Path("nvidia", "cudnn", names.LIBRARY_FOLDER)
    return {
        "wheels": [
            folder for site in site_folders(environments) for folder in wheel_folders(site, "cudnn") or [site / usual]
        ],
        "conda": conda_folders(environments) or [Path(sys.prefix, "lib")],
        "the system": _system_folders(),
    }


@cache
def cublas_of(library: Path) -> list[str]:
    """Return the name of the cuBLASLt that one of cuDNN's parts opens, if it opens one."""
    with suppress(OSError, ValueError), library.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
        pattern = rb"cublasLt64_\d+\.dll" if library.suffix == ".dll" else rb"libcublasLt\.so\.\d+"
        if match := re.search(pattern, data):
            return [match[0].decode()]
    return []


def cuda_major(folder: Path) -> int | None:
    """Return the CUDA that the cuDNN in a folder was built for, going by the cuBLAS that it opens."""
    parts = (folder / names.cudnn(9, "adv"), folder / names.cudnn(8, "ops_infer"))
    return next((cuda for part in parts for name in cublas_of(part) for cuda in names.cuda_majors(name)), None)


def told_to_core(folder: Path, offered: Path | None) -> Path | None:
    """Return the cuDNN 9 that the core in a folder is told to use. Without one it asks the loader."""
    remembered = folder / PATH_FILE
    text = os.fsdecode(remembered.read_bytes()).strip() if remembered.is_file() else ""
    choices = [*_from_variables(VARIABLE), offered, *_from_variables(FALLBACK_VARIABLE), folder / text]
    return next((choice for choice in choices if choice and choice.is_file()), None)


def _preferred(finds: list[Path]) -> Path:
    """Return the first find, unless this process has loaded a CUDA and a later find was built for that one."""
    if len(finds) == 1:
        return finds[0]
    loaded = (path.name for path in process.mapped_files())
    majors = {int(match[1]) for name in loaded if (match := re.search(r"cu(?:dart|blas)(?:\.so\.|64_)(\d\d)", name))}
    return next((find for find in finds if majors and cuda_major(find.parent) in majors), finds[0])


def library_at(path: Path, origin: str) -> Path:
    """Return the real file behind a path that the user gave."""
    if not path.is_file():
        raise CudnnNotFoundError(f"{origin} is {path}, which is not a file. Give the path of the library itself.")
    with path.open("rb") as file:
        if not binaries.is_binary(file.read(4)):
            raise CudnnNotFoundError(f"{origin} is {path}, which is not a shared library.")
    return path.resolve()


def is_ours(library: Path) -> bool:
    """Return whether a library is the core or a drop-in. Their symbols come near the start of the file."""
    with library.open("rb") as file:
        return b"ccompat8_" in file.read(1 << 20)


def is_cudnn(library: Path, major: int) -> bool:
    """Return whether a file calls itself a major version's main library, whatever its name. Ours do not count."""
    return not is_ours(library) and names.cudnn(major).encode() + b"\0" in library.read_bytes()


def _chosen(value: str) -> Install:
    library = library_at(Path(value), VARIABLE)
    if not is_cudnn(library, 9):
        raise CudnnNotFoundError(f"{VARIABLE} is {value}, which is not cuDNN 9. Set it to a {LIBRARY}, or unset it.")
    if (loaded := next(_loaded(), library)).resolve() != library:
        raise CudnnNotFoundError(
            f"{VARIABLE} is {value}, but this process has loaded {loaded}. "
            "Two installs cannot share a process: unset the variable, or load that one first."
        )
    return Install(library)


def find_cudnn(environments: Sequence[Path] = ()) -> Install:
    """Find cuDNN 9. ``environments`` are searched before this Python's own, and are those of programs to be run."""
    if value := os.environ.get(VARIABLE):
        return _chosen(value)
    if loaded := next(_loaded(), None):
        return Install(loaded)
    searched = places(environments)
    files = [folder / LIBRARY for folders in searched.values() for folder in folders]
    if finds := list(
        dict.fromkeys(file.resolve() for file in files if file.is_file() and is_cudnn(file, 9) and _has_parts(file))
    ):
        return Install(_preferred(finds))
    report = [f"  {step}: {', '.join(map(str, dict.fromkeys(folders)))}" for step, folders in searched.items()]
    report += [f"  {file} is not cuDNN 9" for file in files if file.is_file()]
    cure = f"Install it with {INSTALL_COMMAND}, or set {VARIABLE} to the path of a {LIBRARY}."
    start = ["found no cuDNN 9. Looked at:", f"  {VARIABLE}: not set", "  already loaded: none"]
    raise CudnnNotFoundError("\n".join([*start, *report, cure]))


def find_cuda_includes() -> list[Path]:
    """Return the folders with ``cuda_runtime.h`` and its ``crt/``. CUDA 12's wheels keep the two apart."""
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
