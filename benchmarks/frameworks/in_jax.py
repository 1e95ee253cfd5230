"""The gradient of two convolutions in JAX."""

from typing import Any

import jax
import numpy as np

from benchmarks.frameworks.workload import Workload, random


def _loss(first: Any, second: Any, x: Any) -> Any:
    hidden = jax.nn.tanh(jax.lax.conv(x, first, (1, 1), "SAME"))
    return (jax.lax.conv(hidden, second, (2, 2), "VALID") ** 2).mean()


def _small_model(device: str) -> Workload:
    arrays = random(16, 8, 3, 3, scale=0.2), random(32, 16, 3, 3), random(4, 8, 33, 33)
    arguments = jax.device_put(arrays, jax.devices(device)[0])
    gradient = jax.jit(jax.grad(_loss))
    return Workload(lambda: gradient(*arguments).block_until_ready(), lambda: np.asarray(gradient(*arguments)))


WORKLOADS = {"small-model": _small_model}
