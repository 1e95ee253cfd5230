"""The references for traced calls agree with the built-in cases' own, and their bounds tell right from wrong."""

import math
from itertools import count

import numpy as np
import pytest

import cudnn_catalog
from cudnn_harness.float64 import interpreter, legacy, pointwise, rnn, sampling
from cudnn_harness.float64.bounded import Bounded
from cudnn_harness.float64.formats import BFLOAT16, DOUBLE, FLOAT, NotJudgedError
from cudnn_harness.float64.products import Arithmetic
from cudnn_harness.operations import convolution, pooling, softmax
from cudnn_harness.operations.cases import grid, operation_of
from cudnn_harness.operations.common.graph import Node
from cudnn_harness.operations.rnn.driver import enum

CASES = grid()
IDS = count(1)


def number(name):
    catalog = cudnn_catalog.load()
    return catalog.symbols[f"CUDNN_{name}"].value_in(catalog.newest)


def cases(prefix, *words):
    chosen = [c for c in CASES if c.name.startswith(prefix) and "large" not in c.name]
    chosen = [case for case in chosen if set(words) <= set(case.name.split("/"))]
    assert chosen
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case.name)


def solved(case):
    operation = operation_of(case.name)
    inputs = operation.inputs(case)
    return {name: array.astype(float) for name, array in inputs.items()}, operation.reference(case, inputs)


def evaluate(function, arguments, tensors, **shapes):
    shapes |= {name: array.shape for name, array in tensors.items()}
    given = legacy.Given(arguments, {name: Bounded(array) for name, array in tensors.items()}, shapes, DOUBLE)
    return {name: result.value for name, result in legacy.evaluate(function, given).items()}


@cases("convolution/", "float", "nchw", "heuristic")
def test_convolution(case):
    inputs, expected = solved(case)
    settings = {"padding": case.padding, "stride": case.stride, "dilation": case.dilation, "type": 1, "math": 0}
    arguments = {"convDesc": settings | {"mode": int(not case.is_flipped)}, "algo": 0, "beta": int("dw" in inputs)}
    shapes = {
        name: s
        for s, names in ((case.shape, "x dx"), (case.filter, "w dw"), (case.output, "y dy"))
        for name in names.split()
    }
    function = f"cudnnConvolution{convolution.PASSES[case.direction].function}"
    ((name, value),) = evaluate(function, arguments, inputs, **shapes).items()
    assert np.allclose(value, expected[name])


@cases("pooling/", "float")
def test_pooling(case):
    inputs, expected = solved(case)
    mode = number(pooling.MODES[case.mode].removeprefix("CUDNN_"))
    settings = {"poolingDesc": {"mode": mode, "window": case.window, "padding": case.padding, "stride": case.stride}}
    for function, name in (("cudnnPoolingForward", "y"), ("cudnnPoolingBackward", "dx")):
        assert np.allclose(evaluate(function, settings, inputs, y=inputs["dy"].shape)[name], expected[name])


@cases("lrn/", "double")
def test_lrn(case):
    inputs, expected = solved(case)
    for function, name in (("cudnnLRNCrossChannelForward", "y"), ("cudnnLRNCrossChannelBackward", "dx")):
        assert np.allclose(evaluate(function, {"normDesc": vars(case)}, inputs)[name], expected[name])


@cases("softmax/", "double")
def test_softmax(case):
    inputs, expected = solved(case)
    words = {"algo": softmax.ALGORITHMS[case.algorithm], "mode": softmax.MODES[case.mode]}
    arguments = {name: number(word.removeprefix("CUDNN_")) for name, word in words.items()}
    inputs |= evaluate("cudnnSoftmaxForward", arguments, inputs, y=case.shape)
    assert np.allclose(inputs["y"], expected["y"])
    assert np.allclose(evaluate("cudnnSoftmaxBackward", arguments, inputs)["dx"], expected["dx"])


@cases("rnn/", "double")
def test_rnn(case):
    inputs, expected = solved(case)
    settings = {"cell": enum(case.cell), "bias": enum(case.bias), "hidden": case.hidden, "layers": case.layers}
    settings |= {"direction": case.directions - 1, "input_mode": case.skip_input, "projection": case.state_width}
    settings |= {"clip": bool(case.clip), "low": -case.clip, "high": case.clip, "dropout": {"rate": case.dropout}}
    if case.layout == "steps":
        batches = [sum(length > step for length in case.lengths) for step in range(case.steps)]
        x = [{"type": 1, "dims": [batch, case.width]} for batch in batches]
    else:
        x = {"type": 1, "width": case.width, "lengths": case.lengths, "layout": enum(case.layout)}
    if "dx" not in expected:
        with pytest.raises(NotJudgedError):
            rnn.evaluate({"rnnDesc": settings, "xDesc": x}, inputs, {}, DOUBLE)
        return
    shapes = {name: expected[name].shape for name in ("dx", "dw")}
    for name, found in rnn.evaluate({"rnnDesc": settings, "xDesc": x}, inputs, shapes, DOUBLE).items():
        assert np.allclose(found.value, expected[name])
        assert found.error[np.isfinite(found.error)].max() < 1e-11


