"""Convolution, with the choice of its algorithm."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cupy

from cudnn_shim.cupy_api import context, descriptors
from cudnn_shim.cupy_api import low_level as lib
from cudnn_shim.cupy_api.context import Array, Descriptor, address, contiguous, get_handle, one_and_zero
from cudnn_shim.cupy_api.descriptors import NCHW
from cudnn_shim.cupy_api.results import CuDNNAlgoPerf, CuDNNError

_MOST_ALGORITHMS = 32


class _Choice(NamedTuple):
    algorithm: int
    math_type: int
    workspace: int


_choices: dict[tuple[Any, ...], _Choice] = {}


@dataclass(frozen=True)
class _Options:
    pad: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...] | None
    groups: int
    deterministic: bool
    auto_tune: bool
    tensor_core: str
    d_layout: int
    w_layout: int


class _Problem:
    """One direction of a convolution. cuDNN's calls all take two inputs, the convolution and the output, in order."""

    def __init__(self, direction: str, arrays: Sequence[Array], filter_index: int, options: _Options) -> None:
        if options.tensor_core not in ("always", "auto", "never"):
            raise ValueError("tensor_core_mode must be either of 'always', 'auto', or 'never'.")
        descriptors.require_contiguous(arrays[2])
        self._direction = direction
        self._options = options
        self._handle = get_handle()
        self._arrays = list(map(contiguous, arrays))
        dtype = arrays[0].dtype
        self._wants_tensor_cores = options.tensor_core != "never" and context.is_tensor_core_available(dtype)
        self._convolution = descriptors.create_convolution_descriptor(
            options.pad, options.stride, dtype, dilation=options.dilation, groups=options.groups
        )
        self._shapes = [
            descriptors.create_filter_descriptor(array, options.w_layout)
            if index == filter_index
            else descriptors.create_tensor_descriptor(array, options.d_layout)
            for index, array in enumerate(self._arrays)
        ]
        self._operands = [(shape.value, address(a)) for shape, a in zip(self._shapes, self._arrays, strict=True)]

    @property
    def output_shape(self) -> Descriptor:
        return self._shapes[2]

    def _descriptors(self) -> tuple[int, ...]:
        return (
            self._handle,
            self._shapes[0].value,
            self._shapes[1].value,
            self._convolution.value,
            self._shapes[2].value,
        )

    def _rankings(self, limit: int) -> Iterator[list[CuDNNAlgoPerf]]:
        """Yield the timed ranking if it is wanted, and then the heuristic's, which also has what exceeds the limit."""
        math_type = lib.CUDNN_TENSOR_OP_MATH if self._wants_tensor_cores else lib.CUDNN_DEFAULT_MATH
        lib.setConvolutionMathType(self._convolution.value, math_type)
        if self._options.auto_tune:
            first, second, output = self._operands
            find = getattr(lib, f"findConvolution{self._direction}AlgorithmEx_v7")
            workspace = cupy.cuda.alloc(limit)
            yield find(
                self._handle, *first, *second, self._convolution.value, *output, _MOST_ALGORITHMS, workspace.ptr, limit
            )
        yield getattr(lib, f"getConvolution{self._direction}Algorithm_v7")(*self._descriptors(), _MOST_ALGORITHMS)

    def _candidates(self, limit: int) -> Iterator[_Choice]:
        for ranking in self._rankings(limit):
            for entry in ranking:
                if entry.status or (self._options.deterministic and not entry.determinism):
                    continue
                is_math_allowed = self._options.tensor_core != "never" or entry.mathType != lib.CUDNN_TENSOR_OP_MATH
                math_type = entry.mathType if is_math_allowed else lib.CUDNN_DEFAULT_MATH
                lib.setConvolutionMathType(self._convolution.value, math_type)
                try:
                    size = getattr(lib, f"getConvolution{self._direction}WorkspaceSize")(
                        *self._descriptors(), entry.algo
                    )
                except CuDNNError:
                    continue
                yield _Choice(entry.algo, math_type, size)

    def _choose(self, limit: int) -> _Choice:
        """Return the best algorithm within the limit, or else the smallest: cuDNN 9 needs workspace where 8 did not."""
        too_large = []
        for candidate in self._candidates(limit):
            if candidate.workspace <= limit:
                return candidate
            too_large.append(candidate)
        if not too_large:
            raise RuntimeError("No available algorithm found.")
        return min(too_large, key=lambda candidate: candidate.workspace)

    def run(self) -> None:
        limit = context.get_max_workspace_size()
        shapes = ((array.shape, array.dtype) for array in self._arrays)
        key = cupy.cuda.runtime.getDevice(), self._direction, self._options, limit, *shapes
        if key not in _choices:
            _choices[key] = self._choose(limit)
        choice = _choices[key]
        one, zero = one_and_zero(self._arrays[0])
        first, second, output = self._operands
        lib.setConvolutionMathType(self._convolution.value, choice.math_type)
        workspace = cupy.cuda.alloc(choice.workspace)
        how = self._convolution.value, choice.algorithm, workspace.ptr, choice.workspace
        getattr(lib, f"convolution{self._direction}")(self._handle, one, *first, *second, *how, zero, *output)


def _convolve(direction: str, arrays: Sequence[Array], filter_index: int, bias: Array, options: _Options) -> None:
    output = arrays[2]
    problem = _Problem(direction, arrays, filter_index, options)
    problem.run()
    if bias is not None:
        ones = (1,) * (output.ndim - 2)
        bias = contiguous(bias).reshape((1, -1, *ones) if options.d_layout == NCHW else (1, *ones, -1))
        shape = descriptors.create_tensor_descriptor(bias, options.d_layout)
        one, _ = one_and_zero(output)
        lib.addTensor(get_handle(), one, shape.value, address(bias), one, problem.output_shape.value, address(output))


Ints = tuple[int, ...]


def convolution_forward(
    x: Array, W: Array, b: Array, y: Array, pad: Ints, stride: Ints, dilation: Ints | None, groups: int, *,
    auto_tune: bool, tensor_core: str, d_layout: int = NCHW, w_layout: int = NCHW,
) -> None:  # fmt: skip
    """Writes ``y``."""
    options = _Options(pad, stride, dilation, groups, False, auto_tune, tensor_core, d_layout, w_layout)
    _convolve("Forward", (x, W, y), 1, b, options)


def convolution_backward_filter(
    x: Array, gy: Array, gW: Array, pad: Ints, stride: Ints, dilation: Ints | None, groups: int, *,
    deterministic: bool, auto_tune: bool, tensor_core: str, d_layout: int = NCHW, w_layout: int = NCHW,
) -> None:  # fmt: skip
    """Writes ``gW``."""
    options = _Options(pad, stride, dilation, groups, deterministic, auto_tune, tensor_core, d_layout, w_layout)
    _convolve("BackwardFilter", (x, gy, gW), 2, None, options)


def convolution_backward_data(
    W: Array, x: Array, b: Array, y: Array, pad: Ints, stride: Ints, dilation: Ints | None, groups: int, *,
    deterministic: bool, auto_tune: bool, tensor_core: str, d_layout: int = NCHW, w_layout: int = NCHW,
) -> None:  # fmt: skip
    """Writes ``y``, the transposed convolution of ``x``."""
    options = _Options(pad, stride, dilation, groups, deterministic, auto_tune, tensor_core, d_layout, w_layout)
    _convolve("BackwardData", (W, x, y), 0, b, options)
