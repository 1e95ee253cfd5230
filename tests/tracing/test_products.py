"""The bounds on a long sum of products hold each way that cuDNN computes one, and do not hold a wrong sum."""

import numpy as np
import pytest

from cudnn_harness.float64.bounded import Bounded
from cudnn_harness.float64.formats import BFLOAT16, FLOAT, HALF
from cudnn_harness.float64.products import arithmetic_for, sum_of_products

TERMS = 1 << 15


def rounded(values, stored):
    return stored.decode(stored.encode(values))


def operands(stored):
    """These are like the activations after a ReLU, and the gradients of a batch of eight."""
    random = np.random.default_rng(0)
    gradients = np.repeat(random.normal(size=(8, 32)), TERMS // 8, 0) / 20 + random.normal(size=(TERMS, 32))
    return rounded(np.maximum(random.normal(size=(32, TERMS)), 0), stored), rounded(gradients, stored)


def holds(result, a, b, stored, *, uses_tf32=False, sums_in_float=True):
    arithmetic = arithmetic_for(
        stored, uses_tf32=uses_tf32, converts_to_half=False, transforms=False, sums_in_float=sums_in_float
    )
    bound = sum_of_products(np.matmul, Bounded(a), Bounded(b), TERMS, arithmetic).rounded(stored)
    return bool((np.abs(result - bound.value) <= bound.error).all())


def in_parts(a, b, stored, count):
    total = 0
    for left, right in zip(np.split(a, count, 1), np.split(b, count), strict=True):
        total = rounded(total + rounded(left @ right, stored), stored)
    return total


def test_tf32_may_cut_its_operands_but_a_long_sum_may_not_be_three_percent_off():
    a, b = operands(FLOAT)
    cut_a, cut_b = (FLOAT.decode((FLOAT.encode(x).view(np.uint32) & 0xFFFFE000).view(np.float32)) for x in (a, b))
    assert holds(cut_a @ cut_b, a, b, FLOAT, uses_tf32=True)
    assert not holds(cut_a @ cut_b, a, b, FLOAT)
    assert not holds(a @ b * 1.03, a, b, FLOAT, uses_tf32=True)


@pytest.mark.parametrize("stored", [HALF, BFLOAT16], ids=lambda stored: stored.name)
def test_an_engine_that_sums_in_float_may_add_only_a_few_parts_in_16_bits(stored):
    a, b = operands(stored)
    assert holds(in_parts(a, b, stored, 8), a, b, stored)
    assert not holds(in_parts(a, b, stored, 512), a, b, stored)
    assert holds(in_parts(a, b, stored, 512), a, b, stored, sums_in_float=False)


@pytest.mark.parametrize("stored", [HALF, BFLOAT16], ids=lambda stored: stored.name)
def test_no_engine_may_leave_out_one_part_in_32(stored):
    a, b = operands(stored)
    kept = TERMS - TERMS // 32
    assert not holds(a[:, :kept] @ b[:kept], a, b, stored, sums_in_float=False)


def test_an_engine_that_converts_to_half_may_lose_only_the_operands_that_half_cannot_hold():
    a, b = operands(FLOAT)
    b *= 1e-4
    arithmetic = arithmetic_for(FLOAT, uses_tf32=True, converts_to_half=True, transforms=False, sums_in_float=True)
    bound = sum_of_products(np.matmul, Bounded(a), Bounded(b), TERMS, arithmetic)
    assert (np.abs(rounded(a, HALF) @ rounded(b, HALF) - bound.value) <= bound.error).all()
    assert not (np.abs(0.05 * bound.value) <= bound.error).all()


def test_an_infinite_operand_does_not_loosen_the_other_results():
    a, b = operands(FLOAT)
    a[0, 0] = np.inf
    arithmetic = arithmetic_for(FLOAT, uses_tf32=True, converts_to_half=False, transforms=False, sums_in_float=True)
    with np.errstate(invalid="ignore"):
        bound = sum_of_products(np.matmul, Bounded(a), Bounded(b), TERMS, arithmetic)
    assert bound.error[1:].max() < 0.02 * np.abs(bound.value[1:]).max()
