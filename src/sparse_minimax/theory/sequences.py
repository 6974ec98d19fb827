"""Measures of sparsity of a coefficient sequence (Def 4.3)."""

import numpy as np
from numpy.typing import ArrayLike

from sparse_minimax.arrays import Floats


def weak_norm(a: ArrayLike, p: float) -> float:
    """sup_i i^(1/p) |a|_(i), where |a|_(i) is the i-th largest magnitude."""
    descending = np.sort(np.abs(np.asarray(a, float)).ravel())[::-1]
    return float((np.arange(1, len(descending) + 1) ** (1 / p) * descending).max(initial=0.0))


def tail_energies(a: ArrayLike) -> Floats:
    """Entry m is the sum of a_i^2 over i > m, counting from i = 1, in the order given."""
    return np.cumsum(np.asarray(a, float)[::-1] ** 2)[::-1]
