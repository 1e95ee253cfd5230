"""Supply libraries to this process. ``system/startup.py`` calls these functions before Python loads native code."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path

from cudnn_shim import core
from cudnn_shim.cupy_api import finder
from cudnn_shim.environment import locate
from cudnn_shim.environment.linker import Files, Loaded, Process
from cudnn_shim.environment.packages import installed_packages
from cudnn_shim.environment.supply import Supply, supply_for
from cudnn_shim.errors import ShimError
from cudnn_shim.system import names, process
from cudnn_shim.system.binaries import UnreadableError
from cudnn_shim.system.redirect import Rule

_supplied: set[Rule] = set()


@cache
def supply() -> Supply:
    return supply_for()


def real_cudnn_8() -> list[Path]:
    """Return the loaded files of real cuDNN 8. A wheel's own dispatcher is harmless: it opens our sub-libraries."""
    old = (path for path in process.mapped_files() if names.is_cudnn_file(path, 8))
    dispatcher = names.cudnn(8) if names.IS_WINDOWS else None  # On Windows, wheels do not rename theirs.
    return [path for path in old if path.name != dispatcher and path.exists() and not locate.is_ours(path)]


@cache
def load_drop_in() -> None:
    """Load the drop-in. The loader then answers every request for one of cuDNN 8's names with it."""
    if real := real_cudnn_8():
        raise ShimError(
            f"real cuDNN 8 is already loaded ({real[0]}), so the shim cannot take its place. "
            "Make `import cudnn_shim.auto` the first import, or start the program with `cudnn-compat run`."
        )
    core.load()
    for rule in supply().rules:
        if rule.file.parent == core.library_folder() and not rule.asker_prefix:
            _load(rule)


def _load(rule: Rule) -> None:
    """Load a rule's file, after those that it links and that only the supply has."""
    if rule in _supplied:
        return
    _supplied.add(rule)
    while True:
        try:
            process.load_library(rule.file)
            break
        except OSError as error:
            if not supply_missing(str(rule.file), str(error)):
                raise
    if rule.name != rule.file.name:
        process.add_name(rule.file, rule.name, core.library_folder())


def _supply_what_is_needed(paths: list[Path], files: Files) -> bool:
    """Load each library that some binaries would get through the supply. Return whether any was new."""
    rules = supply().rules
    count = len(_supplied)
    for path in paths:
        supplied = Process(files, rules, supply().cudnn)
        plain = Process(files)
        with suppress(UnreadableError):
            supplied.load(Loaded(path, files.read(path)))
            plain.load(Loaded(path, files.read(path)))
        if any(loaded.path.name == names.CORE for loaded in supplied.loaded):
            if real_cudnn_8():  # It is too late for the drop-in, and the real one will serve.
                continue
            load_drop_in()
        found_anyway = {loaded.path.resolve() for loaded in plain.loaded}
        already_loaded = {file.name for file in process.mapped_files()}
        for loaded in reversed(supplied.loaded):
            # The core opens cuDNN 9 by itself at the first call, and cuDNN 9 then finds its own parts.
            is_under_core = loaded.cudnn and any(outer.path.name == names.CORE for outer in loaded.chain())
            if is_under_core and loaded.path.parent != core.library_folder():
                continue
            is_new = loaded.path.resolve() not in found_anyway and loaded.path.name not in already_loaded
            for rule in rules:
                is_for_it = rule.file == loaded.path and str(path).startswith(rule.asker_prefix)
                if is_for_it and (is_new or rule.asker_prefix):
                    with suppress(OSError):  # The package will report what it still lacks.
                        _load(rule)
    return len(_supplied) > count


def prepare_package(module: str, more_binaries: list[str]) -> None:
    """Load what a package needs and would not find."""
    packages = installed_packages([Path(entry).absolute() for entry in sys.path if entry], module)
    paths = [*(file for package in packages for file in package.binaries), *map(Path, more_binaries)]
    _supply_what_is_needed(list(dict.fromkeys(filter(Path.exists, paths))), Files(packages))


def prepare_name(library: str) -> None:
    """Load the drop-in before a program opens cuDNN 8, so that it gets the same one as it would under ``run``."""
    file = names.parse_cudnn(Path(library).name)
    if file and file.major == 8 and supply().cudnn and not real_cudnn_8():
        load_drop_in()
        _supply_what_is_needed([core.library_folder() / names.CORE], Files())


def supply_missing(library: str, error: str) -> bool:
    """Load what the loader could not find for a file or a name. Return whether it is worth trying again."""
    if names.IS_WINDOWS and os.path.isfile(library):  # noqa: PTH113
        return _supply_what_is_needed([Path(library)], Files())  # Windows does not say which library is missing.
    missing = match[1] if (match := re.match(r"(\S+): cannot open shared object", error)) else library
    rule = next((rule for rule in supply().rules if rule.name == missing and not rule.asker_prefix), None)
    if rule is None or rule in _supplied:
        return False
    prepare_name(missing)
    _supply_what_is_needed([rule.file], Files())
    _load(rule)
    return True


def cupy_module(name: str) -> ModuleSpec | None:
    return finder.find_spec(name)
