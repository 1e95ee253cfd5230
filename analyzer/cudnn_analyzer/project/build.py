"""The macros and include folders of the user's build: from ``-D``, ``-U``, ``-I`` and compile_commands.json."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cudnn_analyzer.errors import ScanError
from cudnn_analyzer.project.settings import Settings

_FLAG = re.compile(r"(-[DUI]|-isystem=?|-iquote)(.*)", re.DOTALL)


class Flags(NamedTuple):
    macros: dict[str, str | None]
    """The value is None for a macro that is undefined."""
    folders: tuple[str, ...]


def _flags(words: Sequence[str], folder: str) -> Flags:
    macros: dict[str, str | None] = {}
    folders = []
    for word, following in zip(words, (*words[1:], ""), strict=False):
        if flag := _FLAG.fullmatch(word):
            argument = flag[2] or following
            name, equals, value = argument.partition("=")
            if flag[1] not in ("-D", "-U"):
                folders.append(os.path.abspath(os.path.join(folder, argument)))
            elif name.isidentifier() and "\n" not in value:
                defined_as = value if equals else "1"
                macros[name] = defined_as if flag[1] == "-D" else None
    return Flags(macros, tuple(folders))


def _read_commands(path: str) -> dict[str, list[list[str]]]:
    """Return each file's commands, each of which starts with its working directory."""
    commands: dict[str, list[list[str]]] = {}
    try:
        for entry in json.loads(Path(path).read_bytes()):
            folder = os.path.join(os.path.dirname(os.path.abspath(path)), entry["directory"])
            words = entry["arguments"] if "arguments" in entry else shlex.split(entry["command"])
            commands.setdefault(os.path.normpath(os.path.join(folder, entry["file"])), []).append(
                [folder, *map(str, words)]
            )
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ScanError(f"cannot read {path} as a compilation database: {type(error).__name__}: {error}") from error
    return commands


def _shared(all_flags: Sequence[Flags]) -> Flags:
    """Merge the flags of several commands. A macro is settled only if they all agree on it."""
    agreed = set.intersection(*(set(flags.macros.items()) for flags in all_flags)) if all_flags else set()
    return Flags(dict(agreed), tuple(dict.fromkeys(folder for flags in all_flags for folder in flags.folders)))


class Build:
    def __init__(self, settings: Settings, paths: Sequence[str]) -> None:
        given = (("-D", settings.define), ("-U", settings.undefine), ("-I", settings.include))
        self.given = _flags([flag + value for flag, values in given for value in values], ".")
        usual = (os.path.join(top, below, "compile_commands.json") for top in (*paths, ".") for below in ("", "build"))
        database = settings.compile_commands or next(filter(os.path.isfile, usual), "")
        commands = _read_commands(database) if database else {}
        self._by_file = {file: _shared([_flags(c[1:], c[0]) for c in found]) for file, found in commands.items()}
        self._for_the_rest = _shared(list(self._by_file.values()))

    def compiled_with(self, path: str) -> Flags:
        """Return a file's flags. A header, or another file that has no command, gets what all the commands share."""
        return self._by_file.get(path, self._for_the_rest)
