"""A cuDNN library in this process, called by parameter name."""

import ctypes
import math
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import cudnn_catalog
from cudnn_shim.prototypes import RawApi, c_type


class StatusError(Exception):
    """A call failed. The status has its cuDNN 8 name, whichever version gave it."""


def constant(name: str) -> int:
    catalog = cudnn_catalog.load()
    return catalog.symbols[name].value_in(catalog.latest(8))


def int_array(values: Sequence[int]) -> Any:
    return (ctypes.c_int * len(values))(*values)


class Library:
    def __init__(self, api: RawApi) -> None:
        self._api = api
        self.version: int = api.cudnnGetVersion()
        self.handle: int | None = None
        self.cleanup = ExitStack()
        """Closing it destroys the descriptors made since it was last closed."""

    def _status_name(self, status: int) -> str:
        catalog = cudnn_catalog.load()
        names = {value: name for name, value in catalog.enumerators("cudnnStatus_t", catalog.latest(8)).items()}
        on_8 = status if self.version <= catalog.latest(8).number else catalog.status_on_8.get(status, -1)
        return names.get(on_8, f"status {status}")

    def call(self, function: str, *results: str, **given: Any) -> Any:
        """Parameters that are not given are NULL, but for the handle. Returns the named result, or a list of them."""
        parameters = cudnn_catalog.load().symbols[function].members
        cells = {p.name: c_type(p.type.removesuffix("*").strip())() for p in parameters if p.name in results}
        values = {"handle": self.handle} | given | {name: ctypes.byref(cell) for name, cell in cells.items()}
        if status := getattr(self._api, function)(*(values.get(parameter.name) for parameter in parameters)):
            raise StatusError(self._status_name(status), function)
        returned = [cells[name].value for name in results]
        return returned[0] if len(returned) == 1 else returned

    def create(self, kind: str) -> int:
        descriptor = ctypes.c_void_p()
        if status := getattr(self._api, f"cudnnCreate{kind}Descriptor")(ctypes.byref(descriptor)):
            raise StatusError(self._status_name(status), f"cudnnCreate{kind}Descriptor")
        self.cleanup.callback(getattr(self._api, f"cudnnDestroy{kind}Descriptor"), descriptor)
        return descriptor.value or 0

    def tensor(self, data_type: int, dims: Sequence[int]) -> int:
        descriptor, strides = self.create("Tensor"), [math.prod(dims[i + 1 :]) for i in range(len(dims))]
        shape = {"nbDims": len(dims), "dimA": int_array(dims), "strideA": int_array(strides)}
        self.call("cudnnSetTensorNdDescriptor", tensorDesc=descriptor, dataType=data_type, **shape)
        return descriptor
