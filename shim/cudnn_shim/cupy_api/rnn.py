"""Recurrent networks.

The plain functions take packed sequences, ``[rows, width]``, and ``lengths`` is each step's batch size. The ``_ex``
ones take padded sequences, ``[steps, batch, width]``, and ``lengths`` is each sequence's length.
"""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import cupy

from cudnn_shim.cupy_api import descriptors
from cudnn_shim.cupy_api import low_level as lib
from cudnn_shim.cupy_api.context import Array, Descriptor, address, contiguous, get_data_type, get_handle, ints
from cudnn_shim.cupy_api.dropout import DropoutStates


def create_rnn_descriptor(
    hidden_size: int, num_layers: int, dropout_desc: Descriptor, input_mode: int, direction: int, mode: int,
    data_type: int, algo: int | None = None,
) -> Descriptor:  # fmt: skip
    descriptor = descriptors.new("RNN")
    modes = (input_mode, direction, mode, algo or lib.CUDNN_RNN_ALGO_STANDARD)
    lib.setRNNDescriptor_v6(
        get_handle(), descriptor.value, hidden_size, num_layers, dropout_desc.value, *modes, data_type
    )
    return descriptor


def _part_query(kind: str) -> Callable[..., Array]:
    def query(
        handle: int,
        rnn_desc: Descriptor,
        layer: int,
        x_desc: Descriptor,
        w_desc: Descriptor,
        w: Array,
        lin_layer_id: int,
    ) -> Array:
        """Return the part as a view of the weights."""
        shape = descriptors.new("Filter")
        found = ctypes.c_void_p()
        where = rnn_desc.value, layer, x_desc.value, w_desc.value, address(w), lin_layer_id
        getattr(lib, f"getRNNLinLayer{kind}Params")(handle, *where, shape.value, ctypes.addressof(found))
        if found.value is None:
            return w[:0]
        start = (found.value - address(w)) // w.itemsize
        return w[start : start + math.prod(lib.getFilterNdDescriptor(shape.value, 3)[3])]

    return query


get_rnn_lin_layer_matrix_params = _part_query("Matrix")
get_rnn_lin_layer_bias_params = _part_query("Bias")


class _Call:
    """Turns arrays into arguments, and keeps alive all that those point to."""

    def __init__(
        self, is_padded: bool, states: DropoutStates, direction: int, cell: int, hx: Array, xs: Array, lengths: Any
    ) -> None:
        self._is_padded = is_padded
        self._lengths = [int(length) for length in lengths]
        self._in_use: list[Any] = []
        self.directions = 2 if direction == lib.CUDNN_BIDIRECTIONAL else 1
        shape = hx.shape[2], hx.shape[0] // self.directions
        self._rnn = create_rnn_descriptor(
            *shape, states._desc, lib.CUDNN_LINEAR_INPUT, direction, cell, get_data_type(xs.dtype)
        )
        if is_padded:
            lib.setRNNPaddingMode(self._rnn.value, lib.CUDNN_RNN_PADDED_IO_ENABLED)
        self._batches = [xs.shape[1]] * xs.shape[0] if is_padded else self._lengths
        if not is_padded and sum(self._batches) > xs.shape[0]:
            raise ValueError(f"lengths add up to {sum(self._batches)}, but xs has {xs.shape[0]} rows")
        self._size_query = get_handle(), self._rnn.value, len(self._batches), self._steps(xs)
        self.work = self.allocate(lib.getRNNWorkspaceSize)

    def _keep(self, thing: Any) -> Any:
        self._in_use.append(thing)
        return thing

    def _steps(self, array: Array) -> Any:
        shapes = self._keep({n: descriptors.packed(array.dtype, (n, array.shape[-1], 1)) for n in set(self._batches)})
        return (ctypes.c_void_p * len(self._batches))(*(shapes[batch].value for batch in self._batches))

    def allocate(self, size_query: Any) -> Any:
        return cupy.cuda.alloc(size_query(*self._size_query))

    def sequences(self, array: Array) -> tuple[Any, int]:
        array = self._keep(contiguous(array))
        if not self._is_padded:
            return self._steps(array), address(array)
        if len(self._lengths) != array.shape[1]:
            raise ValueError(f"lengths has {len(self._lengths)} entries, but the batch has {array.shape[1]}")
        data = self._keep(descriptors.new("RNNData"))
        layout = lib.CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED
        lib.setRNNDataDescriptor(data.value, get_data_type(array.dtype), layout, *array.shape, ints(self._lengths), 0)
        return data.value, address(array)

    def states(self, *arrays: Array) -> list[int]:
        words: list[int] = []
        for array in map(self._keep, map(contiguous, arrays)):
            words += (
                0 if array is None else self._keep(descriptors.create_tensor_nd_descriptor(array)).value,
                address(array),
            )
        return words

    def weights(self, array: Array) -> tuple[int, int]:
        return self._keep(descriptors.create_filter_descriptor(array)).value, address(self._keep(contiguous(array)))

    def unused(self, pairs: int) -> list[int]:
        """Return NULL for the arguments for attention, which only the Ex calls have."""
        return [0] * (2 * pairs) if self._is_padded else []

    def run(self, name: str, *arguments: Any) -> None:
        if self._is_padded:
            getattr(lib, f"{name}Ex")(get_handle(), self._rnn.value, *arguments)
        else:
            getattr(lib, name)(get_handle(), self._rnn.value, len(self._batches), *arguments)


