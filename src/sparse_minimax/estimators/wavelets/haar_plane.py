"""Shrinkage in the isotropic Haar basis of the square, from the sums and counts of dyadic cells.

Each square has three details, contrasts of the means of its quarters; an empty quarter takes the
pooled mean of the others. A square that keeps no detail passes the pooled mean up, which has the
least variance. One that keeps a detail passes up the plain average of its quarters, which uneven
counts do not bias.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from sparse_minimax.arrays import Floats
from sparse_minimax.estimators.wavelets.pyramid import State, denoise
from sparse_minimax.estimators.wavelets.shrinkage import Shrinkage

SIGNS = np.kron([[1.0, 1.0], [1.0, -1.0]], [[1.0, 1.0], [1.0, -1.0]])


def haar_plane(sums: Floats, counts: Floats, rule: Shrinkage, all_shifts: bool) -> Floats:
    """The fitted value of each cell."""
    means = sums * _reciprocal(counts)
    return denoise(partial(_split, rule), (means[None], counts[None]), all_shifts)[0]


def _split(rule: Shrinkage, state: State, level: int) -> tuple[State, Callable[[Floats], Floats]]:
    side = 1 << level
    means, precisions = (
        array.reshape(-1, side, 2, side, 2).transpose(2, 4, 0, 1, 3).reshape(4, -1)
        for array in state
    )
    occupied = (precisions > 0).astype(float)
    pooled_variance = _reciprocal(precisions.sum(axis=0))
    pooled = (precisions * means).sum(axis=0) * pooled_variance
    # Row 0 is the plain average less the pooled mean, with which no row is correlated.
    contrasts = SIGNS @ (occupied * (means - pooled)) / 4
    signs = SIGNS @ occupied
    variances = (_reciprocal(precisions).sum(axis=0) - signs**2 * pooled_variance) / 16
    # A detail with one sign on all occupied quarters is not observed.
    observed = np.abs(signs[1:]) < signs[0]
    details = contrasts[1:].reshape(-1, side * side) / side
    detail_variances = np.where(observed, variances[1:], np.nan).reshape(details.shape) / side**2
    weights = np.broadcast_to(rule.weights(level, details, detail_variances), details.shape)
    weights = np.where(observed, weights.reshape(3, -1), 0.0)
    balance = weights.max(axis=0)
    mean = pooled + balance * contrasts[0]
    precision = _reciprocal(pooled_variance + balance**2 * variances[0])
    offsets = SIGNS[:, 1:] @ (weights * contrasts[1:])

    def rebuild(coarse: Floats) -> Floats:
        quarters = (coarse.ravel() + offsets).reshape(2, 2, -1, side, side)
        return quarters.transpose(2, 3, 0, 4, 1).reshape(-1, 2 * side, 2 * side)

    return (mean.reshape(-1, side, side), precision.reshape(-1, side, side)), rebuild


def _reciprocal(array: Floats) -> Floats:
    """1/array, and 0 at 0."""
    empty = array == 0
    return ~empty / (array + empty)
