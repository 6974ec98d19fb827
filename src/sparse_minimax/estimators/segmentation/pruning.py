"""Optimal partitioning by functional pruning, over the few positions that can hold a jump.

Position t lies between items t - 1 and t, at the point (W_t, S_t) of cumulative weight and
weighted sum. A segment's gain (S_b - S_a)^2 / (W_b - W_a) is convex in its two end points, so a
jump that is alone in a block can be moved, at no loss, to a corner of the block's convex hull.
A noisy block of B items has about 2 log B corners. Weights are at least 1.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sparse_minimax.arrays import Floats, Ints

# A piece of the envelope is cost + weight (level - mean)^2, for levels up to its right edge.
_EDGE, _WEIGHT, _MEAN, _COST, _START = range(5)
_MOST_PIECES = 1024
_MOST_PIECES_PER_ITEM = 100
_SHORTEST_BLOCK, _LONGEST_BLOCK = 12, 1024


@njit(cache=True, error_model="numpy")
def sweep(
    y: Floats,
    weights: Floats,
    low: float,
    high: float,
    before: Floats,
    penalty: float,
    costs: Floats,
    starts: Ints,
    screen: bool,
) -> bool:
    """Set costs[t] = min over a < t of before[a] + penalty [a > 0] + RSS(a, t), starts[t] = a.

    RSS(a, t) is that of items a..t-1 about their best level in [low, high]. `before` may be
    short, or be `costs` itself. In that case `screen` skips the positions that no optimal
    partition needs, and then only `starts` is meaningful. Returns False, unfinished, if pruning
    fails, as it does on a smooth trend without noise.
    """
    n = len(y)
    room = 2 * min(_MOST_PIECES, 2 * n) + 1
    pieces = np.empty((2 * room, 5))
    sums, spans, stops, stack = _workspace(min(n, _LONGEST_BLOCK))
    old, count, work = 0, 0, 0
    t, size, level = 0, _SHORTEST_BLOCK, 0.0
    while t < n:
        first, centre, quiet = t, level, 0
        if screen and t > 0:
            quiet, size = _quiet_block(y, weights, t, size, centre, penalty, sums, spans)
        steps = _corners(sums, spans, quiet, stops, stack) if quiet else min(n - t, _SHORTEST_BLOCK)
        for step in range(steps):
            ceiling = before[t] + (penalty if t else 0.0) if t < len(before) else np.inf
            if quiet:
                left, right = t - first, stops[step]
                stop, weight = first + right, spans[right] - spans[left]
                mean = centre + (sums[right] - sums[left]) / weight
            else:
                stop, weight, mean = t + 1, weights[t], y[t]
            count, costs[stop], starts[stop], level = _advance(
                pieces, old, count, room - old, low, high, ceiling, t, weight, mean
            )
            old, t, work = room - old, stop, work + count
            if 2 * count >= room or work > _MOST_PIECES_PER_ITEM * (t + _MOST_PIECES):
                return False
    return True


@njit(cache=True, error_model="numpy")
def summarise_blocks(
    y: Floats, weights: Floats, size: int
) -> tuple[NDArray[np.bool_], Floats, Floats]:
    """Which positions are corners of blocks of `size` items; each block's mean and `_scan_bound`."""
    blocks = (len(y) + size - 1) // size
    is_corner = np.zeros(len(y) + 1, np.bool_)
    means, bounds = np.empty(blocks), np.empty(blocks)
    sums, spans, stops, stack = _workspace(size)
    is_corner[0] = True
    for block in range(blocks):
        first = block * size
        length, total, span, squares = min(size, len(y) - first), 0.0, 0.0, 0.0
        for i in range(length):
            weight, shifted = weights[first + i], y[first + i] - y[first]
            total, span = total + weight * shifted, span + weight
            squares += weight * shifted * shifted
            sums[i + 1], spans[i + 1] = total, span
        shift = total / span
        for i in range(length + 1):
            sums[i] -= shift * spans[i]
        means[block] = y[first] + shift
        spread = np.sqrt(max(squares - total * shift, 0.0) / length)
        bounds[block] = _scan_bound(sums, spans, length, 4 * spread) if spread > 0 else 0.0
        for step in range(_corners(sums, spans, length, stops, stack)):
            is_corner[first + stops[step]] = True
    return is_corner, means, bounds


