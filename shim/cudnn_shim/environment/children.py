"""The variables that carry the supply to child processes."""

import json
import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from cudnn_shim import core
from cudnn_shim.environment import locate
from cudnn_shim.environment.packages import known_modules
from cudnn_shim.environment.supply import Supply
from cudnn_shim.system import loader, redirect

_PACKAGES = ("cudnn_shim", "cudnn_catalog", "elftools", "packaging", "tomli", "ordlookup", "pefile")
_HOOK_FOLDER = Path(__file__).with_name("run_hook")


def watcher_settings(more_modules: dict[str, list[str]]) -> dict[str, dict[str, list[str]]]:
    """Return the arguments of ``startup.watch``."""
    specs = filter(None, map(find_spec, _PACKAGES))
    locations = {spec.name: list(spec.submodule_search_locations or [spec.origin or ""]) for spec in specs}
    return {"modules": {module: [] for module in known_modules()} | more_modules, "locations": locations}


def _needs_the_watcher(sites: Sequence[Path]) -> bool:
    """Return whether Python must help, either to give CuPy its modules or because the loader cannot be guided."""
    return not redirect.is_exact() or any((site / "cupy").is_dir() for site in sites)


def variables_for(supply: Supply, sites: Sequence[Path]) -> dict[str, str]:
    """Return the variables for the programs whose packages are in some folders."""
    variables = redirect.variables_for(supply.rules, core.library_folder())
    if supply.cudnn:
        variables[locate.FALLBACK_VARIABLE] = str(supply.cudnn)
    if os.environ.get(locate.VARIABLE):
        # The path becomes absolute, because the program may change its working folder.
        variables[locate.VARIABLE] = str(supply.cudnn)
    if _needs_the_watcher(sites):
        variables |= loader.with_entries("PYTHONPATH", [str(_HOOK_FOLDER)], [])
        variables["CUDNN_COMPAT_PYTHON"] = json.dumps(watcher_settings({}))
    return variables
