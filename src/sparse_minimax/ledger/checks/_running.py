"""What all checks share: their random streams and their tolerances."""

import zlib
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from sparse_minimax.ledger.claim import Claim

Check = Callable[[np.random.Generator], Claim]

ROUNDING = 1e-9
"""The slack for an identity, or for an inequality that can be tight."""

STANDARD_ERRORS = 4.5
"""A Gaussian mean strays this far once in 150,000 runs, which leaves room for skewness."""

EXPONENT_SLACK = 0.02
"""For the exponent of a formula, read off at sizes so large that logarithms hardly bend it."""


def run(seed: int, *checks: Check) -> list[Claim]:
    """Each check's stream is keyed by its name, so adding a check changes no other."""
    keys = [zlib.crc32(check.__name__.encode()) for check in checks]
    return [
        check(np.random.default_rng([seed, key])) for check, key in zip(checks, keys, strict=True)
    ]


def standard_score(samples: ArrayLike, expected: float) -> float:
    """How many standard errors the samples' mean lies above `expected`."""
    samples = np.asarray(samples, float)
    return float((samples.mean() - expected) / samples.std(ddof=1) * np.sqrt(len(samples)))


def exponents_match(measured: ArrayLike, expected: ArrayLike) -> bool:
    return bool(np.allclose(measured, expected, rtol=0, atol=EXPONENT_SLACK))


def listed(values: ArrayLike, form: str = ".2f") -> str:
    return ", ".join(format(value, form) for value in np.ravel(values))
