"""List the cuDNNs that are installed, and what is wrong with each by itself."""

import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

import cudnn_catalog
from cudnn_catalog import Version
from cudnn_shim.environment import locate
from cudnn_shim.environment.doctor import loader
from cudnn_shim.environment.doctor.model import Diagnosis, Installation, Problem
from cudnn_shim.system import elf
from cudnn_shim.system.elf import UnreadableError
from cudnn_shim.system.names import CUDNN_FILE

RUN = "cudnn-compat run -- COMMAND"


def pip_install(installation: Installation | None, specifier: str, options: str = "") -> str:
    cuda = (locate.cuda_major(installation.folder) if installation else None) or 12
    return " ".join(filter(None, ["pip install", options, f"'nvidia-cudnn-cu{cuda}{specifier}'"]))


def _reinstall(installation: Installation) -> str:
    same = f"=={installation.version}.*" if installation.version else f"=={installation.major}.*"
    if installation.is_shim:
        return f"cudnn-compat install {shlex.quote(str(installation.folder.parent))}"
    if (installation.folder.parent / "conda-meta").is_dir():
        return f"conda install --force-reinstall 'cudnn={installation.major}'"
    return pip_install(installation, same, "--force-reinstall --no-deps")


def _version_of(path: Path) -> Version | None:
    spelt = path.resolve().name.partition(".so.")[2]
    is_in_name = spelt.count(".") == 2 and spelt.replace(".", "").isdigit()
    return elf.stamped_version(path) or (Version.parse(spelt) if is_in_name else None)


def _in_folder(folder: Path, diagnosis: Diagnosis) -> Iterable[Installation]:
    found: dict[int, Installation] = {}
    disguised = []
    for path in sorted(folder.glob("libcudnn*.so.*")):
        match = CUDNN_FILE.fullmatch(path.name)
        if not match or match["renamed"] or not path.name.endswith(f".so.{match['major']}") or not path.exists():
            continue
        try:
            real = CUDNN_FILE.fullmatch(elf.soname(path))
            if real and real["major"] != match["major"]:
                disguised.append(path)
                continue
            installation = found.setdefault(int(match["major"]), Installation(folder, int(match["major"])))
            installation.files[path.name] = path
            installation.is_shim |= locate.is_ours(path)
            if version := _version_of(path):
                installation.versions[path.name] = version
        except UnreadableError as error:
            diagnosis.unreadable[str(path)] = str(error)
    if disguised:
        message = (
            f"{', '.join(path.name for path in disguised)} in {folder}: one cuDNN under another's name. "
            "It lacks the old functions and symbol versions, and numbers its statuses otherwise"
        )
        diagnosis.problems.append(Problem("symlink", message, f"rm {shlex.join(map(str, disguised))} && {RUN}"))
    return found.values()


def _faults(installation: Installation) -> Iterator[Problem]:
    # Later releases add libraries, so ask only for those of the first.
    first = next((r for r in cudnn_catalog.load().releases if r.version.major == installation.major), None)
    if missing := sorted(set(first.libraries if first else ()) - set(installation.files)):
        yield Problem("partial-install", f"{installation} lacks {', '.join(missing)}", _reinstall(installation))
    if len(set(installation.versions.values())) > 1:
        parts = ", ".join(f"{name} is {version}" for name, version in installation.versions.items())
        yield Problem("mixed-install", f"{installation} is a mix of releases: {parts}", _reinstall(installation))


def survey(folders: Iterable[Path], diagnosis: Diagnosis) -> None:
    for folder in dict.fromkeys(folder.resolve() for folder in folders):
        for installation in _in_folder(folder, diagnosis):
            default = loader.resolve(installation.main)
            installation.is_on_loader_path = bool(default and default.parent.resolve() == folder)
            diagnosis.installations.append(installation)
            diagnosis.problems += _faults(installation)
