"""The spatial transformer's bilinear sampler.

A grid has a column and a row for each result. -1 and 1 are the centres of the image's first and last pixels, and all
outside the image is zero.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from cudnn_harness.float64.bounded import Bounded, through
from cudnn_harness.float64.formats import Array, Format, beside

_ROUNDINGS_OF_A_POSITION = 3


class _Neighbour(NamedTuple):
    """One of the rows or columns that lie around each point of a grid."""

    number: Array
    weight: Bounded
    slope: Bounded
    """This is the weight's derivative by the grid's coordinate."""


def _weight(distance: Array) -> Array:
    return np.maximum(1 - np.abs(distance), 0)


def _slope(distance: Array) -> Array:
    return -np.sign(distance) * (np.abs(distance) < 1)


def _neighbours(coordinates: Array, size: int, stored: Format) -> Iterator[_Neighbour]:
    """Yield three neighbours, since rounding can move a point to the other side of the nearest."""
    scale = (size - 1) / 2
    given = coordinates[:, None]
    position = Bounded(given + 1, _ROUNDINGS_OF_A_POSITION * stored.roundoff * (np.abs(given) + 1)) * scale
    nearest = np.rint(np.where(np.isfinite(position.value), position.value, 0.0))
    for number in (nearest - 1, nearest, nearest + 1):
        is_inside = (number >= 0) & (number < size)
        distance = position - Bounded(number)
        weight = through(_weight, distance).where(is_inside, 0.0)
        slope = through(_slope, distance).where(is_inside, 0.0)
        yield _Neighbour(np.clip(number, 0, size - 1).astype(np.int64), weight, slope * scale)


def _pixels(x: Array, grid: Array, stored: Format) -> Iterator[tuple[Array, _Neighbour, _Neighbour]]:
    """Yield each pixel around the points: its place in the flattened images, its row and its column."""
    height, width = x.shape[2:]
    planes = beside(x, np.arange(math.prod(x.shape[:2])).reshape(*x.shape[:2], 1, 1))
    for row, column in product(_neighbours(grid[..., 1], height, stored), _neighbours(grid[..., 0], width, stored)):
        yield (planes * height + row.number) * width + column.number, row, column


def forward(x: Array, grid: Array, stored: Format) -> Bounded:
    flat = x.ravel()
    y = Bounded(0.0)
    for place, row, column in _pixels(x, grid, stored):
        y = y + (row.weight * column.weight * Bounded(flat[place])).rounded(stored, times=8)
    return y


def backward(x: Array, grid: Array, dy: Bounded, stored: Format) -> tuple[Bounded, Bounded]:
    """Return the gradients of the images and of the grid."""

    def sum_by_pixel(place: Array, terms: Array) -> Array:
        return np.bincount(place.ravel(), terms.ravel(), x.size).reshape(x.shape)

    flat = x.ravel()
    dx = drow = dcolumn = Bounded(0.0)
    size: Array = 0.0
    nonzero_shares: Array = 0.0
    for place, row, column in _pixels(x, grid, stored):
        share = (row.weight * column.weight * dy).rounded(stored, times=4)
        dx = dx + Bounded(sum_by_pixel(place, share.value), sum_by_pixel(place, share.errors))
        size = size + sum_by_pixel(place, np.abs(share.value))
        nonzero_shares = nonzero_shares + sum_by_pixel(place, np.sign(np.abs(share.value)))
        flow = (dy * Bounded(flat[place])).rounded(stored, times=8)
        drow = drow + (row.slope * column.weight * flow).sum([1], stored)
        dcolumn = dcolumn + (row.weight * column.slope * flow).sum([1], stored)
    # Each share is added to the stored result on its own.
    dx = dx + Bounded(0.0, stored.roundoff * nonzero_shares * size)
    values = np.stack([dcolumn.value[:, 0], drow.value[:, 0]], -1)
    return dx, Bounded(values, np.stack([dcolumn.errors[:, 0], drow.errors[:, 0]], -1))
