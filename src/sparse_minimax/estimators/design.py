"""Samples in one dimension: sorting and ties."""

import math
from typing import NamedTuple

import numpy as np

from sparse_minimax.arrays import Floats, Ints

MAD_OF_NORMAL = 0.6744897501960817


class Line(NamedTuple):
    """A sample with strictly increasing x. Tied rows become their mean and their count."""

    x: Floats
    y: Floats
    counts: Floats


def sort_rows(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The rows in order of x, ties as they came; the same arrays if they are in order already."""
    if (x[1:] >= x[:-1]).all():
        return x, y
    order = _rough_order(x)
    x, y = x.take(order), y.take(order)
    if (x[1:] >= x[:-1]).all():
        return x, y
    order = np.argsort(x, kind="stable")  # nearly linear on nearly sorted rows
    return x.take(order), y.take(order)


def _rough_order(x: Floats) -> Ints:
    """The stable order of x rounded to a fine grid.

    Sorting integers that hold the rounded x above the row number is several times faster than
    an argsort.
    """
    row_bits = len(x).bit_length()
    least = float(x.min())
    span = float(x.max()) - least
    if not 1e-280 < span < math.inf:
        return np.arange(len(x))
    scaled = x - least
    scaled *= 2.0**62 / span
    keys = scaled.astype(np.int64)
    keys &= -1 << row_bits
    keys |= np.arange(len(x))
    keys.sort()
    keys &= (1 << row_bits) - 1
    return keys


def merge_ties(x: Floats, y: Floats) -> Line:
    """Merge the tied rows of a sorted sample."""
    rises = x[1:] > x[:-1]
    if rises.all():
        return Line(x, y, np.ones(len(x)))
    firsts = np.flatnonzero(np.concatenate([[True], rises]))
    counts = np.diff(firsts, append=len(x))
    # Summed about each group's first value, so that equal values have exactly that mean.
    shifts = np.add.reduceat(y - np.repeat(y[firsts], counts), firsts) / counts
    return Line(x[firsts], y[firsts] + shifts, counts.astype(float))
