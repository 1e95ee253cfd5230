"""Programs for `verify -- COMMAND`: ``python own_programs.py NAME [SIZE]``. A smaller size gives a smaller trace."""

import ctypes
import os
import sys


def resnet(size=224):
    import torch
    import torchvision

    torch.manual_seed(0)
    model = torchvision.models.resnet50().cuda().to(memory_format=torch.channels_last)
    images = torch.randn(size // 7, 3, size, size, device="cuda").to(memory_format=torch.channels_last)
    labels = torch.randint(1000, images.shape[:1], device="cuda")

    def step():
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        return loss.item()

    step()
    return step


def convnet(size=32):
    """This searches for engines, in float and in half."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    for dtype in (torch.float32, torch.float16):
        layers = [nn.Conv2d(8, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.Conv2d(16, 16, 5, 2, groups=4)]
        model = nn.Sequential(*layers, nn.ConvTranspose2d(16, 8, 2, 2)).to("cuda", dtype)
        model[1].float()
        x = torch.randn(4, 8, size, size, device="cuda", dtype=dtype, requires_grad=True)
        model(x).sum().backward()
        model.eval()(x)


def optical_flow(size=128):
    """RAFT has the spatial transformer's sampler, and float convolutions whose gradients are mostly zero."""
    import torch
    import torchvision

    torch.manual_seed(0)
    first, second = torch.rand(2, 1, 3, size, size, device="cuda")
    torchvision.models.optical_flow.raft_small().cuda()(first, second, 2)[-1].square().mean().backward()


def efficientnet(size=224):
    """Some engines for its depthwise and its one-pixel layers add in half, and have no note that says so."""
    import torch
    import torchvision

    torch.manual_seed(0)
    with torch.autocast("cuda", torch.float16):
        scores = torchvision.models.efficientnet_b0().cuda()(torch.randn(4, 3, size, size, device="cuda"))
    torch.nn.functional.cross_entropy(scores, torch.arange(4, device="cuda")).backward()


def _attend(size, key_heads, **options):
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    shapes = [(2, count, size, 64) for count in (4, key_heads, key_heads)]
    q, k, v = (torch.randn(shape, device="cuda", dtype=torch.float16, requires_grad=True) for shape in shapes)
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        torch.nn.functional.scaled_dot_product_attention(q, k, v, **options).square().sum().backward()


def transformer(size=256):
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    torch.manual_seed(0)
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        layer = torch.nn.TransformerEncoderLayer(256, 4, dropout=0, batch_first=True).to("cuda", torch.bfloat16)
        x = torch.randn(2, size, 256, device="cuda", dtype=torch.bfloat16)
        layer(x).square().mean().backward()
    _attend(size, 2, is_causal=True, enable_gqa=True)
    _attend(size, 4, attn_mask=torch.randn(2, 1, size, size, device="cuda", dtype=torch.float16))


def attention_with_dropout(size=256):
    """This has no reference, so it is compared between libraries."""
    import torch

    torch.manual_seed(0)
    _attend(size, 4, dropout_p=0.1)


def lstm(size=128):
    import torch
    from torch.nn.utils.rnn import pack_padded_sequence

    torch.manual_seed(0)
    x = torch.randn(40, 4, 32, device="cuda", requires_grad=True)
    torch.nn.LSTM(32, size, 2, bidirectional=True).cuda()(x)[0].square().sum().backward()
    packed = pack_padded_sequence(x.half(), [40, 31, 7, 2])
    torch.nn.GRU(32, size).to("cuda", torch.float16)(packed)[0].data.sum().backward()
    with torch.no_grad():
        torch.nn.LSTM(32, size, batch_first=True, proj_size=16).cuda()(x)


def jax_model(size=16):
    import jax
    import jax.numpy as jnp

    def loss(weights, images):
        x = images
        for w, stride in zip(weights, (1, 2), strict=True):
            x = jax.nn.relu(
                jax.lax.conv_general_dilated(x, w, (stride, stride), "SAME", None, None, ("NHWC", "HWIO", "NHWC"))
            )
        x = x.reshape(2, -1, 2, 64)
        x = jax.nn.dot_product_attention(x, x * 0.5, x + 1, is_causal=True, implementation="cudnn")
        lengths = jnp.array([x.shape[1], x.shape[1] // 3], jnp.int32)
        padded = {"query_seq_lengths": lengths, "key_value_seq_lengths": lengths}
        x = jax.nn.dot_product_attention(x, x * 0.25, x - 1, **padded, implementation="cudnn")
        return jnp.square(x.astype(jnp.float32)).mean()

    keys = jax.random.split(jax.random.key(0), 3)
    shapes = [(3, 3, 8, 16), (3, 3, 16, 128), (2, size, size, 8)]
    *weights, images = (
        jax.random.normal(key, shape, jnp.bfloat16) / 4 for key, shape in zip(keys, shapes, strict=True)
    )
    jax.block_until_ready(jax.jit(jax.grad(loss))(weights, images))


def onnx_models():
    """ONNX Runtime 1.17 is built for cuDNN 8. The repository's top folder must be on PYTHONPATH."""
    from benchmarks.frameworks.in_onnxruntime import WORKLOADS

    for name in ("resnet-50", "lstm-256", "small-model"):
        WORKLOADS[name]("cuda").step()


def every_engine():
    """This tries every engine for a data gradient, as a framework's search does. cuDNN 9.19's engine 78 is wrong."""
    import cupy

    from cudnn_harness.operations import cases
    from cudnn_harness.operations.common.device import Device
    from cudnn_harness.operations.common.library import Library
    from cudnn_shim.bindings.prototypes import RawApi
    from cudnn_shim.environment.locate import find_cudnn

    library = Library(RawApi(ctypes.CDLL(find_cudnn().library)))
    library.handle = library.call("cudnnCreate", "handle")
    for case in cases.select(cases.grid(), ["graph-convolution/dilated/*/data/each"]):
        operation = cases.operation_of(case.name)
        library.device = Device(cupy, is_timed=False)
        operation.run(library, case, operation.inputs(case))


def overflow():
    """Only the third run has values that are too large for half."""
    import torch

    layer = torch.nn.Conv2d(8, 8, 3, bias=False).to("cuda", torch.float16)
    torch.nn.init.ones_(layer.weight)
    for value in (1, 10, 1000, 1):
        layer(torch.full((1, 8, 8, 8), value, device="cuda", dtype=torch.float16))


if __name__ == "__main__":
    if faulty := os.environ.get("FAULTY_CUDNN"):
        ctypes.CDLL(faulty)
    globals()[sys.argv[1]](*map(int, sys.argv[2:]))
