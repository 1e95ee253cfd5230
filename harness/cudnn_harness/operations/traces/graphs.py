"""The case that stands for a traced graph. Each descriptor in it has its attributes under cuDNN's numbers."""

import math
from typing import Any

from cudnn_harness.operations.common.library import constant
from cudnn_harness.operations.common.operation import Case
from cudnn_harness.operations.common.tensors import Layout
from cudnn_harness.operations.graph_convolution import FUSIONS, KINDS, NAME, GraphConvolution
from cudnn_harness.operations.traces.values import (
    Call,
    NotCoveredError,
    layout_of,
    precision_of,
    require_whole_groups,
    shows_its_layout,
    sizes,
)

_OTHER_GRAPH = "its graph is not one convolution with at most an addition, a bias and a ReLU"
_NO_CEILING = 1e30


def _values(descriptor: Call, name: str, default: list[Any] | None = None) -> Any:
    key = str(constant(f"CUDNN_ATTR_{name}"))
    return descriptor[key] if default is None else descriptor.get(key, default)


def _is_a(descriptor: Call, kind: str) -> bool:
    return bool(descriptor["type"] == constant(f"CUDNN_BACKEND_OPERATION_{kind}_DESCRIPTOR"))


def _tensor(descriptor: Call) -> Call:
    if _values(descriptor, "TENSOR_VECTOR_COUNT", [1]) != [1]:
        raise NotCoveredError("its tensors are vectorised")
    return {
        "type": _values(descriptor, "TENSOR_DATA_TYPE")[0],
        "dims": _values(descriptor, "TENSOR_DIMENSIONS"),
        "strides": _values(descriptor, "TENSOR_STRIDES"),
    }


def _step(operation: Call) -> str:
    """Return the fused step that an operation is, or an empty string if it does nothing."""
    if not _is_a(operation, "POINTWISE"):
        raise NotCoveredError(_OTHER_GRAPH)
    (settings,) = _values(operation, "OPERATION_POINTWISE_PW_DESCRIPTOR")
    (mode,) = _values(settings, "POINTWISE_MODE")
    if mode == constant("CUDNN_POINTWISE_IDENTITY"):
        return ""
    if mode == constant("CUDNN_POINTWISE_ADD"):
        dims = _tensor(_values(operation, "OPERATION_POINTWISE_BDESC")[0])["dims"]
        return "bias" if math.prod(dims) == dims[1] else "add"
    bends = (_values(settings, f"POINTWISE_RELU_{name}", [0])[0] for name in ("LOWER_CLIP", "LOWER_CLIP_SLOPE"))
    (ceiling,) = _values(settings, "POINTWISE_RELU_UPPER_CLIP", [_NO_CEILING])
    if mode == constant("CUDNN_POINTWISE_RELU_FWD") and not any(bends) and ceiling >= _NO_CEILING:
        return "relu"
    raise NotCoveredError(_OTHER_GRAPH)


def _layout(tensors: list[Call]) -> Layout:
    layouts = {layout_of(tensor) for tensor in tensors if shows_its_layout(tensor)}
    if len(layouts) > 1:
        raise NotCoveredError("its tensors differ in layout")
    return layouts.pop() if layouts else "nchw"


def case_of_graph(call: Call) -> Case:
    first, *others = _values(call["graph"], "OPERATIONGRAPH_OPS")
    direction = next((name for name, (kind, _, _) in KINDS.items() if _is_a(first, f"CONVOLUTION_{kind}")), None)
    fusion = "-".join(filter(None, map(_step, others)))
    if direction is None or (fusion and (fusion not in FUSIONS or direction != "forward")):
        raise NotCoveredError(_OTHER_GRAPH)
    _, prefix, names = KINDS[direction]
    x, w, y = (_tensor(_values(first, f"OPERATION_CONVOLUTION_{prefix}_{name.upper()}")[0]) for name in names)
    (settings,) = _values(first, f"OPERATION_CONVOLUTION_{prefix}_CONV_DESC")
    padding = _values(settings, "CONVOLUTION_PRE_PADDINGS")
    if padding != _values(settings, "CONVOLUTION_POST_PADDINGS"):
        raise NotCoveredError("its padding is not symmetric")
    require_whole_groups(x, w)
    sizes(y["dims"])  # This refuses an output that is too large.
    return GraphConvolution(
        NAME,
        precision_of(x["type"], _values(settings, "CONVOLUTION_COMP_TYPE")[0]),
        _layout([x, w, y]),
        direction,
        "each",  # A framework that searches may choose any engine.
        sizes(x["dims"]),
        sizes(w["dims"]),
        sizes(padding, 0),
        sizes(_values(settings, "CONVOLUTION_FILTER_STRIDES")),
        sizes(_values(settings, "CONVOLUTION_DILATIONS")),
        is_flipped=_values(settings, "CONVOLUTION_CONV_MODE") == [constant("CUDNN_CONVOLUTION")],
        fusion=fusion,
    )
