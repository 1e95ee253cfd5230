"""A Python environment, as its files show it. Nothing in it is run."""

import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Literal

from cudnn_catalog import normal_name

OWN_FOLDER = "cudnn_compat_libraries"
"""Where a package pins another cuDNN, ``doctor --fix`` installs cuDNN 9 into this folder inside site-packages."""

_MOST_LINKS = 40


def sites_under(prefix: Path) -> list[Path]:
    patterns = ("lib/python3*/*-packages", "lib64/python3*/site-packages", "Lib/site-packages")
    found = {folder.resolve(): folder for pattern in reversed(patterns) for folder in sorted(prefix.glob(pattern))}
    return list(found.values())


@dataclass(frozen=True)
class Environment:
    prefix: Path
    sites: tuple[Path, ...]
    """These are its package folders. Packages are installed into the first."""

    @classmethod
    def at(cls, prefix: Path) -> "Environment | None":
        """Return the environment with some prefix, if there is one."""
        prefix = Path(os.path.abspath(prefix))  # noqa: PTH100
        if prefix == Path(sys.prefix):
            return cls.own()
        sites = sites_under(prefix)
        return cls(prefix, tuple(sites)) if sites else None

    @classmethod
    def own(cls) -> "Environment":
        """Return this Python's environment, with the folders that PYTHONPATH adds."""
        user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
        added = [entry for entry in sys.path if entry and _holds_packages(Path(entry))]
        folders = [sysconfig.get_path("purelib"), *filter(os.path.isdir, [*site.getsitepackages(), *user]), *added]
        return cls(Path(sys.prefix), tuple(dict.fromkeys(Path(folder).absolute() for folder in folders)))

    @classmethod
    def active(cls) -> "Environment":
        """Return the environment that the user means when they name none.

        That is the one which holds cudnn-compat, unless it is installed as a tool, or for the whole system.
        """
        own = cls.own()
        is_tool = any((own.prefix / mark).exists() for mark in ("pipx_metadata.json", "uv-receipt.toml"))
        is_shared = is_tool or own.kind != "venv"
        for variable in ("VIRTUAL_ENV", "CONDA_PREFIX") if is_shared else ("VIRTUAL_ENV",):
            if os.environ.get(variable) and (found := cls.at(Path(os.environ[variable]))):
                return found
        return own

    @classmethod
    def of_program(cls, program: Path) -> "Environment | None":
        """Return the environment that a command belongs to, following its links and a script's first line."""
        for file in _ways_to(program.absolute()):
            is_in_scripts = file.parent.name in ("bin", "Scripts")
            if found := cls.at(file.parent.parent if is_in_scripts else file.parent):
                return found
        return None

    @property
    def kind(self) -> Literal["venv", "conda", "system"]:
        if (self.prefix / "conda-meta").is_dir():
            return "conda"
        return "venv" if (self.prefix / "pyvenv.cfg").is_file() else "system"

    @property
    def python(self) -> Path:
        names = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
        return next(filter(Path.exists, (self.prefix / name for name in names)), Path(sys.executable))

    @cached_property
    def distributions(self) -> dict[str, Distribution]:
        """Return the installed packages by their normalised names."""
        found: dict[str, Distribution] = {}
        for distribution in distributions(path=list(map(str, self.sites))):
            found.setdefault(normal_name(distribution.metadata["Name"] or ""), distribution)
        return found

    def holds(self, path: Path) -> bool:
        return any(path.absolute().is_relative_to(folder) for folder in self.sites)


def _holds_packages(folder: Path) -> bool:
    return (folder / "nvidia").is_dir() or any(folder.glob("*.dist-info"))


def _ways_to(program: Path) -> Iterator[Path]:
    """Yield the targets of a command's links, and the interpreter that it names, with the likeliest first."""
    links = [program]
    while links[-1].is_symlink() and len(links) < _MOST_LINKS:
        links.append(Path(os.path.normpath(links[-1].parent.resolve() / links[-1].readlink())))
    with program.open("rb") as file:
        interpreter = re.match(rb"#!\s*(/\S*python[\d.]*)(?: -\w+)?\r?\n", file.readline(4096))
    if interpreter:
        yield Path(os.fsdecode(interpreter[1]))
    # A virtual environment's python is a link to the system's, and a tool's command is a link into its environment.
    yield from links if program.name.startswith("python") else reversed(links)
