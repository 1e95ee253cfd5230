"""Device memory, in the forms that callers hold it."""

import math
import sys
from typing import Any, NamedTuple

DEFAULT_STREAM = 0
_LEGACY_STREAM = 1  # The CUDA array interface gives the default stream this number.


class DeviceArray(NamedTuple):
    address: int
    typestr: str
    size_bytes: int
    is_contiguous: bool
    is_read_only: bool
    stream: int | None
    """The array's owner works on this stream. It is None if the owner does not say."""


def _is_contiguous(shape: tuple[int, ...], strides: tuple[int, ...] | None, item_bytes: int) -> bool:
    if strides is None or 0 in shape:
        return True
    return all(n == 1 or strides[i] == item_bytes * math.prod(shape[i + 1 :]) for i, n in enumerate(shape))


def as_device_array(value: Any) -> DeviceArray | None:
    torch = sys.modules.get("torch")
    is_tensor = torch is not None and isinstance(value, torch.Tensor)
    interface = getattr(value.detach() if is_tensor else value, "__cuda_array_interface__", None)
    if interface is None:
        return None
    # PyTorch's interface is older than the stream field.
    stream = torch.cuda.current_stream(value.device).cuda_stream if torch and is_tensor else interface.get("stream")
    shape = tuple(interface["shape"])
    item_bytes = int(interface["typestr"][2:])
    return DeviceArray(
        address=interface["data"][0],
        typestr=interface["typestr"][1:],
        size_bytes=math.prod(shape) * item_bytes,
        is_contiguous=_is_contiguous(shape, interface.get("strides"), item_bytes),
        is_read_only=interface["data"][1],
        stream=DEFAULT_STREAM if stream == _LEGACY_STREAM else stream,
    )
