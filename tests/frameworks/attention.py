"""Attention from a cuDNN 8 client: cudnn-frontend 1.5's Python package, on whatever `libcudnn.so.8` is.

It prints a line of JSON for each pass, with and without padding: the errors against float64, or the refusal.
"""

import ctypes
import json

import cudnn
import cupy
import numpy as np

BATCH, HEADS, STEPS, WIDTH = 3, 2, 128, 64
LENGTHS = (128, 70, 9)
SCALE = WIDTH**-0.5


def reference(q, k, v, do, is_live):
    q, k, v, do = (array.get().astype(np.float64) for array in (q, k, v, do))
    weights = np.exp(q @ k.swapaxes(2, 3) * SCALE) * is_live.swapaxes(2, 3)
    weights *= is_live / weights.sum(-1, keepdims=True)
    dweights = do @ v.swapaxes(2, 3)
    dscores = weights * (dweights - (weights * dweights).sum(-1, keepdims=True)) * SCALE
    return {"o": weights @ v, "dQ": dscores @ k, "dK": dscores.swapaxes(2, 3) @ q, "dV": weights.swapaxes(2, 3) @ do}


def describe(tensor, array):
    types = {"float16": cudnn.data_type.HALF, "float32": cudnn.data_type.FLOAT, "int32": cudnn.data_type.INT32}
    strides = [stride // array.itemsize for stride in array.strides]
    return tensor.set_dim(array.shape).set_stride(strides).set_data_type(types[array.dtype.name])


def execute(function, inputs, outputs, is_padded, **options):
    handle = cudnn.create_handle()
    types = {"intermediate_data_type": cudnn.data_type.FLOAT, "compute_data_type": cudnn.data_type.FLOAT}
    graph = cudnn.pygraph(io_data_type=cudnn.data_type.HALF, handle=handle, **types)
    described = {name: describe(graph.tensor(dim=[1], stride=[1], name=name), array) for name, array in inputs.items()}
    results = getattr(graph, function)(**described, attn_scale=SCALE, use_padding_mask=is_padded, **options)
    for result, array in zip(results, outputs, strict=True):
        describe(result.set_output(True), array)
    graph.build([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
    workspace = cupy.empty(graph.get_workspace_size() + 1, np.uint8)
    pairs = zip([*described.values(), *results], [*inputs.values(), *outputs], strict=True)
    graph.execute({tensor: array.data.ptr for tensor, array in pairs}, workspace.data.ptr, handle)
    cupy.cuda.runtime.deviceSynchronize()


def run_passes(is_padded):
    shape = BATCH, HEADS, STEPS, WIDTH
    q, k, v, do = cupy.asarray(np.random.RandomState(0).normal(size=(4, *shape)).astype(np.float16))
    o, dq, dk, dv = cupy.zeros((4, *shape), np.float16)
    stats = cupy.zeros((BATCH, HEADS, STEPS, 1), np.float32)
    lengths = np.array(LENGTHS if is_padded else (STEPS,) * BATCH, np.int32).reshape(BATCH, 1, 1, 1)
    is_live = np.arange(STEPS)[:, None] < lengths
    expected = reference(q, k, v, do, is_live)
    inputs = {"q": q, "k": k, "v": v}
    if is_padded:
        inputs |= {"seq_len_q": cupy.asarray(lengths), "seq_len_kv": cupy.asarray(lengths)}

    def error(name, array):
        return float(
            np.linalg.norm(np.where(is_live, array.get(), 0) - expected[name]) / np.linalg.norm(expected[name])
        )

    execute("sdpa", inputs, [o, stats], is_padded, is_inference=False)
    yield {"pass": "forward", "errors": [error("o", o)]}
    try:
        execute("sdpa_backward", inputs | {"o": o, "dO": do, "stats": stats}, [dq, dk, dv], is_padded)
    except (RuntimeError, cudnn.cudnnGraphNotSupportedError) as refusal:
        yield {"pass": "backward", "refusal": str(refusal)}
    else:
        yield {"pass": "backward", "errors": [error("dQ", dq), error("dK", dk), error("dV", dv)]}


if __name__ == "__main__":
    library = ctypes.CDLL("libcudnn.so.8")
    cudnn._compiled_module._set_dlhandle_cudnn(library._handle)
    for is_padded in (False, True):
        for row in run_passes(is_padded):
            print(json.dumps({"version": cudnn.backend_version(), "is_padded": is_padded, **row}), flush=True)
