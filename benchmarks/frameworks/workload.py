"""What each framework's module gives: ``WORKLOADS``, which maps a name to a function of the device."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Workload(NamedTuple):
    step: Callable[[], object]
    """This runs the work once, and waits for it."""
    result: Callable[[], NDArray[Any]]
    """This returns the result of the last step, which is the same for every step."""


class Lstm(NamedTuple):
    hidden: int
    batch: int
    steps: int
    layers: int


LSTMS = {"lstm-256": Lstm(256, 16, 100, 1), "lstm-512": Lstm(512, 32, 25, 2)}


def random(*shape: int, scale: float = 1) -> NDArray[np.float32]:
    return np.random.RandomState(sum(shape)).uniform(-scale, scale, shape).astype(np.float32)
