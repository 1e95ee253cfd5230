"""Sums of products, such as convolutions, and what cuDNN's ways of computing them can cost."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cudnn_harness.float64.bounded import Bounded, error_of_sum, finite_sizes
from cudnn_harness.float64.formats import DOUBLE, FLOAT, HALF, TF32, Array, Format

Product = Callable[[Array, Array], Array]
_ROUNDINGS_OF_OPERANDS = 4
_FEW_PARTS = 8
_MANY_PARTS = 256


class Arithmetic(NamedTuple):
    """How an engine may compute a sum of products."""

    sums: Format = FLOAT
    operands: Format | None = None
    """The operands may first be rounded to this."""
    partial_sums: Format | None = None
    """The sum may be split, and its parts added in this."""
    most_parts: int = 1
    transforms: Format | None = None
    """Winograd's transform or an FFT may work in this type. They spread the error of one element over others."""


def arithmetic_for(
    stored: Format, *, uses_tf32: bool, converts_to_half: bool, transforms: bool, sums_in_float: bool
) -> Arithmetic:
    """Return what a convolution of tensors in one type may do, given what is known of its engine or algorithm.

    cuDNN does not declare all that its engines do. So any may use a transform at full precision, and even one that
    sums in float may split a sum in a few 16-bit parts.
    """
    operands = None
    if stored is FLOAT and (uses_tf32 or converts_to_half):
        operands = TF32._replace(tiny=HALF.tiny) if converts_to_half else TF32
    full = DOUBLE if stored is DOUBLE else FLOAT
    return Arithmetic(
        sums=full,
        operands=operands,
        partial_sums=stored if stored.size == 2 else None,
        most_parts=_FEW_PARTS if sums_in_float else _MANY_PARTS,
        transforms=(operands or stored) if transforms else full,
    )


class _Exact(NamedTuple):
    value: Array
    size: Array
    """This is the sum of the terms' absolute values."""
    terms: int


def _error_of_narrow_types(product: Product, a: Array, b: Array, exact: _Exact, arithmetic: Arithmetic) -> Array:
    """Return what rounding the operands and the partial sums can cost.

    If all roundings of a long sum fell the same way, they would exceed its result. But they fall either way, so they
    grow like a sum of the terms with random signs. Terms that are alike do not cancel so well, and the size of a
    typical result allows for them.
    """
    typical_result = np.sqrt((finite_sizes(exact.value) ** 2).mean())
    spread = np.sqrt(product(a * a, b * b)) + np.abs(exact.value) + typical_result
    error: Array = 0.0
    if narrow := arithmetic.operands:
        error = narrow.roundoff * np.minimum(2 * exact.size, _ROUNDINGS_OF_OPERANDS * spread)
        # An operand near zero may be lost altogether.
        error = error + np.abs(product(np.abs(a) + narrow.tiny, np.abs(b) + narrow.tiny) - exact.size)
    if narrow := arithmetic.partial_sums:
        parts = min(exact.terms, arithmetic.most_parts)
        # This is about six standard deviations of what that many additions round off.
        roundings = 1 + 1.5 * math.sqrt(parts)
        error = error + roundings * narrow.roundoff * np.minimum(exact.size, spread)
        error = error + narrow.tiny * parts
    return error


def _error_of_transform(exact: _Exact, working: Format) -> float:
    """Winograd's inverse transform magnifies errors, and an FFT mixes a whole image.

    In a narrow type only the transformed operands are rounded. In a wide one, the sums of their products count too.
    """
    roundings = 1024 if working in (FLOAT, DOUBLE) else 32
    largest = finite_sizes(exact.value).max() + finite_sizes(exact.size).max() / math.sqrt(exact.terms)
    return roundings * working.roundoff * float(largest)


def sum_of_products(product: Product, a: Bounded, b: Bounded, terms: int, arithmetic: Arithmetic) -> Bounded:
    """Apply a function such as a convolution, in which each result is a sum of ``terms`` products."""
    exact = _Exact(product(a.value, b.value), product(np.abs(a.value), np.abs(b.value)), terms)
    error = error_of_sum(exact.value, exact.size, terms, arithmetic.sums)
    if arithmetic.operands or arithmetic.partial_sums:
        error = error + _error_of_narrow_types(product, a.value, b.value, exact, arithmetic)
    if arithmetic.transforms:
        error = error + _error_of_transform(exact, arithmetic.transforms)
    if not a.is_exact:
        error = error + product(a.errors, np.abs(b.value) + b.error)
    if not b.is_exact:
        error = error + product(np.abs(a.value), b.errors)
    return Bounded(exact.value, error)
