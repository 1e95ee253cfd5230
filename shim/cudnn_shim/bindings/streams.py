"""Put each call on the caller's current stream."""

import ctypes
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cudnn_shim.bindings import raw
from cudnn_shim.bindings.arrays import DEFAULT_STREAM, DeviceArray
from cudnn_shim.errors import ShimError
from cudnn_shim.system import process

_NO_TIMING = 2

chosen: set[int] = set()
"""The caller has called ``cudnnSetStream`` on these handles, so their streams are never changed."""


def _make_wait(waiter: int, awaited: int) -> None:
    driver = process.driver()
    event = ctypes.c_void_p()
    failure = (
        driver.cuEventCreate(ctypes.byref(event), _NO_TIMING)
        or driver.cuEventRecord(event, ctypes.c_void_p(awaited))
        or driver.cuStreamWaitEvent(ctypes.c_void_p(waiter), event, 0)
    )
    driver.cuEventDestroy_v2(event)
    if failure:
        raise ShimError(f"cannot order stream {waiter:#x} after stream {awaited:#x}: CUDA driver error {failure}")


def _current() -> int:
    cupy = sys.modules.get("cupy")
    return int(cupy.cuda.get_current_stream().ptr) if cupy else DEFAULT_STREAM


@contextmanager
def ordered(handle: int, arrays: Iterable[DeviceArray]) -> Iterator[None]:
    """Run a call in order with the work of every array's owner. A caller who chose a stream does that alone."""
    if handle in chosen:
        yield
        return
    named = [array.stream for array in arrays if array.stream is not None]
    stream, *others = dict.fromkeys(named or [_current()])
    if (raw.query("cudnnGetStream", handle) or DEFAULT_STREAM) != stream:
        raw.call("cudnnSetStream", handle, stream)
    for other in others:
        _make_wait(stream, other)
    yield
    for other in others:
        _make_wait(other, stream)
