"""``cudnn-compat run`` puts this folder on PYTHONPATH, so that any Python starts cudnn-compat's watcher."""

import json
import os
import runpy
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

_HERE = os.path.dirname(__file__)  # noqa: PTH120


def _start_watcher() -> None:
    if settings := os.environ.get("CUDNN_COMPAT_PYTHON"):
        startup = runpy.run_path(f"{_HERE}/../../system/startup.py")
        startup["watch"](**json.loads(settings))


def _run_hidden_module() -> None:
    """Run the sitecustomize that this one hides, if there is one."""
    spec = PathFinder.find_spec(__name__, [entry for entry in sys.path if entry != _HERE])
    if spec and spec.loader:
        sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


_start_watcher()
_run_hidden_module()
