"""LSTMs and a small network for images in ONNX Runtime. The onnx package writes the models."""

from functools import partial
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from benchmarks.frameworks.workload import LSTMS, Lstm, Workload, random


def _workload(device: str, nodes: list[Any], constants: dict[str, NDArray[Any]], shape: tuple[int, ...]) -> Workload:
    output = nodes[-1].output[0]
    ends = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, dims)] for name, dims in (("x0", shape), (output, None))
    )
    initializers = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "workload", *ends, initializers)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
    provider = f"{device.upper()}ExecutionProvider"
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=[provider])
    if provider not in session.get_providers():
        raise RuntimeError(f"{provider} did not start")
    binding = session.io_binding()
    x = onnxruntime.OrtValue.ortvalue_from_numpy(random(*shape), device)
    binding.bind_output(output, device)

    def step() -> None:
        binding.bind_ortvalue_input("x0", x)  # The binding does not keep the input alive.
        session.run_with_iobinding(binding)

    return Workload(step, lambda: binding.copy_outputs_to_cpu()[0])


def _lstm(shape: Lstm, device: str) -> Workload:
    weights = random(2, 1, 4 * shape.hidden, shape.hidden, scale=0.05)
    constants = {"w": weights[0], "r": weights[1], "b": random(1, 8 * shape.hidden), "direction": np.array([1])}
    nodes = []
    for layer in range(shape.layers):
        nodes.append(helper.make_node("LSTM", [f"x{layer}", "w", "r", "b"], [f"y{layer}"], hidden_size=shape.hidden))
        nodes.append(helper.make_node("Squeeze", [f"y{layer}", "direction"], [f"x{layer + 1}"]))
    return _workload(device, nodes, constants, (shape.steps, shape.batch, shape.hidden))


def _small_model(device: str) -> Workload:
    nodes = [
        helper.make_node("Conv", ["x0", "w"], ["x1"], pads=[1] * 4),
        helper.make_node("AveragePool", ["x1"], ["x2"], kernel_shape=[2, 2], strides=[2, 2]),
        helper.make_node("LRN", ["x2"], ["x3"], size=3),
    ]
    return _workload(device, nodes, {"w": random(16, 8, 3, 3)}, (4, 8, 32, 32))


WORKLOADS = {**{name: partial(_lstm, shape) for name, shape in LSTMS.items()}, "small-model": _small_model}
