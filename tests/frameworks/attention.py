"""Attention from a cuDNN 8 client: cudnn-frontend 1.5's Python package, on whatever `libcudnn.so.8` is.

It prints a line of JSON for each pass, with and without padding: the errors against float64, or the refusal.
"""

import ctypes
import json

import cudnn
import torch

BATCH, HEADS, STEPS, WIDTH = 3, 2, 128, 64
LENGTHS = (128, 70, 9)
SCALE = WIDTH**-0.5


def reference(q, k, v, do, lengths):
    q, k, v = (tensor.double().cpu().requires_grad_() for tensor in (q, k, v))
    is_live = (torch.arange(STEPS) < torch.tensor(lengths)[:, None])[:, None, :, None]
    scores = (q @ k.transpose(2, 3) * SCALE).masked_fill(~is_live.transpose(2, 3), -torch.inf)
    o = scores.softmax(-1) @ v * is_live
    o.backward(do.double().cpu())
    return {"o": o.detach(), "dQ": q.grad, "dK": k.grad, "dV": v.grad}, is_live


def execute(function, inputs, outputs, is_padded, **options):
    types = {"intermediate_data_type": cudnn.data_type.FLOAT, "compute_data_type": cudnn.data_type.FLOAT}
    graph = cudnn.pygraph(io_data_type=cudnn.data_type.HALF, **types)
    described = {name: graph.tensor_like(tensor) for name, tensor in inputs.items()}
    results = getattr(graph, function)(**described, attn_scale=SCALE, use_padding_mask=is_padded, **options)
    for result, tensor in zip(results, outputs, strict=True):
        result.set_output(True).set_dim(tensor.size()).set_stride(tensor.stride())
        result.set_data_type(cudnn.data_type.FLOAT if tensor.dtype == torch.float32 else cudnn.data_type.HALF)
    graph.build([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
    workspace = torch.empty(graph.get_workspace_size(), dtype=torch.uint8, device="cuda")
    tensors = zip([*described.values(), *results], [*inputs.values(), *outputs], strict=True)
    graph.execute(dict(tensors), workspace)
    torch.cuda.synchronize()


def run_passes(is_padded):
    torch.manual_seed(0)
    q, k, v, do = torch.randn(4, BATCH, HEADS, STEPS, WIDTH).half().cuda()
    o, dq, dk, dv = torch.zeros(4, *q.shape, dtype=torch.half, device="cuda")
    stats = torch.zeros(BATCH, HEADS, STEPS, 1, device="cuda")
    lengths = LENGTHS if is_padded else (STEPS,) * BATCH
    expected, is_live = reference(q, k, v, do, lengths)
    inputs = {"q": q, "k": k, "v": v}
    if is_padded:
        on_device = torch.tensor(lengths, dtype=torch.int32, device="cuda").reshape(BATCH, 1, 1, 1)
        inputs |= {"seq_len_q": on_device, "seq_len_kv": on_device.clone()}

    def error(name, tensor):
        difference = torch.where(is_live, tensor.double().cpu(), 0) - expected[name]
        return float(difference.norm() / expected[name].norm())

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
