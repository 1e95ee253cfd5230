"""The operations of the graph API. Each takes a step of the interpreter, and returns its outputs by attribute."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from cudnn_harness.float64 import convolution, matmul, pointwise, pooling, reductions
from cudnn_harness.float64.bounded import Bounded, blended
from cudnn_harness.float64.formats import FLOAT, Array, Format, NotJudgedError, format_of
from cudnn_harness.float64.products import Arithmetic
from cudnn_harness.operations.common.graph import Node, name_in
from cudnn_harness.operations.common.library import constant
from cudnn_harness.operations.common.passes import Passes
from cudnn_harness.operations.common.windows import Windows

Outputs = dict[str, Bounded]


class Step(Protocol):
    """One operation of a graph that is being evaluated. Attributes are named by what follows its own prefix."""

    arithmetic: Arithmetic
    narrowest: Format
    """This is the narrowest floating type among the graph's inputs, in which an engine may keep its own values."""

    def setting(self, name: str, default: Any = None) -> Any: ...
    def settings(self, name: str) -> list[Any]: ...
    def dims(self, name: str) -> list[int]: ...
    def optional(self, name: str) -> Bounded | None: ...
    def tensors(self, name: str) -> list[Bounded]: ...
    def __getitem__(self, name: str) -> Bounded: ...
    def run(self, graph: Node, given: dict[str, Bounded], wanted: str) -> Bounded: ...


def _format(step: Step, name: str) -> Format:
    return format_of(step.setting(name).one("TENSOR_DATA_TYPE"))


def _operand(step: Step, name: str) -> Bounded:
    """A fused engine gives a computed operand to the tensor cores in the type of the graph's inputs."""
    is_computed = not step[name].is_exact and _format(step, name).roundoff < step.narrowest.roundoff
    return step[name].rounded(step.narrowest) if is_computed else step[name]


def _with_sums(step: Step, data_type: int) -> Arithmetic:
    sums = format_of(data_type)
    return step.arithmetic._replace(sums=sums if sums.roundoff else FLOAT)


def _convolution(names: str, operands: str, method: Callable[..., Bounded]) -> Callable[[Step], Outputs]:
    (result,) = set(names.split()) - set(operands.split())

    def evaluate(step: Step) -> Outputs:
        settings = step.setting("CONV_DESC")
        lists = (settings.all(f"CONVOLUTION_{name}") for name in ("PRE_PADDINGS", "FILTER_STRIDES", "DILATIONS"))
        is_flipped = settings.one("CONVOLUTION_CONV_MODE") == constant("CUDNN_CONVOLUTION")
        x, w, y = map(step.dims, names.split())
        padding, stride, dilation = lists
        passes = Passes(x, w, y, padding, stride, dilation, is_flipped)
        arithmetic = _with_sums(step, settings.one("CONVOLUTION_COMP_TYPE"))
        value = method(passes, *(_operand(step, name) for name in operands.split()), arithmetic)
        if step.setting(result).one("TENSOR_IS_VIRTUAL"):  # Some fused engines store it before they go on.
            value = value.rounded(step.narrowest)
        beta = step.setting("BETA", 0)
        prior = step[result] if beta else None
        return {result: blended(value, step.setting("ALPHA", 1), prior, beta, _format(step, result))}

    return evaluate


def _matmul(step: Step) -> Outputs:
    arithmetic = _with_sums(step, step.setting("DESC").one("MATMUL_COMP_TYPE"))
    lengths = (step.optional(f"GEMM_{size}_OVERRIDE_DESC") for size in "MNK")
    return {"CDESC": matmul.matmul(_operand(step, "ADESC"), _operand(step, "BDESC"), arithmetic, *lengths)}


def _mode(number: int) -> str:
    return name_in("cudnnPointwiseMode_t", number, "CUDNN_POINTWISE_")


def _pointwise(step: Step) -> Outputs:
    settings = step.setting("PW_DESCRIPTOR")
    mode = _mode(settings.one("POINTWISE_MODE"))
    x = step["XDESC"]
    if mode == "GEN_INDEX":
        return {"YDESC": Bounded(matmul.indices(x.value, settings.one("POINTWISE_AXIS")))}
    compute = format_of(settings.one("POINTWISE_MATH_PREC"))
    arguments = []
    for name, factor in (("XDESC", "ALPHA1"), ("BDESC", "ALPHA2"), ("TDESC", "")):
        if argument := step.optional(name):
            alpha = step.setting(factor, 1)
            scaled = argument if alpha == 1 else (argument * alpha).rounded(compute)
            arguments.append(scaled if alpha else Bounded(np.zeros_like(argument.value)))
    name, _, direction = mode.rpartition("_")
    if not pointwise.is_activation(name):
        return {"YDESC": pointwise.apply(mode, arguments, compute)}
    names = ("RELU_LOWER_CLIP", "RELU_UPPER_CLIP", "RELU_LOWER_CLIP_SLOPE", "ELU_ALPHA", "SOFTPLUS_BETA", "SWISH_BETA")
    defaults = zip(names, pointwise.Settings(), strict=True)
    chosen = pointwise.Settings(*(settings.one(f"POINTWISE_{key}", default) for key, default in defaults))
    if direction == "FWD":
        return {"YDESC": pointwise.activation(name, arguments[0], chosen, step.narrowest)}
    slope = pointwise.activation(name, x, chosen, step.narrowest, is_slope=True)
    if step.setting("DYDESC"):
        return {"DXDESC": (step["DYDESC"] * slope).rounded(compute)}
    raise NotJudgedError(f"{mode} has no gradient among its inputs")


