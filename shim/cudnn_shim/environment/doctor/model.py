"""What the doctor reports."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from cudnn_catalog import Version
from cudnn_shim.system.elf import Binary


@dataclass(frozen=True)
class Need:
    who: str
    """The binary, as ``archive.whl:member`` inside a wheel."""
    major: int
    how: Literal["linked", "opened by name", "carried"]
    library: str
    """The name that it asks for."""
    folder: Path
    """Where it is, or would be once installed: what ``$ORIGIN`` stands for."""
    binary: Binary
    finds_it_itself: bool = False
    """Its package carries the library, or loads it from Python."""


@dataclass
class Installation:
    """The files of one major version in one folder."""

    folder: Path
    major: int
    files: dict[str, Path] = field(default_factory=dict)
    """By SONAME."""
    versions: dict[str, Version] = field(default_factory=dict)
    """Of the files that tell theirs."""
    is_shim: bool = False
    is_on_loader_path: bool = False

    @property
    def main(self) -> str:
        return f"libcudnn.so.{self.major}"

    @property
    def version(self) -> Version | None:
        return max(self.versions.values(), default=None)

    def __str__(self) -> str:
        return ("the shim" if self.is_shim else f"cuDNN {self.version or self.major}") + f" in {self.folder}"


@dataclass(frozen=True)
class Gpu:
    name: str
    capability: float


@dataclass(frozen=True)
class Problem:
    kind: str
    message: str
    cure: str
    """The command to type."""


@dataclass
class Diagnosis:
    needs: list[Need] = field(default_factory=list)
    installations: list[Installation] = field(default_factory=list)
    gpus: list[Gpu] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    """The reason for each path."""
