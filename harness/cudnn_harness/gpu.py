"""Check that this machine can run the cases that need a GPU, and say how many workers can share it."""

import ctypes
import importlib.util
import os
import sys
import threading
from functools import cache
from typing import Any

import numpy as np

from cudnn_harness.errors import HarnessError
from cudnn_shim.system import names, process

_MOST_WORKERS = 12
_BYTES_FOR_A_WORKER = 6 << 30
_COMPUTE_MODE = 20
"""This attribute of a device is 0 if several processes may use it at once."""
_STARTING = threading.Lock()


def require_gpu() -> None:
    try:
        driver = process.driver()
    except OSError as error:
        raise HarnessError(f"no GPU: NVIDIA's driver ({names.DRIVER}) is not installed. verify needs one.") from error
    count = ctypes.c_int()
    failure = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    if failure or not count.value:
        raise HarnessError(f"no GPU: the driver finds no device (CUDA status {failure}). verify needs one.")
    if importlib.util.find_spec("cupy") is None:
        raise HarnessError("verify needs CuPy: pip install cupy-cuda12x (or cupy-cuda13x, for CUDA 13).")


@cache
def has_gpu() -> bool:
    try:
        require_gpu()
    except HarnessError:
        return False
    return True


@cache
def _started_cupy() -> Any:
    """Return CuPy, once it has loaded the libraries that it loads at their first use."""
    # On a first run, CuPy's reductions from CUB would take a minute to compile. Precompiled headers halve the rest.
    os.environ.setdefault("CUPY_ACCELERATORS", "")
    os.environ.setdefault("CUPY_NVRTC_USE_PCH", "1")
    cupy = importlib.import_module("cupy")
    square = cupy.ones((2, 2))
    (square @ square).sum().item()
    return cupy


def array_module(is_large: bool) -> Any:
    """Return CuPy for a large reference if there is a GPU, and otherwise NumPy.

    CuPy compiles each kernel at its first use, which takes longer than a small reference does on the host.
    """
    if not is_large or not has_gpu():
        return np
    with _STARTING:
        return _started_cupy()


def most_workers() -> int:
    """Return how many workers may run at once. A quarter of the cores stay free, so that timings are not delayed."""
    if sys.platform != "linux" or not has_gpu():
        return 1
    driver = process.driver()
    mode, memory = ctypes.c_int(), ctypes.c_size_t()
    failure = driver.cuDeviceGetAttribute(ctypes.byref(mode), _COMPUTE_MODE, 0)
    if failure or mode.value or driver.cuDeviceTotalMem_v2(ctypes.byref(memory), 0):
        return 1
    cores = len(os.sched_getaffinity(0))
    return max(min(cores * 3 // 4, memory.value // _BYTES_FOR_A_WORKER, _MOST_WORKERS), 1)
