"""The search in one dimension, where a ReLU network is a linear spline with a knot per unit."""

import numpy as np

from sparse_minimax.arrays import Floats, Ints
from sparse_minimax.estimators.design import Line
from sparse_minimax.estimators.grown_search.chain import Chain, Problem, grow, solve, wander

_MOST_ROUNDS = 40
_SWEEPS_PER_ROUND = 10
_SWEEPS_PER_FIT = 4
_SLACK = 4.0
_NEGLIGIBLE = 0.03
_PIECE_COST, _RAMP_COST = 3.5, 2.5
_KINDS = 4
_LOW = 1 / 8


def fit_spline(
    line: Line, max_knots: int, averaged: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """The rows of `line` that become knots, and the values there. The noise has variance 1."""
    if len(line.x) == 1:
        return np.zeros(1, np.int64), line.y
    problem, chain = set_up(line)
    x = problem.table[:, 0].copy()
    knots, values = solve(problem, chain)

    def sweep(times: int, temperature: float) -> tuple[Ints, Floats]:
        knots, values = solve(problem, chain)
        for _ in range(times):
            wander(problem, chain, rng, temperature, max_knots - len(knots))
            knots, values = solve(problem, chain)
        return knots, values

    residuals = np.zeros(len(x) + 1)
    for _ in range(_MOST_ROUNDS):
        np.cumsum(line.counts * (line.y - np.interp(x, x[knots], values)), out=residuals[1:])
        gained = grow(problem, chain, residuals, _SLACK, max_knots - len(knots))
        knots, values = sweep(_SWEEPS_PER_ROUND, 1.0)
        if gained < 1 and _ > 2:
            break
    if averaged == 1:
        sweep(_SWEEPS_PER_FIT * _SWEEPS_PER_ROUND, 0.5)
        return sweep(_SWEEPS_PER_FIT * _SWEEPS_PER_ROUND, 0.0)
    fits = [sweep(_SWEEPS_PER_FIT, 1.0) for _ in range(averaged)]
    knots = np.unique(np.concatenate([own for own, _ in fits]))
    values = sum(np.interp(x[knots], x[own], heights) for own, heights in fits) / averaged
    return _thinned(problem.table[knots, :2], knots, values)


def _thinned(rows: Floats, knots: Ints, values: Floats) -> tuple[Ints, Floats]:
    """Drop the knots of an average that hardly bend it. `rows` holds their x and their rank."""
    while True:
        x, ranks = rows.T
        chords = values[:-2] + (values[2:] - values[:-2]) * (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
        changes = np.square(values[1:-1] - chords) * (ranks[2:] - ranks[:-2]) / 3
        changes = np.concatenate([[np.inf], changes, [np.inf]])
        # Neighbours never go together, as each stands in for the other.
        is_idle = changes < _NEGLIGIBLE
        is_odd = np.arange(len(knots)) % 2 == 1
        is_idle &= is_odd if (is_idle & is_odd).any() else ~is_odd
        if not is_idle.any():
            return knots, values
        rows, knots, values = rows[~is_idle], knots[~is_idle], values[~is_idle]


def set_up(line: Line) -> tuple[Problem, Chain]:
    """The prefix sums and the prior of a sample, and the chain of a single flat piece."""
    size, middle = len(line.x), len(line.x) // 2
    x = (line.x - line.x[middle]) / (line.x[-1] - line.x[0])
    counts, totals = line.counts, line.counts * line.y
    table = np.zeros((size, 6))
    table[:, 0] = x
    # Sums run outward from the median, so that an outlying x costs the other points no digits.
    for column, terms in enumerate([counts, counts * x, counts * x * x, totals, totals * x], 1):
        table[middle + 1 :, column] = np.cumsum(terms[middle:-1])
        table[:middle, column] = -np.cumsum(terms[middle - 1 :: -1])[::-1]
    tallest = max(float(np.ptp(line.y)) / 3, 1.0)
    rises = np.geomspace(max(_LOW, tallest / 100), tallest, _KINDS)
    problem = Problem(table, np.append(0.0, rises**2), np.array([_PIECE_COST, _RAMP_COST]))
    chain = Chain(np.full(size, size - 1), np.zeros(size, np.int64), np.zeros((size, 3)))
    chain.beliefs[-1, :2] = counts[-1], totals[-1]
    return problem, chain
