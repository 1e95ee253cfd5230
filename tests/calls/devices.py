"""Where the table's buffers live: on a GPU, or nowhere."""

import ctypes
import os

import numpy as np

from tests.calls.arguments import SPACE_BYTES
from tests.calls.scene import DOUBLE, HALF

_RESULTS = ["y", "hy", "cy", "dx", "dhx", "dcx", "dw"]
_TENSORS = [*_RESULTS, "x", "hx", "cx", "w", "dy", "dhy", "dcy", "spare"]
_ALIASES = {"weightSpace": "w", "dweightSpace": "dw", "workspace": "workSpace"}
_SLOT_BYTES = 1 << 16


def _loaded_cudnn_9():
    if os.name == "nt":
        find = ctypes.windll.kernel32.GetModuleHandleW
        return ctypes.CDLL("cudnn64_9.dll") if find("cudnn64_9.dll") else None
    try:
        return ctypes.CDLL("libcudnn.so.9", mode=os.RTLD_NOLOAD)
    except OSError:
        return None


class NoDevice:
    """A blank handle and addresses that lead nowhere. cuDNN checks its arguments before it touches either."""

    def __init__(self, api):
        self._blank = ctypes.create_string_buffer(1 << 16)
        self.handle = ctypes.addressof(self._blank)
        self._tensors, self._spaces = 1 << 40, 1 << 41

    def buffer(self, name):
        name = _ALIASES.get(name, name)
        if name in _TENSORS:
            return self._tensors + _TENSORS.index(name) * _SLOT_BYTES
        return self._spaces + ["workSpace", "reserveSpace"].index(name) * SPACE_BYTES

    def renew_handle(self):
        return self.handle

    def take_cudnn_9_error(self):
        """Return and clear cuDNN 9's own account of its last failure. Return None for a release that has none."""
        if (cudnn_9 := _loaded_cudnn_9()) is None:
            return None
        if cudnn_9.cudnnGetVersion() < 90200:  # cuDNN 9.0 and 9.1 write no account of a failed RNN call.
            return None
        message = ctypes.create_string_buffer(4096)
        cudnn_9.cudnnGetLastErrorString(message, ctypes.c_size_t(len(message)))
        return message.value.decode(errors="replace")

    def reset(self, dtype):
        pass

    def checksums(self, dtype):
        return None


class Gpu(NoDevice):
    def __init__(self, api):
        import cupy

        self._synchronize = cupy.cuda.runtime.deviceSynchronize
        self._tensor_memory = cupy.cuda.alloc(len(_TENSORS) * _SLOT_BYTES)
        self._space_memory = cupy.cuda.alloc(2 * SPACE_BYTES)
        self._tensors, self._spaces = self._tensor_memory.ptr, self._space_memory.ptr
        self._api = api
        self.renew_handle()

    def renew_handle(self):
        """A call that fails half-way can leave cuDNN 8's handle on one of its inner streams."""
        self._synchronize()  # raises after a device fault
        handle = ctypes.c_void_p()
        assert self._api.cudnnCreate(ctypes.byref(handle)) == 0
        self.handle = handle.value
        return self.handle

    def take_cudnn_9_error(self):
        """With a GPU no failure is excused, so its cause does not matter."""

    def reset(self, dtype):
        element = np.dtype({DOUBLE: "f8", HALF: "f2"}.get(dtype, "f4"))
        shape = len(_TENSORS), _SLOT_BYTES // element.itemsize
        self._before = np.random.default_rng(0).uniform(-0.5, 0.5, shape).astype(element)
        self._tensor_memory.copy_from_host(self._before.ctypes.data, self._before.nbytes)
        self._space_memory.memset(0, 2 * SPACE_BYTES)
        self._synchronize()

    def checksums(self, dtype):
        """A norm of the change to each result, weighted by position so that misplaced values show."""
        after = np.empty_like(self._before)
        self._synchronize()  # raises after a device fault
        self._tensor_memory.copy_to_host(after.ctypes.data, after.nbytes)
        change = (after.astype("f8") - self._before)[: len(_RESULTS)]
        weights = 1 + np.arange(change.shape[1]) % 11
        return [float(f"{norm:.5g}") for norm in np.linalg.norm(change * weights, axis=1)]
