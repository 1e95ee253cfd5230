"""Tell the loader of child processes which file to take for a name."""

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cudnn_shim.errors import ShimError
from cudnn_shim.system import loader, names

_RULES_VARIABLE = "CUDNN_COMPAT_RULES"
_AUDIT_VARIABLE = "LD_AUDIT"
_FIRST_GOOD_GLIBC = (2, 35)
"""In older releases an audit library slows every call between libraries, and uses up thread-local storage."""


class Rule(NamedTuple):
    name: str
    file: Path
    is_forced: bool = False
    """The file wins over any other. Otherwise it is used only if the loader finds none."""
    asker_prefix: str = ""
    """The rule holds only for libraries whose path starts with this."""


def _listable(folder: Path) -> Path:
    """Return a folder, or a link to it if its path cannot stand in the list of preloads, which has no quoting."""
    if not re.search("[ :]", str(folder)):
        return folder
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    link = cache.absolute() / "cudnn-compat" / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    if re.search("[ :]", str(link)):
        raise ShimError(f"cannot preload from {folder}. Set XDG_CACHE_HOME to a path with no space or colon.")
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(folder)
    return link


def _through_audit(rules: Sequence[Rule], our_folder: Path) -> dict[str, str]:
    cached = {
        path.name for path in loader.cached_libraries() if path.name.startswith(("libcu", "libn")) and path.exists()
    }
    lines = [
        "\t".join(["always" if rule.is_forced else "if-missing", rule.name, str(rule.file), rule.asker_prefix])
        for rule in rules
        if rule.is_forced or rule.name not in cached
    ]
    audit = loader.with_entries(_AUDIT_VARIABLE, [], [str(our_folder / names.REDIRECTOR)])
    return {_RULES_VARIABLE: "\n".join(lines), **audit}


def _through_lists(rules: Sequence[Rule]) -> dict[str, str]:
    """Do what preloads and the search path can. A folder is added only if the system has none of its libraries."""
    plain = [rule for rule in rules if rule.name == rule.file.name]
    forced = [rule.file for rule in plain if rule.is_forced]
    present = {path.name for path in loader.cached_libraries()}
    shadowed = {rule.file.parent for rule in plain if rule.name in present}
    last = [str(rule.file.parent) for rule in plain if not rule.is_forced and rule.file.parent not in shadowed]
    if names.IS_WINDOWS:
        return loader.with_entries(loader.PATH_VARIABLE, [str(file.parent) for file in forced], last)
    # The user's own preloads stay first, as sanitizers need.
    preloads = [str(_listable(file.parent) / file.name) for file in forced if file.name.endswith(".so.8")]
    first = [str(file.parent) for file in forced if not file.name.endswith(".so.8")]
    return loader.with_entries(loader.PRELOAD_VARIABLE, [], preloads) | loader.with_entries(
        loader.PATH_VARIABLE, first, last
    )


def is_exact() -> bool:
    """Return whether child processes can be made to follow the rules to the letter."""
    return loader.glibc_version() >= _FIRST_GOOD_GLIBC


def variables_for(rules: Sequence[Rule], our_folder: Path) -> dict[str, str]:
    """Return the variables that make a child process follow some rules."""
    return _through_audit(rules, our_folder) if is_exact() else _through_lists(rules)


def rules_in_force() -> list[Rule]:
    """Return the rules that this process was started with."""
    if names.REDIRECTOR not in os.environ.get(_AUDIT_VARIABLE, ""):
        return []
    rows = (line.split("\t") for line in os.environ.get(_RULES_VARIABLE, "").split("\n"))
    return [Rule(row[1], Path(row[2]), row[0] == "always", row[3]) for row in rows if len(row) == 4]
