"""The compute calls outside the graph API, but for the RNN's. Tensors and arguments have their parameters' names."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cudnn_harness.float64 import convolution, pointwise, pooling, reductions, sampler
from cudnn_harness.float64.bounded import Bounded, blended, through
from cudnn_harness.float64.formats import DOUBLE, FLOAT, Format, NotJudgedError, beside, format_of
from cudnn_harness.float64.products import arithmetic_for
from cudnn_harness.operations.common.graph import name_in
from cudnn_harness.operations.common.library import constant
from cudnn_harness.operations.common.passes import Passes
from cudnn_harness.operations.common.windows import Windows

Outputs = dict[str, Bounded]


@dataclass(frozen=True)
class Given:
    arguments: dict[str, Any]
    tensors: dict[str, Bounded]
    shapes: dict[str, tuple[int, ...]]
    """This has the outputs' shapes too."""
    stored: Format

    def __getitem__(self, name: str) -> Bounded:
        return self.tensors[name]

    @property
    def sums(self) -> Format:
        return DOUBLE if self.stored is DOUBLE else FLOAT

    def blend(self, name: str, result: Bounded, alpha: str = "alpha", beta: str = "beta") -> Outputs:
        factors = self.arguments.get(alpha, 1), self.arguments.get(beta, 0)
        return {name: blended(result, factors[0], self.tensors.get(name), factors[1], self.stored)}


def _convolve(given: Given, names: str, operands: str, method: Callable[..., Bounded], enum: str) -> Bounded:
    settings = given.arguments["convDesc"]
    algorithm = name_in(f"cudnnConvolution{enum}Algo_t", given.arguments["algo"], "")
    arithmetic = arithmetic_for(
        given.stored,
        uses_tf32=settings["math"] != constant("CUDNN_FMA_MATH"),
        converts_to_half=settings["math"] == constant("CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION"),
        transforms="FFT" in algorithm or "WINOGRAD" in algorithm,
        sums_in_float=False,  # A legacy algorithm does not say which engine runs it.
    )._replace(sums=format_of(settings["type"]))
    x, w, y = (given.shapes[name] for name in names.split())
    is_flipped = settings["mode"] == constant("CUDNN_CONVOLUTION")
    passes = Passes(x, w, y, settings["padding"], settings["stride"], settings["dilation"], is_flipped)
    return method(passes, *(given[name] for name in operands.split()), arithmetic)


def _convolution(given: Given) -> Bounded:
    return _convolve(given, "x w y", "x w", convolution.forward, "Fwd")


def _activation(given: Given, x: Bounded, *, is_slope: bool = False) -> Bounded:
    settings = given.arguments["activationDesc"]
    name = name_in("cudnnActivationMode_t", settings["mode"], "CUDNN_ACTIVATION_")
    if name == "IDENTITY":
        return Bounded(np.ones_like(x.value)) if is_slope else x
    ceiling = settings["coef"] if name == "CLIPPED_RELU" else math.inf
    chosen = pointwise.Settings(upper_clip=ceiling, elu_alpha=settings["coef"], swish_beta=settings.get("beta", 1))
    return pointwise.activation(name.removeprefix("CLIPPED_"), x, chosen, given.stored, is_slope=is_slope)


def _activation_backward(given: Given) -> Outputs:
    """cuDNN takes the slope of a sigmoid or tanh from ``y``, and frameworks may then pass anything as ``x``."""
    name = name_in("cudnnActivationMode_t", given.arguments["activationDesc"]["mode"], "CUDNN_ACTIVATION_")
    y = given["y"].rounded(given.stored)
    if name == "SIGMOID":
        slope = y - y * y
    elif name == "TANH":
        slope = (y * y - 1.0) * -1.0
    else:
        slope = _activation(given, given["x"], is_slope=True)
    return given.blend("dx", (given["dy"] * slope).rounded(given.stored))


def _fused_convolution(given: Given) -> Outputs:
    alpha1, alpha2 = given.arguments["alpha1"], given.arguments["alpha2"]
    total = blended(_convolution(given), alpha1, given.tensors.get("z"), alpha2, given.stored)
    return {"y": _activation(given, total.rounded(given.stored) + given["bias"])}


def _op_tensor(given: Given) -> Outputs:
    mode = name_in("cudnnOpTensorOp_t", given.arguments["opTensorDesc"]["operation"], "CUDNN_OP_TENSOR_")
    operands = [(given["A"] * given.arguments["alpha1"]).rounded(given.sums)]
    if mode == "NOT":
        return given.blend("C", (operands[0] - 1.0) * -1.0)
    if mode != "SQRT":
        operands.append((given["B"] * given.arguments["alpha2"]).rounded(given.sums))
    return given.blend("C", pointwise.apply(mode, operands, given.sums))


