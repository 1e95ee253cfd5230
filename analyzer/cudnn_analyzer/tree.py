"""The files of one scan, and what has been worked out about them."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import cudnn_catalog
from cudnn_analyzer.build import Build
from cudnn_analyzer.errors import UnanalysableError
from cudnn_analyzer.languages import DEPENDENCY_FILES, SCRIPTS, Language
from cudnn_analyzer.source import MAX_BYTES, Source, codec
from cudnn_catalog import Version

P = ParamSpec("P")
T = TypeVar("T")
_LAST_WORD = re.compile(rb"CUDNN(?!\w|\s*[,#)])")


def _chunks(path: str) -> Iterator[bytes]:
    """A file's bytes. One that is small enough to analyse comes in one piece."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
    try:
        about = os.fstat(descriptor)
        if not stat.S_ISREG(about.st_mode):
            raise UnanalysableError("not a regular file")
        yield (data := os.read(descriptor, min(about.st_size, MAX_BYTES + 1)))
        while about.st_size > MAX_BYTES and (more := os.read(descriptor, MAX_BYTES)):
            yield (data := data[-256:] + more)
    finally:
        os.close(descriptor)


def _searchable(data: bytes) -> bytes:
    return data if codec(data)[0] == "utf-8" else data.replace(b"\0", b"")


@cache
def _package_names() -> re.Pattern[bytes]:
    stems = (re.split(r"[-*?]", name)[0] for package in cudnn_catalog.load().packages for name in package.names)
    return re.compile("|".join(stems).encode())


def _may_pin(name: str, language: Language, lowered: bytes) -> bool:
    if language in DEPENDENCY_FILES or (
        language in SCRIPTS and (b"pip" in lowered or b"conda" in lowered or b"mamba" in lowered)
    ):
        return bool(_package_names().search(lowered))
    return language is Language.PYTHON and (name == "setup.py" or b"install_requires" in lowered)


def names_package(source: Source) -> bool:
    """Whether a file may hold a requirement on a package that the catalog knows."""
    return _may_pin(source.name, source.language, _searchable(source.data).lower())


def _says_more_than_the_word(data: bytes, lowered: bytes) -> bool:
    """False for C that only has an enumerator such as ``ENGINE_CUDNN``, as large generated files do."""
    for hit in re.finditer(b"cudnn", lowered):
        line = lowered[max(lowered.rfind(b"\n", 0, hit.start()), hit.start() - 200, 0) : hit.start()]
        if not _LAST_WORD.match(data, hit.start()) or re.search(rb"#|defined|ver|major|minor|&&|\|\|", line):
            return True
    return False


class Tree:
    def __init__(self, files: dict[str, Language], version: Version, build: Build) -> None:
        self.files = files
        self.version = version
        self.build = build
        self.catalog = cudnn_catalog.load()
        self.target = [release for release in self.catalog.releases if release.version[:2] <= version[:2]][-1]
        """The catalog's nearest release."""
        self.candidates: list[Source] = []
        """The files that mention cuDNN, or may pin a package that needs it."""
        self.resources = ExitStack()
        self.memo: dict[Any, Any] = {}
        self._sources: dict[str, Source] = {}

    def read(self, path: str, language: Language) -> Source | None:
        """A file's source if it is a candidate."""

        def is_wanted(data: bytes) -> bool:
            lowered = data.lower()
            if language is Language.C:
                return b"cudnn" in lowered and _says_more_than_the_word(data, lowered)
            return b"cudnn" in lowered or _may_pin(os.path.basename(path), language, lowered)

        return self._read(path, language, is_wanted)

    def _read(self, path: str, language: Language, is_wanted: Callable[[bytes], bool]) -> Source | None:
        """A file's source if its contents are wanted. Only such files stay in memory."""
        if known := self._sources.get(path):
            return known if is_wanted(_searchable(known.data)) else None
        try:
            for index, data in enumerate(_chunks(path)):
                if is_wanted(_searchable(data)):
                    if index or len(data) > MAX_BYTES:
                        raise UnanalysableError(f"larger than {MAX_BYTES >> 20} MiB")
                    return self._sources.setdefault(path, Source(path, language, data))
        except OSError as error:
            raise UnanalysableError(error.strerror or str(error)) from error
        return None

    def read_if_possible(self, path: str, language: Language, word: str = "") -> Source | None:
        """For a file that only gives context. If it is one of the scan's own, its failure is reported there."""
        needle = os.fsencode(word)
        try:
            source = self._read(path, language, lambda data: needle in data)
            return source if source and source.text is not None else None
        except UnanalysableError:
            return None

    def mentioning(self, word: str, language: Language) -> Iterator[Source]:
        """Every file with a word in it. The candidates come first, so a search may end before it reads the rest."""
        known = dict.fromkeys(source.path for source in self.candidates)
        for path in known | self.files:
            if self.files[path] is language and (source := self.read_if_possible(path, language, word)):
                yield source


def per_tree(function: Callable[Concatenate[Tree, P], T]) -> Callable[Concatenate[Tree, P], T]:
    """Work a result out once in each scan."""

    @wraps(function)
    def remembered(tree: Tree, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = function, args, *kwargs.items()
        if key not in tree.memo:
            tree.memo[key] = function(tree, *args, **kwargs)
        result: T = tree.memo[key]
        return result

    return remembered
