"""The whole examination."""

import os
import site
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from cudnn_shim.environment import locate
from cudnn_shim.environment.doctor import gpus, installations, loader, problems
from cudnn_shim.environment.doctor.model import Diagnosis
from cudnn_shim.environment.doctor.needs import Search, entry_name
from cudnn_shim.errors import ShimError


def diagnose(paths: Sequence[Path], progress: Callable[[str, int], Callable[[], None]]) -> Diagnosis:
    """Examine the paths, or with none, this Python's environment and the active one."""
    if sys.platform != "linux":
        raise ShimError("doctor runs on Linux only. On this system, scan and explain work.")
    if missing := [path for path in paths if not path.exists()]:
        raise ShimError(f"cannot examine {missing[0]}: no such file or folder.")
    diagnosis = Diagnosis()
    search = Search(diagnosis)
    sites = locate.site_folders([path for path in paths if path.is_dir()])
    user_site = [Path(site.getusersitepackages())] if site.ENABLE_USER_SITE else []
    files = [file for path in paths or filter(Path.is_dir, sites + user_site) for file in search.files_in(path)]
    advance = progress("reading binaries", len(files))
    for file in files:
        search.add(file)
        advance()

    reached = [loader.resolve(entry_name(need), need) for need in diagnosis.needs] + [loader.resolve("libcudnn.so.8")]
    folders = [
        Path(value).resolve().parent
        for name in (locate.VARIABLE, locate.FALLBACK_VARIABLE)
        if (value := os.environ.get(name))
    ]
    folders += [folder for found in locate.places().values() for folder in found]
    folders += [path.parent for path in reached if path]
    # The package's own copy of the drop-in is no installation until something is pointed at it.
    folders += [folder for folder in search.cudnn_folders if folder.parts[-3:] != ("cudnn_shim", "native", "lib")]
    remembered = [folder / "cudnn9.path" for folder in folders]
    folders += [Path(os.fsdecode(file.read_bytes()).strip()).parent for file in remembered if file.is_file()]
    installations.survey(folders, diagnosis)

    sites += [path for path in paths if (path / "nvidia").is_dir()]
    for need in diagnosis.needs:
        diagnosis.problems += problems.of_need(need, diagnosis.installations, sites)
    diagnosis.gpus = gpus.present()
    for installation in diagnosis.installations:
        diagnosis.problems += (problem for gpu in diagnosis.gpus for problem in gpus.misfits(gpu, installation))
    return diagnosis