def node(kind, prefix="", **attributes):
    named = {number(f"ATTR_{prefix or kind}_{name}"): value for name, value in attributes.items()}
    lists = {name: (0, value if isinstance(value, list) else [value]) for name, value in named.items()}
    return Node(number(f"BACKEND_{kind}_DESCRIPTOR"), lists)


def tensor(*dims, kind="BFLOAT16", is_virtual=False, strides=None):
    strides = strides or [math.prod(dims[axis + 1 :]) for axis in range(len(dims))]
    shape = {"DIMENSIONS": list(dims), "STRIDES": strides}
    return node("TENSOR", UNIQUE_ID=next(IDS), DATA_TYPE=number(f"DATA_{kind}"), IS_VIRTUAL=is_virtual, **shape)


def interpret(operations, inputs, *outputs):
    graph = node("OPERATIONGRAPH", OPS=operations)
    sample = interpreter.sample_of(graph)
    given = {tensor.id: sample.of(tensor.id, array) for tensor, array in inputs.items()}
    running = interpreter.Interpreter(graph, given, Arithmetic(), sample)
    with np.errstate(all="ignore"):
        running.run(graph, {output.id for output in outputs})
    return [running.values[output.id] for output in outputs]


def in_bfloat16(array):
    return BFLOAT16.decode(BFLOAT16.encode(array))


def random(*shape, seed=0):
    return in_bfloat16(np.random.default_rng(seed).normal(size=shape))


def is_within(actual, expected):
    return bool((np.abs(actual - expected.value) <= expected.error).all())


def attention(q, k, v, scale, causal=True):
    """This computes as a kernel does: in float, with the weights rounded to bfloat16."""
    q, k, v = (array.astype(np.float32) for array in (q, np.repeat(k, 2, 1), np.repeat(v, 2, 1)))
    scores = np.where(np.tri(q.shape[2], k=0 if causal else 1), q @ k.swapaxes(2, 3) * scale, -np.inf)
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return in_bfloat16(in_bfloat16(powers) @ v / powers.sum(-1, keepdims=True))


def attention_graph():
    q, k, v, o = (tensor(3, heads, 48, 16) for heads in (4, 2, 2, 4))
    scale, fill = (tensor(1, 1, 1, 1, kind="FLOAT") for _ in range(2))
    scores, masked = (tensor(3, 4, 48, 48, kind="FLOAT", is_virtual=True) for _ in range(2))
    band = {"XDESC": scores, "BDESC": fill, "YDESC": masked, "COMPARISON_MODE": number("POINTWISE_CMP_GE")}
    subgraph = node("OPERATIONGRAPH", OPS=node("OPERATION_DIAGONAL_BAND_MASK", **band))
    ends = {"SUBGRAPH": subgraph, "SUBGRAPH_INPUT_UID": int(scores.id), "SUBGRAPH_OUTPUT_UID": int(masked.id)}
    inputs = {t: random(*t.all("TENSOR_DIMENSIONS"), seed=seed) for seed, t in enumerate((q, k, v))}
    inputs |= {scale: np.full((1,) * 4, 0.25), fill: np.full((1,) * 4, -np.inf)}
    return {"QDESC": q, "KDESC": k, "VDESC": v, "ODESC": o, "SCALEDESC": scale} | ends, inputs


def test_attention_allows_a_kernels_rounding_and_no_fault():
    attributes, inputs = attention_graph()
    (expected,) = interpret([node("OPERATION_SDPA_FWD", **attributes)], inputs, attributes["ODESC"])
    q, k, v = list(inputs.values())[:3]
    assert is_within(attention(q, k, v, 0.25), expected)
    assert not is_within(attention(q, k, v, 0.255), expected)
    assert not is_within(attention(q, k, v, 0.25, causal=False), expected)


def test_the_gradients_of_attention_are_its_slopes():
    attributes, inputs = attention_graph()
    stats, do = tensor(3, 4, 48, 1, kind="FLOAT"), tensor(3, 4, 48, 16)
    forward = [node("OPERATION_SDPA_FWD", **attributes, STATSDESC=stats)]
    output, logs = (result.value for result in interpret(forward, inputs, attributes["ODESC"], stats))
    flow = random(*output.shape, seed=9)
    wanted = {f"D{name}DESC": tensor(*inputs[attributes[f"{name}DESC"]].shape) for name in "QKV"}
    backward = [node("OPERATION_SDPA_BWD", **attributes, **wanted, STATSDESC=stats, DODDESC=do)]
    gradients = interpret(backward, inputs | {attributes["ODESC"]: output, stats: logs, do: flow}, *wanted.values())
    for name, gradient in zip("QKV", gradients, strict=True):
        changed = attributes[f"{name}DESC"]
        step = 1e-7 * random(*inputs[changed].shape, seed=5)
        (moved,) = interpret(forward, inputs | {changed: inputs[changed] + step}, attributes["ODESC"])
        assert ((moved.value - output) * flow).sum() == pytest.approx((gradient.value * step).sum(), rel=1e-4)


