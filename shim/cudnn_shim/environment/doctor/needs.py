"""Find the binaries that need cuDNN, in files, wheels and folders."""

import os
import shutil
import sysconfig
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from cudnn_shim.environment.doctor.model import Diagnosis, Need
from cudnn_shim.system import elf
from cudnn_shim.system.elf import Binary, UnreadableError
from cudnn_shim.system.names import CUDNN_FILE

MAX_MEMBER_BYTES = 8 << 30


def _needs_of(who: str, folder: Path, binary: Binary) -> Iterator[Need]:
    """Yield a need for each major version. cuDNN's own files and the shim's are installations, not users."""
    if binary.soname.startswith("libcudnn"):
        return
    names = {name: match for name in (*binary.linked, *binary.opened) if (match := CUDNN_FILE.fullmatch(name))}
    for major in sorted({int(match["major"]) for match in names.values()}):
        name = next(name for name, match in names.items() if int(match["major"]) == major)
        if name not in binary.linked:
            yield Need(who, major, "opened by name", name, folder, binary)
        else:
            yield Need(who, major, "carried" if names[name]["renamed"] else "linked", name, folder, binary)


def _is_loaded_from_python(need: Need) -> bool:
    """A package that opens cuDNN by name may first have loaded it by path, in its ``__init__.py``."""
    script = need.folder / "__init__.py"
    return need.how == "opened by name" and script.is_file() and b"libcudnn" in script.read_bytes()


def _in_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, who: str) -> Iterator[Need]:
    with archive.open(member) as stream:
        if stream.read(4) != elf.MAGIC:
            return
        if member.file_size > MAX_MEMBER_BYTES:
            raise UnreadableError(f"larger than {MAX_MEMBER_BYTES >> 30} GiB")
        with tempfile.NamedTemporaryFile() as copy:
            copy.write(elf.MAGIC)
            shutil.copyfileobj(stream, copy)
            copy.flush()
            binary = elf.read(Path(copy.name))
    yield from _needs_of(who, Path(sysconfig.get_path("platlib"), member.filename).parent, binary)


class Search:
    def __init__(self, diagnosis: Diagnosis) -> None:
        self._diagnosis = diagnosis
        self._seen: set[Path] = set()
        self.cudnn_folders: list[Path] = []
        """The search came across cuDNN's own files in these folders."""

    def _wheel(self, path: Path) -> None:
        with zipfile.ZipFile(path) as archive:
            carried = {PurePosixPath(name).name for name in archive.namelist()}
            for member in archive.infolist():
                who = f"{path}:{member.filename}"
                try:
                    found = (
                        []
                        if CUDNN_FILE.fullmatch(PurePosixPath(member.filename).name)
                        else _in_member(archive, member, who)
                    )
                    self._diagnosis.needs += (replace(n, finds_it_itself=entry_name(n) in carried) for n in found)
                except UnreadableError as error:
                    self._diagnosis.unreadable[who] = str(error)

    def add(self, path: Path) -> None:
        try:
            if CUDNN_FILE.fullmatch(path.name):
                self.cudnn_folders.append(path.parent.absolute())
            elif not path.is_file():
                raise UnreadableError("not a regular file")
            elif path.suffix == ".whl":
                self._wheel(path)
            elif (real := path.resolve()) not in self._seen:
                self._seen.add(real)
                found = _needs_of(str(path), real.parent, elf.read(path))
                self._diagnosis.needs += (replace(n, finds_it_itself=_is_loaded_from_python(n)) for n in found)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            self._diagnosis.unreadable[str(path)] = f"a truncated or damaged wheel ({error})"
        except (UnreadableError, OSError) as error:
            self._diagnosis.unreadable[str(path)] = getattr(error, "strerror", None) or str(error)

    def _note_failure(self, error: OSError) -> None:
        self._diagnosis.unreadable[str(error.filename)] = error.strerror or str(error)

    def _is_of_interest(self, path: Path) -> bool:
        if path.suffix == ".whl" or CUDNN_FILE.fullmatch(path.name):
            return True
        if not (".so" in path.suffixes or os.access(path, os.X_OK)) or not path.is_file():
            return False
        try:
            with path.open("rb") as file:
                return file.read(4) == elf.MAGIC
        except OSError as error:
            self._note_failure(error)
            return False

    def files_in(self, path: Path) -> list[Path]:
        if not path.is_dir():
            return [path]
        walk = os.walk(path, onerror=self._note_failure)
        return sorted(filter(self._is_of_interest, (Path(folder, name) for folder, _, names in walk for name in names)))


def entry_name(need: Need) -> str:
    """Return the file that must be found. A carried dispatcher is there already, but its sub-libraries may not be."""
    if need.how != "carried" or need.major < 8:
        return need.library
    return "libcudnn_ops_infer.so.8" if need.major == 8 else f"libcudnn_ops.so.{need.major}"
