"""The superposition test: whether an estimator is linear in the sense of Def 3.1."""

from typing import Any

import numpy as np
from numpy.random import Generator

from sparse_minimax.arrays import Floats

LINEAR_BELOW = 1e-6
"""Rounding and iterative solvers leave less than this; selection of any kind leaves far more."""


def superposition_defect(estimator: Any, X: Floats, rng: Generator) -> float:
    """max |fit(a u + b v) - a fit(u) - b fit(v)|, relative to the size of the responses.

    u and v have jumps in different places and of very different heights, so that an estimator
    that selects or clips acts differently on each.
    """
    from sklearn.base import clone  # slow to import, and a job without fits never needs it

    u = 3.0 * (X[:, 0] > 0.3) + 0.25 * rng.standard_normal(len(X))
    v = 0.3 * (X[:, -1] > 0.65) + 0.25 * rng.standard_normal(len(X))
    points = rng.uniform(X.min(axis=0), X.max(axis=0), (256, X.shape[1]))

    def fitted_at_points(y: Floats) -> Floats:
        copy = clone(estimator, safe=False)
        copy.fit(X.copy(), y.copy())
        return np.ravel(copy.predict(points))

    fit_u, fit_v, fit_mixed = (fitted_at_points(y) for y in (u, v, 0.2 * u - 9 * v))
    return float(np.abs(fit_mixed - (0.2 * fit_u - 9 * fit_v)).max() / np.abs(u).max())
