"""Exponents of risk curves, with bootstrap intervals for their Monte Carlo error."""

import numpy as np
from numpy.typing import ArrayLike

from sparse_minimax.arrays import Floats
from sparse_minimax.study.seeds import stream

RESAMPLES = 2000
FEWEST_SIZES = 3


def exponent(scale: ArrayLike, log_risk: ArrayLike) -> Floats:
    """Minus the least-squares slope of log risk against log scale; NaN from too few sizes.

    `log_risk` has one row for each size, and any number of columns.
    """
    x, y = np.log(np.asarray(scale, float)), np.asarray(log_risk, float)
    if len(x) < FEWEST_SIZES:
        return np.full(y.shape[1:], np.nan)
    x -= x.mean()
    return -(x @ y) / (x @ x)


def log_risk_resamples(losses: ArrayLike, seed: int, n: int) -> Floats:
    """The log of the mean loss, followed by its Bayesian bootstrap resamples.

    A replicate has the same weights for every estimator, so differences stay paired.
    """
    losses = np.asarray(losses, float)
    count = len(losses)
    weights = stream(seed, "bootstrap", n).standard_exponential((count, RESAMPLES))
    with np.errstate(divide="ignore", invalid="ignore"):
        centre = np.log(losses.mean())
        deviations = np.log(losses @ weights / weights.sum(axis=0)) - centre
    # These weights understate the variance of a mean by (count - 1) / (count + 1).
    return np.append(centre, centre + deviations * np.sqrt((count + 1) / (count - 1)))


def interval(resampled: Floats) -> tuple[float, float, float]:
    """The estimate, and the central 95% of the resamples after it."""
    low, high = np.quantile(resampled[1:], [0.025, 0.975])
    return float(resampled[0]), float(low), float(high)
