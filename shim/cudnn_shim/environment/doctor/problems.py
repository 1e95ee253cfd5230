"""Hold each need against what is installed."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from cudnn_shim.environment.doctor import loader
from cudnn_shim.environment.doctor.installations import RUN, pip_install
from cudnn_shim.environment.doctor.model import Installation, Need, Problem
from cudnn_shim.environment.doctor.needs import entry_name
from cudnn_shim.system.loader import PATH_VARIABLE, library_path

_WHEELS = {"cublas": "nvidia-cublas", "cudart": "nvidia-cuda-runtime"}


def _put_on_path(folder: Path) -> str:
    return f"export {PATH_VARIABLE}={shlex.quote(str(folder))}${{{PATH_VARIABLE}:+:${PATH_VARIABLE}}}"


def _holder(path: Path | None, installations: list[Installation], major: int) -> Installation | None:
    """Return the installation that a file belongs to, or None if the file is not what its name says."""
    return next(
        (
            i
            for i in installations
            if path and i.major == major and path.name in i.files and i.folder == path.parent.resolve()
        ),
        None,
    )


def _of_major(installations: list[Installation], major: int) -> Installation | None:
    return next((i for i in installations if i.major == major and i.main in i.files and not i.is_shim), None)


def _unmet(need: Need, installations: list[Installation]) -> Problem:
    same, eight, nine = (_of_major(installations, major) for major in (need.major, 8, 9))
    what = f"{need.who} needs cuDNN {need.major}"
    if same and not (need.major == 8 and nine):
        return Problem("off-path", f"{what}, and {same} is off the loader's path", _put_on_path(same.folder))
    if need.major == 8 and nine:
        have = f"{eight} is off the loader's path" if eight else f"there is only {nine}"
        return Problem("needs-8", f"{what}, and {have}", RUN)
    if need.major == 8:
        return Problem("needs-8", f"{what}, and no cuDNN is installed", f"{pip_install(None, '>=9')} && {RUN}")
    if need.major < 8:
        return Problem(
            "needs-7",
            f"{what}. The shim serves its sources, not its binaries: rebuild it",
            "nvcc SOURCES $(cudnn-compat flags)",
        )
    have = f"there is only {eight}" if eight else "none is installed"
    return Problem("needs-9", f"{what}, and {have}", pip_install(eight, f">={need.major}", "--upgrade"))


def _overridden_parts(need: Need, used: Installation, installations: list[Installation]) -> Iterator[Problem]:
    """cuDNN opens its sub-libraries by bare name, and LD_LIBRARY_PATH outranks its own folder."""
    for name in used.files.keys() - {used.main}:
        first = next((folder / name for folder in library_path() if (folder / name).is_file()), None)
        other = _holder(first, installations, used.major)
        if other and other is not used and other.version != used.version and not used.is_shim:
            message = f"{need.who} loads {used}, but the sub-libraries of {other}"
            yield Problem("mixed-install", message, _put_on_path(used.folder))
            return


def _missing_cuda(need: Need, sites: list[Path]) -> Iterator[Problem]:
    """A binary may try several versions by name, and then any one will do."""
    for library, wheel in _WHEELS.items():
        linked, opened = (
            [n for n in names if n.startswith(f"lib{library}.so.")]
            for names in (need.binary.linked, need.binary.opened)
        )
        names = linked or opened
        if not names or any(loader.resolve(name, need) for name in names):
            continue
        name = names[-1]
        major = int(re.findall(r"\d+", names[-1])[0])
        message = f"{need.who} needs {name}, which the loader does not find. The shim does not supply it"
        if present := next((path for site in sites for path in site.glob(f"nvidia/*/lib/{name}")), None):
            if not need.finds_it_itself:
                yield Problem("missing-cuda", message, _put_on_path(present.parent))
        else:
            package = f"{wheel}-cu{major}" if major < 13 else f"'{wheel}=={major}.*'"
            yield Problem("missing-cuda", message, f"pip install {package} && cudnn-compat doctor")


def of_need(need: Need, installations: list[Installation], sites: list[Path]) -> Iterator[Problem]:
    used = _holder(loader.resolve(entry_name(need), need), installations, need.major)
    if used and used.is_shim and not _of_major(installations, 9):
        yield Problem("needs-9", f"{need.who} gets the shim, which finds no cuDNN 9", pip_install(None, ">=9"))
    elif used:
        yield from _overridden_parts(need, used, installations)
    elif not need.finds_it_itself or (need.how == "opened by name" and not _of_major(installations, need.major)):
        yield _unmet(need, installations)
    yield from _missing_cuda(need, sites)
