"""Batched matrix products, with grouped heads and with lengths that are given at run time."""

import numpy as np

from cudnn_harness.float64.bounded import Bounded
from cudnn_harness.float64.formats import Array, beside
from cudnn_harness.float64.products import Arithmetic, sum_of_products


def indices(model: Array, axis: int) -> Array:
    """Return each element's index along an axis, in a shape that broadcasts to the model's."""
    shape = [1] * model.ndim
    shape[axis] = model.shape[axis]
    return beside(model, np.arange(model.shape[axis], dtype=np.float64).reshape(shape))


def _with_heads_of(operand: Bounded, other: Bounded) -> Bounded:
    """Repeat each head of an operand that several of the other's heads share."""
    for axis, (own, wanted) in enumerate(zip(operand.value.shape[:-2], other.value.shape[:-2], strict=True)):
        if 1 < own < wanted:
            times = wanted // own
            operand = operand.moved(lambda array: np.repeat(array, times, axis))  # noqa: B023
    return operand


def within(x: Bounded, axis: int, length: Bounded | None, outside: Bounded | float) -> Bounded:
    return x.where(indices(x.value, axis) < length.value, outside) if length else x


UNSPECIFIED = Bounded(0.0, np.inf)


def matmul(
    a: Bounded,
    b: Bounded,
    arithmetic: Arithmetic,
    rows: Bounded | None = None,
    columns: Bounded | None = None,
    terms: Bounded | None = None,
) -> Bounded:
    a, b = within(_with_heads_of(a, b), -1, terms, 0.0), within(_with_heads_of(b, a), -2, terms, 0.0)
    product = sum_of_products(np.matmul, a, b, a.value.shape[-1], arithmetic)
    return within(within(product, -2, rows, UNSPECIFIED), -1, columns, UNSPECIFIED)