def test_a_large_graph_is_judged_on_a_sample_that_has_its_last_entry(monkeypatch):
    attributes, inputs = attention_graph()
    del attributes["SUBGRAPH"]
    operations = [node("OPERATION_SDPA_FWD", **attributes)]
    (whole,) = interpret(operations, inputs, attributes["ODESC"])
    monkeypatch.setattr(sampling, "MOST_ELEMENTS", 4 * 48 * 48)
    (part,) = interpret(operations, inputs, attributes["ODESC"])
    assert np.allclose(part.value, whole.value[-1:])


def test_operations_run_in_any_order_and_swapped_strides_transpose():
    a, b, c = tensor(1, 32, 32), tensor(1, 32, 8), tensor(1, 32, 8)
    swapped = tensor(1, 32, 32, is_virtual=True, strides=[1024, 1, 32])
    product = node("OPERATION_MATMUL", ADESC=swapped, BDESC=b, CDESC=c, DESC=node("MATMUL", COMP_TYPE=0))
    inputs = {a: random(1, 32, 32), b: random(1, 32, 8)}
    (expected,) = interpret([product, node("OPERATION_RESHAPE", XDESC=a, YDESC=swapped)], inputs, c)
    exact = inputs[a].swapaxes(1, 2) @ inputs[b]
    assert is_within(in_bfloat16(exact), expected)
    assert not is_within(in_bfloat16(exact * 1.01), expected)


@pytest.mark.parametrize(("mode", "scale_dims"), [("LAYER", (1, 6, 5)), ("RMS", (1, 6, 5)), ("BATCH", (1, 6, 1))])
def test_the_gradient_of_a_normalisation_is_its_slope(mode, scale_dims):
    statistics = scale_dims if mode == "BATCH" else (4, 1, 1)
    x, y, dy, dx = (tensor(4, 6, 5) for _ in range(4))
    scale, epsilon, mean, inverse = (tensor(*d, kind="FLOAT") for d in (scale_dims, (1, 1, 1), statistics, statistics))
    shared = {
        "MODE": number(f"{mode}_NORM"),
        "XDESC": x,
        "SCALE_DESC": scale,
        "MEAN_DESC": mean,
        "INV_VARIANCE_DESC": inverse,
    }
    forward = [node("OPERATION_NORM_FORWARD", "OPERATION_NORM_FWD", **shared, PHASE=1, EPSILON_DESC=epsilon, YDESC=y)]
    inputs = {x: random(4, 6, 5), scale: random(*scale_dims), epsilon: np.full((1, 1, 1), 1e-5)}
    output, *saved = (result.value for result in interpret(forward, inputs, y, mean, inverse))
    assert np.allclose(((output / inputs[scale]) ** 2).mean((0, 2) if mode == "BATCH" else (1, 2)), 1, atol=1e-3)
    flow, step = random(4, 6, 5, seed=1), 1e-7 * random(4, 6, 5, seed=2)
    backward = [node("OPERATION_NORM_BACKWARD", "OPERATION_NORM_BWD", **shared, DYDESC=dy, DXDESC=dx)]
    (gradient,) = interpret(backward, inputs | {dy: flow, mean: saved[0], inverse: saved[1]}, dx)
    (moved,) = interpret(forward, inputs | {x: inputs[x] + step}, y)
    assert ((moved.value - output) * flow).sum() == pytest.approx((gradient.value * step).sum(), rel=1e-4)


def test_every_pointwise_mode_has_a_reference_and_each_slope_is_its_functions():
    catalog = cudnn_catalog.load()
    x = Bounded(np.linspace(-3, 3, 12))
    for full_name in catalog.enumerators("cudnnPointwiseMode_t", catalog.newest):
        mode = full_name.removeprefix("CUDNN_POINTWISE_")
        if mode.endswith("_BWD"):
            name, settings = mode.removesuffix("_BWD"), pointwise.Settings(-1, 2, 0.1, 0.5, 2, 1.5)
            here, there = (pointwise.activation(name, at, settings, FLOAT).value for at in (x, x + 1e-7))
            slope = pointwise.activation(name, x, settings, FLOAT, is_slope=True).value
            assert np.allclose((there - here) / 1e-7, slope, atol=1e-5), mode
        elif not mode.endswith("_FWD") and mode != "GEN_INDEX":
            is_binary = number(f"POINTWISE_{mode}") in (0, 1, 2, 3, 5, 6, 7, 8, 9, 23, 24, *range(300, 402))
            arguments = [x + 4.0] * (3 if mode == "BINARY_SELECT" else 1 + is_binary)
            assert np.isfinite(pointwise.apply(mode, arguments, FLOAT).errors).all(), mode


def test_a_random_mask_is_not_judged():
    mask = tensor(1, 4, 4)
    with pytest.raises(NotJudgedError, match="random"):
        interpret([node("OPERATION_RNG", YDESC=mask)], {}, mask)