def _space(memory: Any) -> tuple[int, int]:
    return memory.ptr, memory.mem.size


def _like(hx: Array, cx: Array) -> tuple[Array, Array]:
    """Where there is no cell state, CuPy returns an empty array in its place."""
    return cupy.empty(hx.shape, hx.dtype), cupy.empty(0 if cx is None else cx.shape, hx.dtype)


def _forward(is_padded: bool, is_training: bool) -> Callable[..., tuple[Any, ...]]:
    def forward(
        states: DropoutStates,
        direction_mode: int,
        rnn_mode: int,
        hx: Array,
        cx: Array,
        w: Array,
        xs: Array,
        lengths: Any,
    ) -> tuple[Any, ...]:
        """Returns ``hy, cy, ys``. In training, the reserve space comes first."""
        call = _Call(is_padded, states, direction_mode, rnn_mode, hx, xs, lengths)
        ys = cupy.zeros((*xs.shape[:-1], hx.shape[2] * call.directions), xs.dtype)
        hy, cy = _like(hx, cx)
        reserve = [call.allocate(lib.getRNNTrainingReserveSize)] if is_training else []
        call.run(
            "RNNForwardTraining" if is_training else "RNNForwardInference",
            *call.sequences(xs), *call.states(hx, cx), *call.weights(w), *call.sequences(ys), *call.states(hy, cy),
            *call.unused(4), *(word for memory in (call.work, *reserve) for word in _space(memory)),
        )  # fmt: skip
        return *reserve, hy, cy, ys

    return forward


def _backward_data(is_padded: bool) -> Callable[..., tuple[Array, Array, Array]]:
    def backward_data(
        states: DropoutStates, direction_mode: int, rnn_mode: int, hx: Array, cx: Array, w: Array, xs: Array,
        ys: Array, reserve_space: Any, dhy: Array, dcy: Array, dys: Array, lengths: Any,
    ) -> tuple[Array, Array, Array]:  # fmt: skip
        """Returns ``dhx, dcx, dxs``."""
        call = _Call(is_padded, states, direction_mode, rnn_mode, hx, xs, lengths)
        dxs = cupy.zeros(xs.shape, xs.dtype)
        dhx, dcx = _like(hx, cx)
        call.run(
            "RNNBackwardData",
            *call.sequences(ys), *call.sequences(dys), *call.unused(1), *call.states(dhy, None if cx is None else dcy),
            *call.weights(w), *call.states(hx, cx), *call.sequences(dxs), *call.states(dhx, dcx), *call.unused(1),
            *_space(call.work), *_space(reserve_space),
        )  # fmt: skip
        return dhx, dcx, dxs

    return backward_data


def _backward_weights(is_padded: bool) -> Callable[..., Array]:
    def backward_weights(
        states: DropoutStates, direction_mode: int, rnn_mode: int, xs: Array, hx: Array, ys: Array, w: Array,
        reserve_space: Any, lengths: Any,
    ) -> Array:  # fmt: skip
        """Returns ``dw``."""
        call = _Call(is_padded, states, direction_mode, rnn_mode, hx, xs, lengths)
        dw = cupy.zeros(w.shape, w.dtype)
        inputs = *call.sequences(xs), *call.states(hx), *call.sequences(ys)
        call.run("RNNBackwardWeights", *inputs, *_space(call.work), *call.weights(dw), *_space(reserve_space))
        return dw

    return backward_weights


rnn_forward_inference = _forward(False, False)
rnn_forward_inference_ex = _forward(True, False)
rnn_forward_training = _forward(False, True)
rnn_forward_training_ex = _forward(True, True)
rnn_backward_data = _backward_data(False)
rnn_backward_data_ex = _backward_data(True)
rnn_backward_weights = _backward_weights(False)
rnn_backward_weights_ex = _backward_weights(True)
