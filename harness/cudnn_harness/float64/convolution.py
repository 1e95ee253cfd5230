"""The passes of a convolution, with their bounds."""

import math

from cudnn_harness.float64.bounded import Bounded
from cudnn_harness.float64.products import Arithmetic, sum_of_products
from cudnn_harness.operations.common.passes import Passes


def forward(passes: Passes, x: Bounded, w: Bounded, arithmetic: Arithmetic) -> Bounded:
    return sum_of_products(passes.forward, x, w, math.prod(passes.w[1:]), arithmetic)


def backward_data(passes: Passes, dy: Bounded, w: Bounded, arithmetic: Arithmetic) -> Bounded:
    terms = passes.w[0] // passes.groups * math.prod(passes.w[2:])
    return sum_of_products(passes.backward_data, dy, w, terms, arithmetic)


def backward_filter(passes: Passes, x: Bounded, dy: Bounded, arithmetic: Arithmetic) -> Bounded:
    return sum_of_products(passes.backward_filter, x, dy, passes.y[0] * math.prod(passes.y[2:]), arithmetic)
