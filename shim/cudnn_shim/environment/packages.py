"""The installed packages that the catalog knows to load cuDNN."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cudnn_catalog
from cudnn_shim.system import names


@dataclass(frozen=True)
class InstalledPackage:
    facts: cudnn_catalog.Package
    site: Path
    binaries: tuple[Path, ...]
    """These files of it use cuDNN."""
    cudnn: tuple[int, ...]
    """This is the lowest cuDNN that it works with, such as (8,) or (9, 3). It is empty if that is not known."""
    cuda: int | None

    @property
    def folder(self) -> Path:
        return self.site / self.facts.modules[0]

    def cuda_files(self) -> list[str]:
        """Return the numbered names of the CUDA libraries that it opens by names which it builds at run time."""
        libraries = (library for library in cudnn_catalog.load().cuda_libraries if library.name in self.facts.opens)
        files = (names.cuda_file(library, self.cuda) for library in libraries if self.cuda)
        return [file for file in files if file]

    def built_names(self) -> list[str]:
        """Return the names that it builds at run time, and that its binaries therefore do not show."""
        if not self.facts.opens or not self.cudnn:
            return []
        numbered = [names.cudnn(self.cudnn[0]), *self.cuda_files()]
        return list(map(names.without_number, numbered)) if self.opens_bare_names else numbered

    @property
    def opens_bare_names(self) -> bool:
        return self.facts.opens_bare_names and self.cudnn[:1] == (8,) and not names.IS_WINDOWS


def _releases(site: Path) -> Iterator[tuple[str, str]]:
    """Yield each package's name and version. The folders' names hold both, so no file is read."""
    for folder in site.glob("*.dist-info"):
        name, _, version = folder.stem.partition("-")
        yield cudnn_catalog.normal_name(name), version


def _number_after(key: str, text: str) -> int | None:
    match = re.search(rf"\b{key}['\"]?\s*[,=:]\s*['\"](?:64_)?(\d+)", text)
    return int(match[1]) if match else None


def _describe(facts: cudnn_catalog.Package, site: Path) -> InstalledPackage | None:
    catalog = cudnn_catalog.load()
    releases = [(name, version) for name, version in _releases(site) if catalog.package(name) is facts]
    releases = [release for release in releases if facts.only_with in "".join(release)]
    binaries = [file for pattern in facts.binaries for file in sorted(site.glob(pattern)) if file.is_file()]
    cudnn: tuple[int, ...] = ()
    cuda = None
    if releases:
        name, version = releases[0]
        with suppress(ValueError):  # The version may not be one that pip would accept.
            cudnn = facts.cudnn_for(version) or ()
        if in_name := re.search(r"cuda(\d\d)", name + version):
            cuda = int(in_name[1])
    if facts.build_info and (file := site / facts.build_info).is_file():
        text = file.read_text(encoding="utf-8", errors="replace")
        major = _number_after("cudnn_version", text)
        if major is None:  # It is a build for the CPU.
            return None
        cudnn = cudnn if cudnn[:1] == (major,) else (major,)
        cuda = _number_after("cuda_version", text)
        binaries = binaries or [file]
    return InstalledPackage(facts, site, tuple(binaries), cudnn, cuda) if binaries else None


def installed_packages(sites: Iterable[Path], module: str | None = None) -> list[InstalledPackage]:
    """Return the known packages in some folders, or only those with some top-level module."""
    known = [facts for facts in cudnn_catalog.load().packages if module is None or module in facts.modules]
    present = [(facts, site) for site in sites for facts in known if any((site / m).is_dir() for m in facts.modules)]
    return [package for facts, site in present if (package := _describe(facts, site))]


def known_modules() -> list[str]:
    return [module for facts in cudnn_catalog.load().packages for module in facts.modules]
