"""Values that carry a bound on their error, and arithmetic that passes the bound on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cudnn_harness.float64.formats import Array, Format


@dataclass(frozen=True)
class Bounded:
    value: Array
    error: Array | float = 0.0
    """A correct result is at most this far from the value. Where it is not finite, any result is correct."""

    @property
    def is_exact(self) -> bool:
        return isinstance(self.error, float) and self.error == 0

    def moved(self, move: Callable[[Array], Array]) -> "Bounded":
        """Apply a function that only selects or rearranges elements."""
        return Bounded(move(self.value), 0.0 if self.is_exact else move(self.errors))

    @property
    def errors(self) -> Array:
        return np.zeros_like(self.value) + self.error

    def rounded(self, to: Format, times: float = 1) -> "Bounded":
        if not to.roundoff:
            return self
        size = np.abs(self.value)
        error = self.error + times * (to.roundoff * (size + self.error) + to.tiny)
        is_kept = np.isinf(size)
        if times == 1:  # Masks are made of small whole numbers, which every type holds exactly.
            is_kept |= (size == np.floor(size)) & (size * to.roundoff < 1) & (self.error == 0)
        return Bounded(self.value, np.where(is_kept, 0.0, error))

    def where(self, condition: Array, other: "Bounded | float") -> "Bounded":
        other = _bounded(other)
        return Bounded(np.where(condition, self.value, other.value), np.where(condition, self.errors, other.error))

    def __add__(self, other: "Bounded | float") -> "Bounded":
        other = _bounded(other)
        return Bounded(self.value + other.value, self.error + other.error)

    def __sub__(self, other: "Bounded | float") -> "Bounded":
        other = _bounded(other)
        return Bounded(self.value - other.value, self.error + other.error)

    def __mul__(self, other: "Bounded | float") -> "Bounded":
        other = _bounded(other)
        error: Array = 0.0 if self.is_exact else self.error * (abs(other.value) + other.error)
        return Bounded(self.value * other.value, error if other.is_exact else error + other.error * abs(self.value))

    def sum(self, axes: Sequence[int], sums: Format) -> "Bounded":
        def add(array: Array) -> Array:
            return array.sum(axis=tuple(axes), keepdims=True)

        terms = math.prod(self.value.shape[axis] for axis in axes)
        value = add(self.value)
        error = error_of_sum(value, add(np.abs(self.value)), terms, sums)
        return Bounded(value, error if self.is_exact else error + add(self.errors))

    def mean(self, axes: Sequence[int], sums: Format) -> "Bounded":
        return self.sum(axes, sums) * (1 / math.prod(self.value.shape[axis] for axis in axes))


def _bounded(value: Bounded | float) -> Bounded:
    return value if isinstance(value, Bounded) else Bounded(value)


def through(function: Callable[..., Array], *arguments: Bounded) -> Bounded:
    """Apply a function to each element. The error is how far the result moves when an argument moves by its own."""
    values = [argument.value for argument in arguments]
    result = function(*values).astype(np.float64, copy=False)
    error: Array = 0.0
    for index, argument in enumerate(arguments):
        if not argument.is_exact:
            ends = (argument.value - argument.error, argument.value + argument.error)
            low, high = (function(*values[:index], end, *values[index + 1 :]) for end in ends)
            moved = np.fmax(np.abs(low - result), np.abs(high - result))
            error = error + np.where(np.isfinite(argument.errors), moved, np.inf)
    return Bounded(result, error)


def finite_sizes(array: Array) -> Array:
    """Return the absolute values, with zero in place of NaN and infinity."""
    return np.where(np.isfinite(array), np.abs(array), 0.0)


def error_of_sum(value: Array, size: Array, terms: int, sums: Format) -> Array:
    """Return what adding in any order can cost. ``size`` is the sum of the terms' absolute values."""
    if sums.size <= 2:
        return sums.roundoff * (4 * size + 2 * math.sqrt(terms) * np.abs(value)) + sums.tiny * terms
    # Roundings of either sign grow with the root of their number. Tensor cores round towards zero, which adds up.
    return sums.roundoff * ((16 + math.sqrt(terms) / 2) * size + min(terms, 1 << 16) / 4 * np.abs(value))


def blended(result: Bounded, alpha: float, prior: Bounded | None, beta: float, stored: Format) -> Bounded:
    """Return ``alpha * result + beta * prior``. Each part may be rounded before they are added."""
    scaled = result if alpha == 1 else result.rounded(stored) * alpha
    return scaled.rounded(stored) + (prior * beta).rounded(stored) if beta and prior else scaled
