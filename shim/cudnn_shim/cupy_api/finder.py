"""Serve the four module names on import, and no sooner."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_MODULES = {
    "cupy.cudnn": "cudnn_shim.cupy_api.high_level",
    "cupyx.cudnn": "cudnn_shim.cupy_api.high_level",
    "cupy.cuda.cudnn": "cudnn_shim.cupy_api.low_level",
    "cupy_backends.cuda.libs.cudnn": "cudnn_shim.cupy_api.low_level",
}


class _Finder(MetaPathFinder, Loader):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(fullname, self, origin=_MODULES[fullname]) if fullname in _MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        ours = import_module(_MODULES[module.__name__])
        vars(module).update({name: getattr(ours, name) for name in (*ours.__all__, "__doc__")})


_FINDER = _Finder()


def register() -> None:
    """Last in line, so that a CuPy with modules of its own keeps them. Those then link the drop-in."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.append(_FINDER)