@njit(cache=True)
def _workspace(size: int) -> tuple[Floats, Floats, Ints, Ints]:
    indices = np.empty(2 * size + 2, np.int64)
    return np.zeros(size + 1), np.zeros(size + 1), indices[: size + 1], indices[size + 1 :]


@njit(cache=True, error_model="numpy", inline="always")
def _advance(
    pieces: Floats,
    old: int,
    count: int,
    new: int,
    low: float,
    high: float,
    ceiling: float,
    start: int,
    weight: float,
    mean: float,
) -> tuple[int, float, int, float]:
    """Cap the envelope at `ceiling`, where a segment begins at `start`, and add one item.

    Reads `count` rows from `old` and writes from `new`. Returns the new count, and the cost,
    start and level at the minimum.
    """
    row, edge, covered = np.uint64(new), low, low
    least, best_start, best_level = np.inf, 0.0, 0.0
    for i in range(np.uint64(old), np.uint64(old + count)):
        left, right = edge, pieces[i, _EDGE]
        span, centre, cost = pieces[i, _WEIGHT], pieces[i, _MEAN], pieces[i, _COST]
        edge, reach = right, max(centre - left, right - centre)
        if span * reach * reach >= ceiling - cost:
            if cost >= ceiling:
                continue
            radius = np.sqrt((ceiling - cost) / span)
            left, right = max(left, centre - radius), min(right, centre + radius)
            if left > right:
                continue
            if covered < left:
                row = _append(pieces, row, left, weight, mean, ceiling, start)
        elif covered < left:
            row = _append(pieces, row, left, weight, mean, ceiling, start)
        move = (mean - centre) * (weight / (span + weight))
        cost += span * move * (mean - centre)
        span, centre, covered = span + weight, centre + move, right
        row = _append(pieces, row, right, span, centre, cost, pieces[i, _START])
        if cost < least:
            level = min(max(centre, low), high)
            cost += span * (centre - level) ** 2
            if cost < least:
                least, best_start, best_level = cost, pieces[i, _START], level
    if covered < high:
        row = _append(pieces, row, high, weight, mean, ceiling, start)
    level = min(max(mean, low), high)
    cost = ceiling + weight * (mean - level) ** 2
    if cost < least:
        least, best_start, best_level = cost, float(start), level
    return int(np.int64(row)) - new, least, int(best_start), best_level


@njit(cache=True)
def _append(
    pieces: Floats, row: np.uint64, edge: float, span: float, mean: float, cost: float, start: float
) -> np.uint64:
    pieces[row, _EDGE], pieces[row, _WEIGHT], pieces[row, _MEAN] = edge, span, mean
    pieces[row, _COST], pieces[row, _START] = cost, start
    return row + np.uint64(1)


