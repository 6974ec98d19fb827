"""Find a bump and its copies in a sample on the line.

The loss has a local minimum for every wrong alignment, so the search matters more than the
descent. Stretches of the data serve as first guesses of the bump. Each is improved by placing
copies and refitting the bump in turn; the best then has its copies and knots revised one by one.
"""

import math
from collections.abc import Iterator

import numpy as np

from sparse_minimax.estimators.shared_pursuit import Windows
from sparse_minimax.estimators.shared_spline import Copies, Points, costs_of_knots, refine

_SEARCH_POINTS = 1024
_FINAL_POINTS = 4096
_GUESSES_PER_LENGTH = 4
_SURVIVORS = (6, 3, 2, 1)
_GUESS_PIECES = 20
_SCALE_RANGE = 2.0
_TAIL_ENERGY = 0.005
_MARGIN = 0.15
_COPY = 2.5
_KNOT = 0.8


def fit_line(sample: Points, copies: int, width: int) -> Copies:
    """At most `copies` copies of a bump with at most `width` knots."""
    search = _Search(sample.binned(_SEARCH_POINTS), copies, math.log(max(len(sample.x), 8)))
    models = list(search.guesses(min(_GUESS_PIECES + 1, width)))
    for survivors in _SURVIVORS:
        models = sorted(map(search.realigned, models), key=search.cost)[:survivors]
    model = refine(_reframed(models[0], width), search.points, 5, free_knots=False)
    model = search.reseeded(model)
    model = search.thinned(refine(_reframed(model, width), search.points, 5, free_knots=False))
    model = search.reseeded(model)
    return refine(model, sample.binned(_FINAL_POINTS), 20)


class _Search:
    """Moves that lower the misfit plus a multiple of log n for each copy and each knot."""

    def __init__(self, points: Points, copies: int, log_n: float) -> None:
        self.points, self.copies = points, copies
        self.per_copy, self.per_knot = _COPY * log_n, _KNOT * log_n

    def cost(self, model: Copies) -> float:
        penalty = self.per_copy * len(model.weights) + self.per_knot * len(model.knots)
        return model.misfit(self.points) + penalty

    def guesses(self, knot_count: int) -> Iterator[Copies]:
        """Single copies: the whole sample, and the strongest stretches of a few lengths."""
        x, y, _ = self.points
        knots, level, n = np.linspace(-1, 1, knot_count), float(np.median(y)), len(x)

        def traced(left: float, right: float) -> Copies:
            slopes, centres = np.array([2 / (right - left)]), np.array([(left + right) / 2])
            heights = np.pad(np.interp(centres + knots[1:-1] / slopes, x, y - level), 1)
            return Copies(np.ones(1), slopes, centres, knots, heights, level)

        margin = (x[-1] - x[0]) / (knot_count - 2)
        yield traced(x[0] - margin, x[-1] + margin)
        for share in (0.5, 1.0):
            length = max(int(share * n / self.copies), 4)
            if length >= n:
                continue
            energy = np.convolve(np.square(y - level), np.hanning(length + 1), "valid")
            for _ in range(_GUESSES_PER_LENGTH):
                start = int(energy.argmax())
                if energy[start] > 0 and x[start + length] - x[start] > 1e-9:
                    yield traced(x[start], x[start + length])
                energy[max(start - length, 0) : start + length] = 0.0

    def realigned(self, model: Copies) -> Copies:
        """Place all copies afresh, then fit the bump to them on a frame that can move and grow."""
        placed = self._windows(model, 32).pursue(model.only(slice(0)), self.copies, self.per_copy)
        placed = refine(_reframed(placed, len(model.knots)), self.points, 4, free_knots=False)
        return min(placed, model, key=self.cost)

    def reseeded(self, model: Copies) -> Copies:
        """Take out each copy in turn, and let the pursuit put it back, elsewhere or not at all."""
        windows, cost = self._windows(model, 48), self.cost(model)
        for _ in range(len(model.weights)):
            trial = windows.pursue(model.only(slice(1, None)), self.copies, self.per_copy)
            trial = refine(trial, self.points, 2, free_knots=False)
            if self.cost(trial) < cost:
                model, cost = trial, self.cost(trial)
            else:
                model = model.only(np.roll(np.arange(len(model.weights)), -1))
        return model

    def thinned(self, model: Copies) -> Copies:
        """Remove the bump's knots while they do not earn their penalty, and move the others."""
        while len(model.knots) > 3:
            costs = costs_of_knots(model, self.points)
            trials = (
                refine(model.on_knots(np.delete(model.knots, knot)), self.points, 4)
                for knot in np.argsort(costs)[:3]
            )
            cost = self.cost(model)
            better = next((trial for trial in trials if self.cost(trial) < cost), None)
            if better is None:
                break
            model = better
        return model

    def _windows(self, model: Copies, fineness: int) -> Windows:
        x = self.points.x
        widths = np.ptp(model.knots) / np.abs(model.slopes)
        inside = np.abs(x - model.centres[:, None]) < widths[:, None] / 2
        length = np.median(inside.sum(axis=1)) if len(widths) else len(x) / self.copies
        return Windows(self.points, length / _SCALE_RANGE, length * _SCALE_RANGE, fineness)


def _reframed(model: Copies, knot_count: int) -> Copies:
    """The bump on evenly spaced knots, over the span that holds its energy and a margin."""
    u = np.linspace(model.knots[0], model.knots[-1], 256)
    energy = np.cumsum(np.square(np.interp(u, model.knots, model.heights)) + 1e-30)
    low, high = np.interp([_TAIL_ENERGY, 1 - _TAIL_ENERGY], energy / energy[-1], u)
    margin = _MARGIN * (high - low)
    return model.on_knots(np.linspace(low - margin, high + margin, knot_count))
