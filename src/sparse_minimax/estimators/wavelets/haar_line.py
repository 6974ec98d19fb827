"""Haar shrinkage in one dimension, from the sums and counts of dyadic cells.

A cell with mean m has halves with means m + h and m - h. Going up the tree, each cell knows its
mean as a precision p and a sum s = p * mean. A detail h that is dropped pools the halves; one that
is kept, under the penalty ridge * h^2, is eliminated from the normal equations, which leaves
h = intercept - slope * m for the way down. The fit is thus exact penalised least squares in the
Haar functions that are kept, and uneven counts cause no error.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from sparse_minimax.arrays import Floats
from sparse_minimax.estimators.wavelets.shrinkage import Shrinkage, Wiener


class _Kept(NamedTuple):
    cells: NDArray[np.uint32]
    intercepts: Floats
    slopes: Floats


def haar_line(sums: Floats, counts: Floats, rule: Shrinkage, all_shifts: bool) -> Floats:
    """The fitted value of each cell. Overwrites `sums` and `counts`.

    With all shifts, every level has a cell at each position, whose right half is `lag` further on.
    Otherwise lag = 0, and the halves of cell i are 2i and 2i + 1.
    """
    size = len(sums)
    depth = size.bit_length() - 1
    levels = []
    for level in reversed(range(depth)):
        cell_count, lag = (size, size >> (level + 1)) if all_shifts else (1 << level, 0)
        if isinstance(rule, Wiener):
            ridge = rule.ridge(level) / 2**level
            limits, soft = np.array([np.inf if ridge == np.inf else 0.0]), False
            ridge = 0.0 if ridge == np.inf else ridge
        else:
            limit, soft, ridge = rule.fixed_limit(level), rule.soft, 0.0
            if limit is None:
                limits = rule.chosen_limits(_scores(sums, counts, cell_count, lag))
            else:
                limits = np.array([limit])
        # Pages that are never written cost nothing, and most details are dropped.
        kept = _Kept(np.empty(cell_count, np.uint32), np.empty(cell_count), np.empty(cell_count))
        used = _merge(sums, counts, lag, limits, soft, ridge, *kept)
        levels.append((cell_count, lag, _Kept(*(array[:used] for array in kept))))
    roots = size if all_shifts else 1
    values, spare = sums, counts
    values[:roots] /= counts[:roots]
    for cell_count, lag, kept in reversed(levels):
        _split(values, spare, cell_count, lag, *kept)
        values, spare = spare, values
    return values


def _scores(sums: Floats, counts: Floats, cell_count: int, lag: int) -> Floats:
    """The differences of halves, scaled to the noise variance: a row for each shift."""
    (left_sum, right_sum), (left, right) = (
        (array, np.roll(array, -lag)) if lag else array[: 2 * cell_count].reshape(-1, 2).T
        for array in (sums, counts)
    )
    spread = np.sqrt(left * right * (left + right))
    scores = (left_sum * right - right_sum * left) / np.where(spread > 0, spread, np.nan)
    return scores.reshape(-1, max(2 * lag, 1)).T


@njit(cache=True, error_model="numpy")
def _merge(
    sums: Floats,
    counts: Floats,
    lag: int,
    limits: Floats,
    soft: bool,
    ridge: float,
    cells: NDArray[np.uint32],
    intercepts: Floats,
    slopes: Floats,
) -> int:
    """Go up one level in place, list the details that are kept, and return their number."""
    # The last cells wrap round to halves that will have been overwritten.
    first_sums, first_counts = sums[:lag].copy(), counts[:lag].copy()
    used, size, shift_mask = 0, len(sums), len(limits) - 1
    for i in range(len(cells)):
        j, k = (uint64(i), uint64(i + lag)) if lag else (uint64(2 * i), uint64(2 * i + 1))
        left_sum, left = sums[j], counts[j]
        if i + lag < size:
            right_sum, right = sums[k], counts[k]
        else:
            right_sum, right = first_sums[i + lag - size], first_counts[i + lag - size]
        total, count = left_sum + right_sum, left + right
        contrast, spread = left_sum * right - right_sum * left, left * right * count
        limit = limits[uint64(i & shift_mask)]
        # An empty half makes both contrast and spread 0, so one predictable branch is enough.
        passes = (contrast * contrast > limit * limit * spread) | (
            (limit == 0) & (spread + ridge > 0)
        )
        if passes:
            penalty = ridge
            if soft and limit > 0:
                # The ridge that shrinks the detail by the threshold.
                cut = limit * np.sqrt(spread)
                penalty = 4 * left * right / count * cut / max(abs(contrast) - cut, 1e-16 * cut)
            pivot = 1 / (count + penalty)
            intercept, slope = (left_sum - right_sum) * pivot, (left - right) * pivot
            cells[used], intercepts[used], slopes[used] = i, intercept, slope
            used += 1
            total = (2 * (left_sum * right + right_sum * left) + total * penalty) * pivot
            count = (4 * left * right + count * penalty) * pivot
        sums[i], counts[i] = total, count
    return used


@njit(cache=True)
def _split(
    coarse: Floats,
    fine: Floats,
    cell_count: int,
    lag: int,
    cells: NDArray[np.uint32],
    intercepts: Floats,
    slopes: Floats,
) -> None:
    """Go down one level. With all shifts, each cell is a half of two, and takes their average."""
    if lag:
        for i in range(lag):
            fine[i] = 0.5 * (coarse[i] + coarse[uint64(cell_count - lag + i)])
        for i in range(cell_count - lag):
            fine[uint64(i + lag)] = 0.5 * (coarse[uint64(i + lag)] + coarse[i])
    else:
        for i in range(cell_count):
            fine[uint64(2 * i)] = fine[uint64(2 * i + 1)] = coarse[i]
    for used in range(len(cells)):
        i = np.int64(cells[used])
        detail = intercepts[used] - slopes[used] * coarse[i]
        if lag:
            fine[i] += 0.5 * detail
            fine[(i + lag) & (cell_count - 1)] -= 0.5 * detail
        else:
            fine[2 * i] += detail
            fine[2 * i + 1] -= detail
