"""Compiled moves on the knots of a linear spline, each scored with all weights solved exactly.

Knots lie at design points, and the noise has variance 1. Each piece has a kind, which sets the
variance of a Gaussian prior on its rise and on its bend. Kind 0 is flat, and a piece between
neighbouring points is a sharp ramp. The values at the knots then form a Markov chain, so all that
the data on one side of a knot say about its value v is a `Belief` (A, B, C), the log likelihood
-A v^2 / 2 + B v + C. With a belief from each side and prefix sums, a move costs O(1) at any n.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sparse_minimax.arrays import Floats, Ints

Belief = tuple[float, float, float]

_FORBIDDEN = -1e100
_ROUNDING = 1e-14  # of a prefix sum, with a margin
_MOVES_PER_KNOT = 6
_MOST_NEW = 2


class Problem(NamedTuple):
    table: Floats  # row i: x_i, then the sums of 1, x, ..., x^4, y, x y, x^2 y before point i
    variances: Floats  # of a piece's rise and of its bend, by kind
    costs: Floats  # of a piece, by its kind and the octave of its length
    octaves: NDArray[np.uint8]  # floor(log2(length)), by length


class Chain(NamedTuple):
    """A linked list over the design points. Only the rows of knots have a meaning."""

    following: Ints
    kinds: Ints  # of the piece that starts at the knot
    beliefs: Floats  # from the knot's own point and those to its right


@njit(cache=True, error_model="numpy")
def _sums(table: Floats, a: int, b: int) -> tuple[float, float, float, float, float, float]:
    """Over a piece, the sums of u, u^2, u^3, u^4, u y and u^2 y, as u runs from 0 to 1."""
    s0, s1, s2 = table[b, 1] - table[a, 1], table[b, 2] - table[a, 2], table[b, 3] - table[a, 3]
    s3, s4 = table[b, 4] - table[a, 4], table[b, 5] - table[a, 5]
    y0, y1, y2 = table[b, 6] - table[a, 6], table[b, 7] - table[a, 7], table[b, 8] - table[a, 8]
    x, k = table[a, 0], 1 / (table[b, 0] - table[a, 0])
    return (
        (s1 - x * s0) * k,
        (s2 - x * (2 * s1 - x * s0)) * k**2,
        (s3 - x * (3 * s2 - x * (3 * s1 - x * s0))) * k**3,
        (s4 - x * (4 * s3 - x * (6 * s2 - x * (4 * s1 - x * s0)))) * k**4,
        (y1 - x * y0) * k,
        (y2 - x * (2 * y1 - x * y0)) * k**2,
    )


@njit(cache=True, error_model="numpy")
def _is_resolved(table: Floats, a: int, b: int, power: int, variance: float) -> bool:
    """Whether rounding in the prefix sums of x^power is harmless on a piece."""
    largest = max(abs(table[a, 1 + power]), abs(table[b, 1 + power]))
    square = (table[b, 0] - table[a, 0]) ** 2
    return _ROUNDING * largest * variance < (square if power == 2 else square * square)


@njit(cache=True, error_model="numpy")
def _cross(
    table: Floats, a: int, b: int, rise: float, bend: float, belief: Belief, forward: bool
) -> Belief:
    """Carry a belief over the piece from knot a to knot b, which holds the points a..b-1.

    The piece is v + r u + c u (1 - u), and r and c have the variances `rise` and `bend`.
    """
    count, total = table[b, 1] - table[a, 1], table[b, 6] - table[a, 6]
    A, B, C = belief
    u, uu, uy, spread = 0.0, 0.0, 0.0, 1.0
    if b > a + 1 and rise > 0:
        if not _is_resolved(table, a, b, 2, rise):
            return A + count, B + total, _FORBIDDEN
        u, uu, u3, u4, uy, uuy = _sums(table, a, b)
        if bend > 0 and _is_resolved(table, a, b, 4, bend):
            spread += bend * max(uu - 2 * u3 + u4, 0.0)
            gain, arc, arc_u, arc_y = bend / spread, u - uu, uu - u3, uy - uuy
            count, total = count - gain * arc * arc, total - gain * arc * arc_y
            u, uu, uy = u - gain * arc * arc_u, uu - gain * arc_u**2, uy - gain * arc_u * arc_y
            C += 0.5 * gain * arc_y * arc_y
    if forward:
        u, uu, uy = count - u, count - 2 * u + uu, total - uy
    stiffness = 1 + rise * max(A + uu, 0.0)
    gain, coupling, pull = rise / stiffness, A + u, B + uy
    return (
        max(A + count - gain * coupling * coupling, 0.0),
        B + total - gain * coupling * pull,
        C + 0.5 * (gain * pull * pull - math.log(spread * stiffness)),
    )


@njit(cache=True, error_model="numpy")
def polygon(problem: Problem, chain: Chain, knots: Ints, values: Floats) -> tuple[Ints, Floats]:
    """The spline from `solve`, with each arc as just enough straight pieces."""
    table = problem.table
    rows, heights, filled = np.empty(len(table), np.int64), np.empty(len(table)), 0
    for i in range(len(knots) - 1):
        a, b, bend = knots[i], knots[i + 1], problem.variances[chain.kinds[knots[i]], 1]
        rise, bulge = values[i + 1] - values[i], 0.0
        if b > a + 1 and bend > 0 and _is_resolved(table, a, b, 4, bend):
            u, uu, u3, u4, uy, uuy = _sums(table, a, b)
            pull = uy - uuy - values[i] * (u - uu) - rise * (uu - u3)
            bulge = bend * pull / (1 + bend * max(uu - 2 * u3 + u4, 0.0))
        # k chords miss the arc by bulge^2 / (30 k^4) in mean square.
        chords = min(1 + int((bulge * bulge * (table[b, 1] - table[a, 1])) ** 0.25), b - a)
        for chord in range(chords):
            row = a + chord * (b - a) // chords
            u = (table[row, 0] - table[a, 0]) / (table[b, 0] - table[a, 0])
            rows[filled], heights[filled] = row, values[i] + u * (rise + bulge * (1 - u))
            filled += 1
    rows[filled], heights[filled] = knots[-1], values[-1]
    return rows[: filled + 1].copy(), heights[: filled + 1].copy()


@njit(cache=True, error_model="numpy")
def _evidence(left: Belief, right: Belief) -> float:
    precision, pull = left[0] + right[0], left[1] + right[1]
    return right[2] + 0.5 * (pull * pull / precision - math.log(precision))


@njit(cache=True, inline="always")
def _belief_at(beliefs: Floats, knot: int) -> Belief:
    return beliefs[knot, 0], beliefs[knot, 1], beliefs[knot, 2]


@njit(cache=True, inline="always")
def _over(problem: Problem, a: int, b: int, kind: int, belief: Belief, forward: bool) -> Belief:
    cost = problem.costs[kind, problem.octaves[b - a]]
    rise, bend = problem.variances[kind, 0], problem.variances[kind, 1]
    return _cross(
        problem.table, a, b, rise, bend, (belief[0], belief[1], belief[2] - cost), forward
    )


@njit(cache=True, error_model="numpy")
def _score(
    problem: Problem, chain: Chain, left: Belief, knots: Ints, kinds: Ints, pieces: int, keep: bool
) -> float:
    """The log posterior, up to a constant, with these pieces in place of those that they span."""
    belief = _belief_at(chain.beliefs, knots[pieces])
    for i in range(pieces - 1, -1, -1):
        a = knots[i]
        belief = _over(problem, a, knots[i + 1], kinds[i], belief, False)
        if keep:
            chain.following[a], chain.kinds[a] = knots[i + 1], kinds[i]
            chain.beliefs[a, 0], chain.beliefs[a, 1], chain.beliefs[a, 2] = belief
    return _evidence(left, belief)


@njit(cache=True, error_model="numpy")
def solve(problem: Problem, chain: Chain) -> tuple[Ints, Floats]:
    """Bring the beliefs up to date. Returns the knots and the posterior mean at each."""
    count, a = 1, 0
    while chain.following[a] > a:
        count, a = count + 1, chain.following[a]
    knots, kinds, values = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    a = 0
    for i in range(count):
        knots[i], kinds[i], a = a, chain.kinds[a], chain.following[a]
    left = (0.0, 0.0, 0.0)
    _score(problem, chain, left, knots, kinds, count - 1, True)
    for i in range(count):
        right = _belief_at(chain.beliefs, knots[i])
        values[i] = (left[1] + right[1]) / (left[0] + right[0])
        if i + 1 < count:
            left = _over(problem, knots[i], knots[i + 1], kinds[i], left, True)
    return knots, values


@njit(cache=True, error_model="numpy")
def _best_window(residuals: Floats, table: Floats, a: int, b: int) -> tuple[int, int]:
    """The points low..high-1 of a piece whose residuals differ most from the piece's others."""
    count, total = table[b, 1] - table[a, 1], residuals[b] - residuals[a]
    best, window, width = 0.0, (a, b), 1
    while width < b - a:
        for start in range(a, b, 1 + width // 4):
            low = min(start, b - width)
            inside = table[low + width, 1] - table[low, 1]
            excess = residuals[low + width] - residuals[low] - inside * (total / count)
            if excess * excess > best * inside * (count - inside):
                best, window = excess * excess / (inside * (count - inside)), (low, low + width)
        width += 1 + width // 3
    return window


@njit(cache=True, error_model="numpy")
def grow(problem: Problem, chain: Chain, residuals: Floats, slack: float, room: int) -> float:
    """Give each piece its best kink, ramp, hat or pulse, unless that loses more than `slack`.

    `residuals` holds prefix sums, and `room` is the most knots to add. Returns the total gain.
    """
    knots, kinds = np.empty(6, np.int64), np.empty(5, np.int64)
    best_knots, best_kinds = np.empty(6, np.int64), np.empty(5, np.int64)
    left, a, gained = (0.0, 0.0, 0.0), 0, 0.0
    while chain.following[a] > a:
        b = chain.following[a]
        low, high = _best_window(residuals, problem.table, a, b)
        middle, reach = (low + high - 1) // 2, (high - low) // 2
        shapes = (
            (middle, 0, 0, 0),
            (low - 1, low, 0, 0),
            (high - 1, high, 0, 0),
            (low - 1 - reach, middle, high + reach, 0),
            (low - 1, low, high - 1, high),
        )
        before = _evidence(left, _belief_at(chain.beliefs, a))
        best, best_pieces = before - slack, 0
        for shape in shapes:
            knots[0], pieces = a, 1
            for knot in shape:
                if knots[pieces - 1] < knot < b:
                    knots[pieces], pieces = knot, pieces + 1
            knots[pieces] = b
            if pieces > room + 1:
                continue
            for outer in range(len(problem.variances)):
                for inner in range(1, len(problem.variances)):
                    for i in range(pieces):
                        is_sharp = knots[i + 1] == knots[i] + 1
                        kinds[i] = (
                            inner if is_sharp or middle in (knots[i], knots[i + 1]) else outer
                        )
                    score = _score(problem, chain, left, knots, kinds, pieces, False)
                    if score > best:
                        best, best_pieces = score, pieces
                        knots, best_knots, kinds, best_kinds = best_knots, knots, best_kinds, kinds
                        for i in range(pieces + 1):
                            knots[i] = best_knots[i]
        if best_pieces > 0:
            _score(problem, chain, left, best_knots, best_kinds, best_pieces, True)
            gained, room = gained + max(best - before, 0.0), room - best_pieces + 1
        while a < b:
            left = _over(problem, a, chain.following[a], chain.kinds[a], left, True)
            a = chain.following[a]
    return gained


@njit(cache=True, error_model="numpy")
def _chance(knots: Ints, kinds: Ints, pieces: int, template: int, choices: int) -> float:
    """The probability that `wander` redraws a stretch as these pieces."""
    chance = 1.0
    for i in range(pieces):
        chance *= 0.5 / choices + 0.5 * (kinds[i] == template)
        if i + 1 < pieces:
            span, length = knots[pieces] - knots[i], knots[i + 1] - knots[i]
            near_ends = math.log((1 + 1 / length) * (1 + 1 / (span - length))) / math.log(span)
            chance *= 0.5 / (span - 1) + 0.25 * near_ends
    return chance


@njit(cache=True, error_model="numpy")
def wander(
    problem: Problem, chain: Chain, rng: np.random.Generator, temperature: float, room: int
) -> None:
    """One Metropolis sweep from left to right; at temperature 0 it takes only improvements.

    A move shifts the next one or two knots, or redraws up to two knots as up to two others.
    """
    old, old_kinds = np.empty(_MOST_NEW + 2, np.int64), np.empty(_MOST_NEW + 1, np.int64)
    new, new_kinds = np.empty(_MOST_NEW + 2, np.int64), np.empty(_MOST_NEW + 1, np.int64)
    left, a, choices = (0.0, 0.0, 0.0), 0, len(problem.variances)
    while chain.following[a] > a:
        current = _evidence(left, _belief_at(chain.beliefs, a))
        for move in range(_MOVES_PER_KNOT):
            is_shift = move % 3 == 0
            removed = 2 + int(2 * rng.random()) if is_shift else 1 + int(3 * rng.random())
            old[0] = new[0] = a
            for i in range(removed):
                old[i + 1], old_kinds[i] = chain.following[old[i]], chain.kinds[old[i]]
            end = old[removed]
            if end == old[removed - 1]:
                continue
            added = removed if is_shift else 1 + int(3 * rng.random())
            new[added], is_valid, odds = end, added - removed <= room, 1.0
            if is_shift:
                step = int((end - a) ** rng.random()) * (1 if rng.random() < 0.5 else -1)
                for i in range(added):
                    new_kinds[i] = old_kinds[i]
                    if i > 0:
                        new[i] = old[i] + step
                is_valid = a < new[1] and new[added - 1] < end
            else:
                for i in range(added):
                    draw = int(2 * choices * rng.random())
                    new_kinds[i] = draw if draw < choices else old_kinds[0]
                    if i > 0:
                        span, draw, share = end - new[i - 1], int(4 * rng.random()), rng.random()
                        is_valid = is_valid and span > 1
                        length = 1 + int((span - 1) * share) if draw < 2 else int(span**share)
                        new[i] = end - length if draw == 3 else new[i - 1] + length
            if not is_valid:
                continue
            score = _score(problem, chain, left, new, new_kinds, added, False)
            if score < current - 30:
                continue
            if not is_shift:
                odds = _chance(old, old_kinds, removed, new_kinds[0], choices)
                odds /= _chance(new, new_kinds, added, old_kinds[0], choices)
            if score - current > temperature * math.log((1 - rng.random()) / odds):
                current = _score(problem, chain, left, new, new_kinds, added, True)
                room -= added - removed
        left = _over(problem, a, chain.following[a], chain.kinds[a], left, True)
        a = chain.following[a]
