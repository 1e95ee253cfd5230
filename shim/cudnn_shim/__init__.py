"""cuDNN's legacy API for Python, on cuDNN 9.

Every function and constant of cuDNN 7.6 and 8.9 is here under its C name. Results are returned, failures are raised,
and device memory is any array with the CUDA array interface. See docs/python.md.
"""

from typing import Any

from cudnn_shim.bindings import namespace
from cudnn_shim.errors import CudnnError, CudnnNotFoundError, ShimError
from cudnn_shim.replay import replay_counts, set_replay

__all__ = ["CudnnError", "CudnnNotFoundError", "ShimError", "replay_counts", "set_replay", *namespace.names()]  # noqa: PLE0604


def __getattr__(name: str) -> Any:
    value = globals()[name] = namespace.resolve(name)
    return value


def __dir__() -> list[str]:
    return __all__