def _reduce(given: Given) -> Outputs:
    settings = given.arguments["reduceTensorDesc"]
    operation = name_in("cudnnReduceTensorOp_t", settings["operation"], "CUDNN_REDUCE_TENSOR_")
    return given.blend("C", reductions.reduce_to(given.shapes["C"], operation, given["A"], given.sums))


def _softmax_axes(given: Given) -> tuple[int, ...]:
    is_by_channel = given.arguments["mode"] == constant("CUDNN_SOFTMAX_MODE_CHANNEL")
    return (1,) if is_by_channel else tuple(range(1, len(given.shapes["y"])))


def _softmax(given: Given) -> Outputs:
    found = reductions.softmax(given["x"], _softmax_axes(given), given.sums)
    is_log = given.arguments["algo"] == constant("CUDNN_SOFTMAX_LOG")
    return given.blend("y", (given["x"] - found.log_total if is_log else found.y).rounded(given.stored))


def _softmax_backward(given: Given) -> Outputs:
    y, dy, axes = given["y"], given["dy"].rounded(given.sums, times=2), _softmax_axes(given)
    if given.arguments["algo"] == constant("CUDNN_SOFTMAX_LOG"):
        return given.blend("dx", dy - pointwise.apply("EXP", [y], given.sums) * dy.sum(axes, given.sums))
    return given.blend("dx", y * (dy - (y * dy).sum(axes, given.sums)))


def _windows(given: Given) -> tuple[Windows, pooling.Mode]:
    settings = given.arguments["poolingDesc"]
    modes: list[pooling.Mode] = ["max", "average", "average without padding", "max"]
    window, padding, stride = (tuple(settings[key]) for key in ("window", "padding", "stride"))
    return Windows(given.shapes["x"][2:], window, padding, stride, output=given.shapes["y"][2:]), modes[
        settings["mode"]
    ]


