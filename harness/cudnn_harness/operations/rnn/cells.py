"""One step of each cell in float64, with its derivative.

A cell gets its pre-activations in two halves, ``a = W x + bW`` and ``r = R h + bR``, each ``[gate, batch, hidden]``.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Gradients(NamedTuple):
    a: Array
    r: Array
    h: Array | float
    """This is only the part that does not go through ``r``."""
    c: Array


class Step(NamedTuple):
    h: Array
    c: Array
    backward: Callable[[Array, Array], Gradients]
    kink_distance: Array | float = np.inf
    """This says how near each element is to a point where the derivative jumps."""


def _sigmoid(value: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-value)))


def relu(a: Array, r: Array, _h: Array, c: Array, _clip: float) -> Step:
    total = a + r

    def backward(dh: Array, dc: Array) -> Gradients:
        return Gradients(dh * (total > 0), dh * (total > 0), 0, dc)

    return Step(np.maximum(total[0], 0), c, backward, np.abs(total[0]))


def tanh(a: Array, r: Array, _h: Array, c: Array, _clip: float) -> Step:
    out = np.tanh(a + r)

    def backward(dh: Array, dc: Array) -> Gradients:
        return Gradients(dh * (1 - out**2), dh * (1 - out**2), 0, dc)

    return Step(out[0], c, backward)


def lstm(a: Array, r: Array, _h: Array, c: Array, clip: float) -> Step:
    # cuDNN keeps the cell state unclipped and clips it at each read, to limits that it has rounded to float.
    total = a + r
    limit = float(np.float32(clip)) or np.inf
    admit = _sigmoid(total[0])
    keep = _sigmoid(total[1])
    new = np.tanh(total[2])
    emit = _sigmoid(total[3])
    old = np.clip(c, -limit, limit)
    cell = keep * old + admit * new
    squashed = np.tanh(np.clip(cell, -limit, limit))

    def backward(dh: Array, dc: Array) -> Gradients:
        dcell = dc + dh * emit * (1 - squashed**2) * (np.abs(cell) < limit)
        dgates = [dcell * new * admit * (1 - admit), dcell * old * keep * (1 - keep), dcell * admit * (1 - new**2)]
        dtotal = np.stack([*dgates, dh * squashed * emit * (1 - emit)])
        return Gradients(dtotal, dtotal, 0, dcell * keep * (np.abs(c) < limit))

    return Step(emit * squashed, cell, backward, np.abs(np.abs([c, cell]) - limit).min(axis=0))


def gru(a: Array, r: Array, h: Array, c: Array, _clip: float) -> Step:
    reset = _sigmoid(a[0] + r[0])
    keep = _sigmoid(a[1] + r[1])
    new = np.tanh(a[2] + reset * r[2])

    def backward(dh: Array, dc: Array) -> Gradients:
        dnew = dh * (1 - keep) * (1 - new**2)
        dreset = dnew * r[2] * reset * (1 - reset)
        dkeep = dh * (h - new) * keep * (1 - keep)
        return Gradients(np.stack([dreset, dkeep, dnew]), np.stack([dreset, dkeep, dnew * reset]), dh * keep, dc)

    return Step((1 - keep) * new + keep * h, c, backward)


CELLS = {"relu": relu, "tanh": tanh, "lstm": lstm, "gru": gru}
