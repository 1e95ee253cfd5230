"""Serve the four module names on import, and no sooner."""

from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

_MODULES = {
    "cupy.cudnn": "cudnn_shim.cupy_api.high_level",
    "cupyx.cudnn": "cudnn_shim.cupy_api.high_level",
    "cupy.cuda.cudnn": "cudnn_shim.cupy_api.low_level",
    "cupy_backends.cuda.libs.cudnn": "cudnn_shim.cupy_api.low_level",
}


class _Loader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        ours = import_module(_MODULES[module.__name__])
        vars(module).update({name: getattr(ours, name) for name in (*ours.__all__, "__doc__")})


def find_spec(name: str) -> ModuleSpec | None:
    """Return our module for a name. This is asked last, so a CuPy with modules of its own keeps them."""
    return ModuleSpec(name, _Loader(), origin=_MODULES[name]) if name in _MODULES else None
