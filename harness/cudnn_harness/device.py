"""The GPU memory and the clock of one run of one case."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cudnn_harness.recording import Arrays

_GUARD = np.full(256, 0xA5, np.uint8)
_TIMINGS = 7


class Device:
    def __init__(self, cupy: Any, is_timed: bool, rehearsals: int = 0) -> None:
        self._cupy, self._is_timed = cupy, is_timed
        self._arrays: dict[str, Any] = {}
        self._spaces: dict[str, Any] = {}
        self.rehearsals = rehearsals
        """How often an RNN's calls are first made on other data in the same buffers, so that they get replayed."""
        self.seconds = 0.0
        self.algorithm = ""

    def put(self, name: str, array: NDArray[Any]) -> int:
        """A name keeps its address."""
        if name not in self._arrays:
            self._arrays[name] = self._cupy.empty(array.shape, array.dtype)
        self._arrays[name].set(np.ascontiguousarray(array))
        return int(self._arrays[name].data.ptr)

    def get(self, name: str) -> NDArray[Any]:
        self._cupy.cuda.runtime.deviceSynchronize()
        array: NDArray[Any] = self._arrays[name].get()
        return array

    def space(self, name: str, size: int) -> int:
        """Exactly ``size`` bytes, and a guard behind them that shows if the library wanted more."""
        if name not in self._spaces:
            self._spaces[name] = self._cupy.empty(size + _GUARD.size, np.uint8)
            self._spaces[name][size:].set(_GUARD)
        return int(self._spaces[name].data.ptr)

    def copy(self, target: int, source: int, size: int) -> None:
        runtime = self._cupy.cuda.runtime
        runtime.memcpy(target, source, size, runtime.memcpyDeviceToDevice)

    def overruns(self) -> Arrays:
        guards = [memory[-_GUARD.size :].get() for memory in self._spaces.values()]
        return {"overruns": np.array([sum(not np.array_equal(guard, _GUARD) for guard in guards)], np.int32)}

    def time(self, calls: Callable[[], object]) -> None:
        """The quickest of a few runs, since all that disturbs one makes it slower."""
        cuda, times = self._cupy.cuda, []
        for _ in range(_TIMINGS * self._is_timed):
            start, end = cuda.Event(), cuda.Event()
            start.record()
            calls()
            end.record()
            end.synchronize()
            times.append(cuda.get_elapsed_time(start, end) / 1000)
        self.seconds = min(times, default=0.0)