def _reduction(step: Step) -> Outputs:
    settings = step.setting("DESC")
    operation = name_in("cudnnReduceTensorOp_t", settings.one("REDUCTION_OPERATOR"), "CUDNN_REDUCE_TENSOR_")
    sums = format_of(settings.one("REDUCTION_COMP_TYPE"))
    x = step["XDESC"]
    # Attention stores the gradient of the scores in the inputs' type before it adds up that of the bias.
    if not step.setting("YDESC").one("TENSOR_IS_VIRTUAL") and not x.is_exact and operation == "ADD":
        x = x.rounded(step.narrowest)
    return {"YDESC": reductions.reduce_to(step.dims("YDESC"), operation, x, sums)}


def _reshape(step: Step) -> Outputs:
    """By default a reshape is another view of the same memory, so swapped strides make it a transposition."""
    dims = step.dims("YDESC")
    if step.setting("MODE"):
        return {"YDESC": step["XDESC"].moved(lambda array: array.reshape(dims))}
    old, new = (np.argsort(step.setting(name).all("TENSOR_STRIDES"))[::-1].tolist() for name in ("XDESC", "YDESC"))

    def view(array: Array) -> Array:
        return array.transpose(old).reshape([dims[axis] for axis in new]).transpose(np.argsort(new).tolist())

    return {"YDESC": step["XDESC"].moved(view)}


def _transpose(step: Step) -> Outputs:
    return {"YDESC": step["XDESC"].moved(lambda array: array.transpose(step.settings("PERMUTATION")))}


def _slice(step: Step) -> Outputs:
    part = tuple(map(slice, *map(step.settings, ("START_INDICES", "LIMIT_INDICES", "STRIDES"))))
    return {"YDESC": step["XDESC"].moved(lambda array: array[part])}


def _concatenate(step: Step) -> Outputs:
    parts = step.tensors("INPUT_DESCS")
    axis = step.setting("AXIS")
    joined = Bounded(np.concatenate([p.value for p in parts], axis), np.concatenate([p.errors for p in parts], axis))
    return {"OUTPUT_DESC": joined}