@njit(cache=True, error_model="numpy")
def _quiet_block(
    y: Floats,
    weights: Floats,
    first: int,
    size: int,
    level: float,
    penalty: float,
    sums: Floats,
    spans: Floats,
) -> tuple[int, int]:
    """The length of a block from `first` that needs at most one jump (or 0), and the next to try.

    `level` ends the best partition of the items before. Against keeping it, a first jump in the
    block gains at most `lead`, and a second at most the scan bound. If together they do not pay
    one penalty, keeping `level` up to the second jump is as good. Fills `sums` and `spans`.
    """
    length, total, span, lead = 0, 0.0, 0.0, 0.0
    for i in range(np.uint64(first), np.uint64(min(first + size, len(y)))):
        total, span = total + weights[i] * (y[i] - level), span + weights[i]
        if total * total > lead * span:
            if total * total > 0.5 * penalty * span:
                break
            lead = total * total / span
        length += 1
        sums[np.uint64(length)], spans[np.uint64(length)] = total, span
    while 2 * length >= _SHORTEST_BLOCK:
        if lead + _scan_bound(sums, spans, length, np.sqrt(penalty - lead)) <= penalty:
            return length, min(length + length // 2 + _SHORTEST_BLOCK, _LONGEST_BLOCK)
        length //= 2
    return 0, 2 * _SHORTEST_BLOCK


@njit(cache=True, error_model="numpy")
def _scan_bound(sums: Floats, spans: Floats, length: int, scale: float) -> float:
    """An upper bound on sum^2 / span over all intervals of a block; tightest near scale^2.

    Four maximum-subarray scans give four lines that bound |sum| as a function of span.
    """
    ratio = 1 / np.sqrt(np.sqrt(np.sqrt(np.sqrt(spans[length]))))
    slope = scale * ratio / 2
    slopes = (slope, slope * ratio**2, slope * ratio**4, slope * ratio**6)
    a = b = c = d = (0.0, 0.0, 0.0)
    for i in range(length):
        value, weight = sums[i + 1] - sums[i], spans[i + 1] - spans[i]
        a, b = _scan(a, value, slopes[0] * weight), _scan(b, value, slopes[1] * weight)
        c, d = _scan(c, value, slopes[2] * weight), _scan(d, value, slopes[3] * weight)
    heights = (a[2], b[2], c[2], d[2])
    bound, left = 0.0, 1.0
    for j in range(4):
        right = spans[length]
        if j < 3:
            right = min(right, (heights[j + 1] - heights[j]) / (slopes[j] - slopes[j + 1]))
        if right >= left:
            for span in (left, right):  # line^2 / span is convex, so it peaks at an end
                bound = max(bound, (heights[j] + slopes[j] * span) ** 2 / span)
            left = right
    return bound


@njit(cache=True, fastmath={"nnan", "nsz"})
def _scan(
    state: tuple[float, float, float], value: float, toll: float
) -> tuple[float, float, float]:
    """Advance the largest rise and fall, net of tolls, that end here, and the largest so far."""
    rise, fall = state[0] + (value - toll), state[1] - (value + toll)
    rise, fall = rise if rise > 0 else 0.0, fall if fall > 0 else 0.0
    larger = rise if rise > fall else fall
    return rise, fall, larger if larger > state[2] else state[2]


@njit(cache=True)
def _corners(sums: Floats, spans: Floats, length: int, stops: Ints, stack: Ints) -> int:
    """Write to `stops` the corners after 0 of the hull of (spans, sums); return their number."""
    for i in range(length + 1):
        stops[i] = 0
    for sign in (1.0, -1.0):
        # A corner of the lower hull is lower than all points on its left, or on its right.
        count, lowest = 1, 0.0
        stack[0] = 0
        for i in range(1, length + 1):
            height = sign * sums[i]
            stack[np.uint64(count)] = i
            count += height < lowest
            lowest = height if height < lowest else lowest
        bottom, tail, lowest = stack[count - 1], length + 1, np.inf
        for i in range(length, bottom, -1):
            height = sign * sums[np.uint64(i)]
            stack[np.uint64(tail - 1)] = i
            tail -= height < lowest
            lowest = height if height < lowest else lowest
        top = 0
        for j in range(1, count + length + 1 - tail):
            c = stack[j if j < count else j - count + tail]
            while top > 0:
                a, b = stack[top - 1], stack[top]
                turn = (sums[c] - sums[b]) * (spans[b] - spans[a])
                if sign * (turn - (sums[b] - sums[a]) * (spans[c] - spans[b])) > 0:
                    break
                top -= 1
            top += 1
            stack[top] = c
        for j in range(top + 1):
            stops[stack[j]] = 1
    count = 0
    for i in range(1, length + 1):
        marked = stops[i]
        stops[np.uint64(count)] = i
        count += marked
    return count
