"""LSTMs and ResNet-50 in PyTorch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import nn

from benchmarks.frameworks.workload import LSTMS, Lstm, Workload, random


def _wait(device: str) -> None:
    if device == "cuda":
        torch.cuda.synchronize()


def _training(device: str, model: Any, loss_of: Callable[[], Any], watched: Any) -> Workload:
    # With a rate of zero the optimizer does all its work, and yet each step has the same gradients.
    optimizer = torch.optim.SGD(model.parameters(), lr=0)

    def step() -> None:
        optimizer.zero_grad()
        loss_of().backward()
        optimizer.step()
        _wait(device)

    return Workload(step, lambda: watched.grad.cpu().numpy())


def _lstm(shape: Lstm, is_training: bool, device: str) -> Workload:
    torch.manual_seed(0)
    model = nn.LSTM(shape.hidden, shape.hidden, shape.layers).to(device).train(is_training)
    x = torch.tensor(random(shape.steps, shape.batch, shape.hidden), device=device)
    if is_training:
        return _training(device, model, lambda: model(x)[0].square().mean(), model.weight_hh_l0)
    last = {}

    def step() -> None:
        with torch.no_grad():
            last["y"] = model(x)[0]
        _wait(device)

    return Workload(step, lambda: last["y"].cpu().numpy())


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> Any:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


def _resnet_50(batch: int, device: str) -> Workload:
    torch.manual_seed(0)
    stem = nn.Sequential(_convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
    blocks = []
    channels = 64
    for width, count in (64, 3), (128, 4), (256, 6), (512, 3):
        for index in range(count):
            stride = 2 if index == 0 and width > 64 else 1
            narrow = _convolution(channels, width, 1), nn.ReLU(), _convolution(width, width, 3, stride), nn.ReLU()
            shortcut = _convolution(channels, 4 * width, 1, stride) if index == 0 else nn.Identity()
            blocks.append((nn.Sequential(*narrow, _convolution(width, 4 * width, 1)), shortcut))
            channels = 4 * width
    classifier = nn.Linear(channels, 1000)
    model = nn.ModuleList([stem, *(part for block in blocks for part in block), classifier]).to(device)
    images = torch.tensor(random(batch, 3, 224, 224), device=device)
    labels = torch.arange(batch, device=device)

    def loss() -> Any:
        x = stem(images)
        for body, shortcut in blocks:
            x = torch.relu(body(x) + shortcut(x))
        return nn.functional.cross_entropy(classifier(x.mean((2, 3))), labels)

    return _training(device, model, loss, classifier.bias)


WORKLOADS = {
    **{name: partial(_lstm, shape, False) for name, shape in LSTMS.items()},
    **{f"{name}-training": partial(_lstm, shape, True) for name, shape in LSTMS.items()},
    "resnet-50-training": partial(_resnet_50, 64),
    "small-model": partial(_resnet_50, 2),
}