def _windows(step: Step, x: str, y: str) -> tuple[Windows, pooling.Mode]:
    settings = step.setting("DESC")
    modes: dict[int, pooling.Mode] = {2: "average", 3: "max", 4: "average without padding"}
    rank = len(step.dims(x)) - 2

    def whole_numbers(name: str) -> tuple[int, ...]:
        values = settings.all(f"RESAMPLE_{name}")
        if len(values) == rank:
            return tuple(values)
        if any(top % bottom for top, bottom in zip(values[::2], values[1::2], strict=True)):
            raise NotJudgedError("resampling by fractions has no reference")
        return tuple(top // bottom for top, bottom in zip(values[::2], values[1::2], strict=True))

    window, padding, stride = map(whole_numbers, ("WINDOW_DIMS", "PRE_PADDINGS", "STRIDES"))
    if settings.one("RESAMPLE_MODE") not in modes or step.setting("IDXDESC"):
        raise NotJudgedError("interpolation and pooling's indices have no reference")
    windows = Windows(tuple(step.dims(x)[2:]), window, padding, stride, output=tuple(step.dims(y)[2:]))
    return windows, modes[settings.one("RESAMPLE_MODE")]


def _resample(step: Step) -> Outputs:
    is_zero = step.setting("DESC").one("RESAMPLE_PADDING_MODE") == constant("CUDNN_ZERO_PAD")
    y = pooling.forward(*_windows(step, "XDESC", "YDESC"), step["XDESC"], FLOAT, 0 if is_zero else -math.inf)
    beta = step.setting("BETA", 0)
    return {"YDESC": blended(y, step.setting("ALPHA", 1), step["YDESC"] if beta else None, beta, step.narrowest)}


def _resample_backward(step: Step) -> Outputs:
    windows, mode = _windows(step, "DXDESC", "DYDESC")
    dy = step["DYDESC"]
    x = step["XDESC"].value if mode == "max" else np.zeros_like(dy.value, shape=tuple(step.dims("DXDESC")))
    dx = pooling.backward(windows, mode, x, dy, step.narrowest)
    beta = step.setting("BETA", 0)
    return {"DXDESC": blended(dx, step.setting("ALPHA", 1), step["DXDESC"] if beta else None, beta, step.narrowest)}


def _norm_mode(step: Step) -> str:
    mode = name_in("cudnnBackendNormMode_t", step.setting("MODE"), "CUDNN_")
    if mode == "GROUP_NORM" or step.settings("PEER_STAT_DESCS"):
        raise NotJudgedError("group normalisation, and normalisation across GPUs, have no reference")
    return mode


def _norm(step: Step) -> Outputs:
    mode = _norm_mode(step)
    x, scale = step["XDESC"], step["SCALE_DESC"]
    shape = x.value.shape
    outputs = {}
    if mode == "BATCH_NORM" and step.setting("PHASE") == constant("CUDNN_NORM_FWD_INFERENCE"):
        mean, inverse = step["MEAN_DESC"], step["INV_VARIANCE_DESC"]
    else:
        spatial = tuple(range(2, len(shape)))
        of_scale = tuple(axis for axis in range(1, len(shape)) if scale.value.shape[axis] > 1)
        axes = {"BATCH_NORM": (0, *spatial), "INSTANCE_NORM": spatial}.get(mode, of_scale)
        epsilon = step["EPSILON_DESC"].value.item()
        mean, variance, inverse = reductions.statistics(x, axes, epsilon, FLOAT, mode != "RMS_NORM")
        outputs = {"MEAN_DESC": mean, "INV_VARIANCE_DESC": inverse}
        if factor := step.optional("EXP_AVG_FACTOR_DESC"):
            count = math.prod(shape[axis] for axis in axes)
            for name, new in (("MEAN", mean), ("VAR", variance * (count / max(count - 1, 1)))):
                old = step[f"INPUT_RUNNING_{name}_DESC"]
                outputs[f"OUTPUT_RUNNING_{name}_DESC"] = reductions.running(old, new, factor.value.item(), FLOAT)
    y = reductions.normalized(x, mean, inverse, FLOAT) * scale
    bias = step.optional("BIAS_DESC")
    return outputs | {"YDESC": y + bias.rounded(FLOAT, times=4) if bias else y}


def _norm_backward(step: Step) -> Outputs:
    is_centred = _norm_mode(step) != "RMS_NORM"
    inverse = step["INV_VARIANCE_DESC"]
    unit = reductions.normalized(step["XDESC"], step["MEAN_DESC"] if is_centred else inverse * 0.0, inverse, FLOAT)
    dx, dscale, dbias = reductions.gradients(unit, step["DYDESC"], step["SCALE_DESC"], inverse, FLOAT, is_centred)
    return {"DXDESC": dx, "DSCALE_DESC": dscale, "DBIAS_DESC": dbias}


def _sums_and_squares(step: Step) -> Outputs:
    x = step["XDESC"].rounded(step.narrowest)
    axes = reductions.axes_to(x.value.shape, step.dims("SUMDESC"))
    return {"SUMDESC": x.sum(axes, FLOAT), "SQSUMDESC": (x * x).sum(axes, FLOAT)}


def _softmax_outputs(found: reductions.Softmax) -> Outputs:
    return {"YDESC": found.y, "STATS_DESC": found.log_total, "MAX_DESC": found.largest, "SUM_EXP_DESC": found.total}


def _softmax(step: Step) -> Outputs:
    return _softmax_outputs(reductions.softmax(step["XDESC"], [-1], FLOAT))


def _band_mask(step: Step) -> Outputs:
    """Keep the scores on one side of a diagonal. With lengths, the diagonal ends in the last row and column."""
    x = step["XDESC"]
    row, column = matmul.indices(x.value, -2), matmul.indices(x.value, -1)
    keys, queries = step.optional("SEQ_LEN_KVDESC"), step.optional("SEQ_LEN_QDESC")
    if keys and queries:
        row = row + keys.value - queries.value
    if left := step.optional("LEFT_BOUND_DESC"):
        sides = [column + left.value, row]
    else:
        shift = step.optional("SHIFT_RIGHT_BOUND_DESC")
        sides = [row + shift.value if shift else row, column]
    is_kept = pointwise.apply(_mode(step.setting("COMPARISON_MODE")), list(map(Bounded, sides)), FLOAT)
    return {"YDESC": x.where(is_kept.value != 0, step["BDESC"])}


def _scores(step: Step, k: Bounded) -> Bounded:
    queries, keys = step.optional("SEQ_LEN_QDESC"), step.optional("SEQ_LEN_KVDESC")
    scores = matmul.matmul(step["QDESC"], _transposed(k), step.arithmetic, queries, keys)
    if scale := step.optional("SCALEDESC"):
        scores = (scores * scale).rounded(FLOAT)
    if subgraph := step.setting("SUBGRAPH"):
        given = {str(step.setting("SUBGRAPH_INPUT_UID")): scores}
        scores = step.run(subgraph, given, str(step.setting("SUBGRAPH_OUTPUT_UID")))
    return matmul.within(scores, -1, keys, -math.inf)


def _transposed(x: Bounded) -> Bounded:
    return x.moved(lambda array: array.swapaxes(-1, -2))


def _keys(step: Step) -> Bounded:
    """Return the keys as ``[batch, head, key, width]``. They may be described with the last two swapped."""
    k = step["KDESC"]
    is_swapped = step.setting("KDESC").all("TENSOR_STRIDES")[-1] != 1 or k.value.shape[-1] != step.dims("QDESC")[-1]
    return _transposed(k) if is_swapped else k


def _attention(step: Step) -> Outputs:
    found = reductions.softmax(_scores(step, _keys(step)), [-1], FLOAT)
    queries, keys = step.optional("SEQ_LEN_QDESC"), step.optional("SEQ_LEN_KVDESC")
    output = matmul.matmul(found.y.rounded(step.narrowest), step["VDESC"], step.arithmetic, queries, None, keys)
    outputs = {"ODESC": output, "STATSDESC": found.log_total}
    return outputs | {f"SOFTMAX_DESC.SOFTMAX_{name}": value for name, value in _softmax_outputs(found).items()}


def _attention_backward(step: Step) -> Outputs:
    queries, keys = step.optional("SEQ_LEN_QDESC"), step.optional("SEQ_LEN_KVDESC")
    k, do = _keys(step), step["DODDESC"]
    weights = pointwise.apply("EXP", [_scores(step, k) - step["STATSDESC"].rounded(FLOAT, times=4)], FLOAT)
    dweights = matmul.matmul(do, _transposed(step["VDESC"]), step.arithmetic, queries, keys)
    dscores = weights * (dweights - (do * step["ODESC"]).sum([-1], FLOAT))
    dscores = (dscores * (step.optional("SCALEDESC") or 1.0)).rounded(step.narrowest)

    def for_keys(name: str, left: Bounded, right: Bounded) -> Bounded:
        each_head = matmul.matmul(_transposed(left), right, step.arithmetic, keys, None, queries)
        return reductions.reduce_to(step.dims(name), "ADD", each_head.rounded(step.narrowest), FLOAT)

    return {
        "DQDESC": matmul.matmul(dscores, k, step.arithmetic, queries, None, keys),
        "DKDESC": for_keys("DKDESC", dscores, step["QDESC"]),
        "DVDESC": for_keys("DVDESC", weights.rounded(step.narrowest), do),
    }


OPERATIONS: dict[str, tuple[str, Callable[[Step], Outputs]]] = {
    "CONVOLUTION_FORWARD": ("CONVOLUTION_FORWARD", _convolution("X W Y", "X W", convolution.forward)),
    "CONVOLUTION_BACKWARD_DATA": ("CONVOLUTION_BWD_DATA", _convolution("DX W DY", "DY W", convolution.backward_data)),
    "CONVOLUTION_BACKWARD_FILTER": (
        "CONVOLUTION_BWD_FILTER",
        _convolution("X DW DY", "X DY", convolution.backward_filter),
    ),
    "MATMUL": ("MATMUL", _matmul),
    "POINTWISE": ("POINTWISE", _pointwise),
    "REDUCTION": ("REDUCTION", _reduction),
    "RESHAPE": ("RESHAPE", _reshape),
    "TRANSPOSE": ("TRANSPOSE", _transpose),
    "SLICE": ("SLICE", _slice),
    "CONCAT": ("CONCAT", _concatenate),
    "RESAMPLE_FWD": ("RESAMPLE_FWD", _resample),
    "RESAMPLE_BWD": ("RESAMPLE_BWD", _resample_backward),
    "NORM_FORWARD": ("NORM_FWD", _norm),
    "NORM_BACKWARD": ("NORM_BWD", _norm_backward),
    "GEN_STATS": ("GENSTATS", _sums_and_squares),
    "SOFTMAX": ("SOFTMAX", _softmax),
    "DIAGONAL_BAND_MASK": ("DIAGONAL_BAND_MASK", _band_mask),
    "SDPA_FWD": ("SDPA_FWD", _attention),
    "SDPA_BWD": ("SDPA_BWD", _attention_backward),
}
"""Each kind of operation has the prefix of its attributes, and its function."""