def _over_near_channels(given: Given, x: Bounded, is_mirrored: bool = False) -> Bounded:
    """Return ``alpha`` times the mean over each channel's window. An even window leans forward."""
    settings = given.arguments["normDesc"]
    channels = np.arange(x.value.shape[1])
    distance = (channels - channels[:, None]) * (-1 if is_mirrored else 1)
    is_near = (-((settings["size"] - 1) // 2) <= distance) & (distance <= settings["size"] // 2)
    weights = beside(x.value, is_near * settings["alpha"] / settings["size"])
    terms = x.rounded(given.sums, times=len(channels))
    return terms.moved(lambda array: (weights @ array.reshape(*array.shape[:2], -1)).reshape(array.shape))


def _lrn_power(given: Given, shift: float = 0) -> Bounded:
    settings = given.arguments["normDesc"]
    scale = _over_near_channels(given, given["x"] * given["x"]) + settings["k"]
    return through(lambda value: value ** -(settings["beta"] + shift), scale).rounded(given.sums, times=64)


def _lrn_backward(given: Given) -> Outputs:
    x, dy = given["x"], given["dy"]
    shares = (dy * x * _lrn_power(given, shift=1)).rounded(given.stored, times=2)
    through_sums = x * _over_near_channels(given, shares, is_mirrored=True) * (2 * given.arguments["normDesc"]["beta"])
    return given.blend("dx", dy * _lrn_power(given) - through_sums)


def _scaled(given: Given, x: Bounded, mean: Bounded, inverse: Bounded) -> Bounded:
    unit = reductions.normalized(x, mean, inverse, given.sums)
    return unit * given["bnScale"] + given["bnBias"].rounded(given.sums, times=4)


def _batch_norm_inference(given: Given) -> Outputs:
    inverse = reductions.inverse_deviation(given["estimatedVariance"], given.arguments["epsilon"], given.sums)
    return given.blend("y", _scaled(given, given["x"], given["estimatedMean"], inverse))


def _batch_norm_training(given: Given, suffix: str = "") -> Outputs:
    x = given[f"x{suffix}"]
    axes = reductions.axes_to(x.value.shape, given.shapes["bnScale"])
    mean, variance, inverse = reductions.statistics(x, axes, given.arguments["epsilon"], given.sums)
    y = _scaled(given, x, mean, inverse)
    fusion = given.arguments.get("bnOps")
    if fusion == constant("CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION"):
        y = y.rounded(given.stored) + given["zData"]
    outputs = given.blend(f"y{suffix}", _activation(given, y) if fusion else y)
    count = math.prod(x.value.shape[axis] for axis in axes)
    unbiased = variance * (count / (count - 1) if count > 1 else math.nan)
    for name, new in (("resultRunningMean", mean), ("resultRunningVariance", unbiased)):
        if name in given.tensors:
            factor = given.arguments["exponentialAverageFactor"]
            outputs[name] = reductions.running(given[name], new, factor, given.sums)
    return outputs | {"resultSaveMean": mean, "resultSaveInvVariance": inverse}


def _batch_norm_backward(given: Given, names: str) -> Outputs:
    x, dy, scale, dx, dscale, dbias = names.split()
    if "savedMean" in given.tensors:
        mean, inverse = given["savedMean"], given["savedInvVariance"]
    else:
        axes = reductions.axes_to(given.shapes[x], given.shapes[scale])
        mean, _, inverse = reductions.statistics(given[x], axes, given.arguments["epsilon"], given.sums)
    flow = given[dy]
    if given.arguments.get("bnOps"):
        flow = flow * _activation(given, given["yData"], is_slope=True)
    unit = reductions.normalized(given[x], mean, inverse, given.sums)
    found = reductions.gradients(unit, flow, given[scale], inverse, given.sums)
    outputs = given.blend(dx, found.dx, "alphaDataDiff", "betaDataDiff")
    for name, value in ((dscale, found.dscale), (dbias, found.dbias)):
        outputs |= given.blend(name, value, "alphaParamDiff", "betaParamDiff")
    adds = given.arguments.get("bnOps") == constant("CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION")
    return outputs | ({"dzData": flow} if adds else {})


def _sampler_backward(given: Given) -> Outputs:
    dx, dgrid = sampler.backward(given["x"].value, given["grid"].value, given["dy"], given.stored)
    return given.blend("dx", dx) | given.blend("dgrid", dgrid, "alphaDgrid", "betaDgrid")


_FUNCTIONS: dict[str, Callable[[Given], Outputs]] = {
    "ConvolutionForward": lambda g: g.blend("y", _convolution(g)),
    "ConvolutionBackwardData": lambda g: g.blend(
        "dx", _convolve(g, "dx w dy", "dy w", convolution.backward_data, "BwdData")
    ),
    "ConvolutionBackwardFilter": lambda g: g.blend(
        "dw", _convolve(g, "x dw dy", "x dy", convolution.backward_filter, "BwdFilter")
    ),
    "ConvolutionBackwardBias": lambda g: g.blend("db", reductions.reduce_to(g.shapes["db"], "ADD", g["dy"], g.sums)),
    "ConvolutionBiasActivationForward": _fused_convolution,
    "TransformTensor": lambda g: g.blend("y", g["x"]),
    "AddTensor": lambda g: g.blend("C", g["A"]),
    "ScaleTensor": lambda g: g.blend("y", g["y"]),
    "OpTensor": _op_tensor,
    "ReduceTensor": _reduce,
    "SoftmaxForward": _softmax,
    "SoftmaxBackward": _softmax_backward,
    "PoolingForward": lambda g: g.blend("y", pooling.forward(*_windows(g), g["x"], g.sums)),
    "PoolingBackward": lambda g: g.blend("dx", pooling.backward(*_windows(g), g["x"].value, g["dy"], g.stored)),
    "ActivationForward": lambda g: g.blend("y", _activation(g, g["x"])),
    "ActivationBackward": _activation_backward,
    "LRNCrossChannelForward": lambda g: g.blend("y", g["x"] * _lrn_power(g)),
    "LRNCrossChannelBackward": _lrn_backward,
    "SpatialTfSamplerForward": lambda g: g.blend("y", sampler.forward(g["x"].value, g["grid"].value, g.stored)),
    "SpatialTfSamplerBackward": _sampler_backward,
    "BatchNormalizationForwardInference": _batch_norm_inference,
    "BatchNormalizationForwardTraining": _batch_norm_training,
    "BatchNormalizationForwardTrainingEx": lambda g: _batch_norm_training(g, "Data"),
    "BatchNormalizationBackward": lambda g: _batch_norm_backward(g, "x dy bnScale dx dBnScaleResult dBnBiasResult"),
    "BatchNormalizationBackwardEx": lambda g: _batch_norm_backward(
        g, "xData dyData bnScaleData dxData dBnScaleData dBnBiasData"
    ),
}


def evaluate(function: str, given: Given) -> Outputs:
    if not given.stored.roundoff:
        raise NotJudgedError("integer results have no reference")
    return _FUNCTIONS[function.removeprefix("cudnn")](given)
