"""The columns of the matrix: libraries, the shim over them, and recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cudnn_catalog import Version
from cudnn_harness import recording
from cudnn_harness.errors import HarnessError
from cudnn_harness.launch import Api
from cudnn_harness.recording import Recording
from cudnn_shim import locate
from cudnn_shim.core import built_file


@dataclass(eq=False)
class Subject:
    run: Recording
    origin: Path
    """The library, or the recording."""
    is_recorded: bool = False
    is_bundled: bool = False
    base: "Subject | None" = None
    """For the shim, the cuDNN 9 below it. For replay, the shim. Their bits must be the same."""
    number: int = 1
    """Among those that would have the same name."""

    @property
    def version(self) -> Version:
        return Version.from_number(self.run.about["cudnn"])

    @property
    def name(self) -> str:
        prefix = {"shim": "shim on ", "replay": "shim with replay on "}.get(self.run.about.get("api", ""), "")
        return (
            f"{prefix}cuDNN {self.version}" + " (recorded)" * self.is_recorded + f" #{self.number}" * (self.number > 1)
        )


def bundled_recording() -> Path:
    """The build copies it from ``fixtures/``."""
    return built_file("cudnn_harness", "cudnn-8.9.7.zip")


def recorded(path: Path | None) -> Subject:
    file = path or bundled_recording()
    run = recording.load(file)
    if not isinstance(run.about.get("cudnn"), int):
        raise HarnessError(f"cannot read the recording {file}: it names no cuDNN version")
    return Subject(run, file, is_recorded=True, is_bundled=path is None)


def libraries(paths: Sequence[Path]) -> list[tuple[Api, Path]]:
    """A folder stands for the main library in it."""
    found: list[tuple[Api, Path]] = []
    for path in paths:
        inside = sorted(path.glob("libcudnn.so.[89]")) + sorted(path.glob("lib*/libcudnn.so.[89]"))
        library = locate.library_at(inside[0] if inside else path, "--cudnn")
        if locate.is_cudnn_9(library):
            found.append(("direct", library))
        elif not locate.is_ours(library) and b"libcudnn.so.8\0" in library.read_bytes():
            found.append(("legacy", library))
        else:
            raise HarnessError(f"--cudnn {path} is not NVIDIA's libcudnn.so.8 or libcudnn.so.9.")
    return found
