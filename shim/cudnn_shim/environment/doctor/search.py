"""Find the binaries in files, folders, wheels and jars."""

import os
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from cudnn_shim.environment.linker import Files
from cudnn_shim.system import binaries, names
from cudnn_shim.system.binaries import Binary, UnreadableError

MAX_MEMBER_BYTES = 8 << 30

_ARCHIVES = (".whl", ".jar", ".nupkg")
_WINDOWS_BINARIES = (".dll", ".exe", ".pyd")
_NEVER_BINARIES = (".py", ".pyc", ".pyi", ".h", ".hpp", ".txt", ".json", ".class", ".o", ".cubin")


def _looks_like_binary(name: str, start: bytes) -> bool:
    """An ELF file may have any name. Too many files start as a Windows one does, so those need their usual suffix."""
    return start.startswith(binaries.ELF_MAGIC) or name.lower().endswith(_WINDOWS_BINARIES)


class Search:
    def __init__(self, files: Files, site: Path, unreadable: dict[str, str]) -> None:
        """A wheel is judged as if it were installed in ``site``."""
        self._files = files
        self._site = site
        self._unreadable = unreadable
        self._seen: set[Path] = set()
        self.found: dict[Path, Binary] = {}
        self.shown_as: dict[Path, str] = {}
        self.cudnn_folders: list[Path] = []
        """The search came across cuDNN's own files in these folders."""

    def _fail(self, path: object, error: Exception) -> None:
        self._unreadable[str(path)] = getattr(error, "strerror", None) or str(error)

    def _is_new(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        is_new = real not in self._seen
        self._seen.add(real)
        return is_new

    def _is_of_interest(self, entry: os.DirEntry[str]) -> bool:
        if entry.name.endswith(_ARCHIVES) or names.is_library(entry.name):
            # A .so file may be a script for the linker, and a link that leads nowhere holds no code.
            if not entry.is_file():
                return entry.is_symlink() or Path(entry.path).exists()
        elif entry.name.endswith(_NEVER_BINARIES) or not entry.is_file():
            return False
        with open(entry.path, "rb") as file:  # noqa: PTH123
            start = file.read(4)
        # NumPy installs an empty file with a wheel's name.
        return bool(start) if entry.name.endswith(_ARCHIVES) else _looks_like_binary(entry.name, start)

    def files_in(self, path: Path) -> Iterator[Path]:
        """Yield the files to read. Links to folders are followed, and each real folder is visited once."""
        if not path.is_dir():
            yield path
            return
        folders = [path]
        while folders:
            folder = folders.pop()
            try:
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name) if self._is_new(folder) else []
            except OSError as error:
                self._fail(folder, error)
                continue
            for entry in entries:
                try:
                    if entry.is_dir():
                        folders.insert(0 if entry.is_symlink() else len(folders), Path(entry.path))
                    elif self._is_of_interest(entry):
                        yield Path(entry.path)
                except OSError as error:
                    self._fail(entry.path, error)

    def _read_member(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Binary | None:
        with archive.open(member) as stream:
            start = stream.read(4)
            if not _looks_like_binary(member.filename, start):
                return None
            if member.file_size > MAX_MEMBER_BYTES:
                raise UnreadableError(f"larger than {MAX_MEMBER_BYTES >> 30} GiB")
            with tempfile.TemporaryDirectory() as folder:
                with Path(folder, "member").open("wb") as copy:
                    copy.write(start)
                    shutil.copyfileobj(stream, copy)
                is_cudnn = names.parse_cudnn(PurePosixPath(member.filename).name) is not None
                return binaries.read(Path(folder, "member"), with_strings=not is_cudnn)

    def _add_archive(self, path: Path) -> None:
        top = self._site if path.suffix == ".whl" else path.absolute()
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                shown = f"{path}:{member.filename}"
                try:
                    binary = None if member.filename.endswith(_NEVER_BINARIES) else self._read_member(archive, member)
                except UnreadableError as error:
                    self._fail(shown, error)
                    continue
                if binary:
                    place = Path(os.path.normpath(top / member.filename.lstrip("/")))
                    self._files.in_archives[place] = self.found[place] = binary
                    self.shown_as[place] = shown

    def add(self, path: Path) -> None:
        try:
            if not stat.S_ISREG(path.stat().st_mode):
                raise UnreadableError("not a regular file")
            if (cudnn := names.parse_cudnn(path.name)) and not cudnn.is_renamed:
                self.cudnn_folders.append(path.parent.absolute())
            elif path.suffix in _ARCHIVES:
                self._add_archive(path)
            elif self._is_new(path):
                self.found[path.absolute()] = self._files.read(path)
                self.shown_as[path.absolute()] = str(path)
        except FileNotFoundError:  # It is a link that leads nowhere.
            return
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            self._unreadable[str(path)] = f"a truncated or damaged archive ({error})"
        except (UnreadableError, OSError) as error:
            self._fail(path, error)
