"""Samples in one dimension: sorting, ties, and the noise level."""

from typing import NamedTuple

import numpy as np

from sparse_minimax.arrays import Floats

MAD_OF_NORMAL = 0.6744897501960817


class Line(NamedTuple):
    """A sample with strictly increasing x. Tied rows become their mean and their count."""

    x: Floats
    y: Floats
    counts: Floats


def sort_rows(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The rows in order of x; the same arrays if they are in order already."""
    if (x[1:] >= x[:-1]).all():
        return x, y
    order = np.argsort(x)
    return x[order], y[order]


def merge_ties(x: Floats, y: Floats) -> Line:
    """Merge the tied rows of a sorted sample."""
    rises = x[1:] > x[:-1]
    if rises.all():
        return Line(x, y, np.ones(len(x)))
    firsts = np.flatnonzero(np.concatenate([[True], rises]))
    counts = np.diff(firsts, append=len(x)).astype(float)
    return Line(x[firsts], np.add.reduceat(y, firsts) / counts, counts)
