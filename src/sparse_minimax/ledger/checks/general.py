"""Section 2: the loss, the divergence, entropies and the oracle inequality."""

import math
from fractions import Fraction

import numpy as np
from numpy.random import Generator

from sparse_minimax.arrays import Floats
from sparse_minimax.functions.piecewise import PiecewiseLinear
from sparse_minimax.ledger.checks._running import (
    STANDARD_ERRORS,
    listed,
    run,
    standard_score,
)
from sparse_minimax.ledger.claim import Claim, erratum_if, holds_if
from sparse_minimax.theory.entropy import CUBE_ENTROPY
from sparse_minimax.theory.minimax import kl_divergence
from sparse_minimax.theory.upper_bounds import ORACLE, OracleConstants, oracle_inequality

NOISE = 0.5


def _residuals(rng: Generator) -> tuple[Floats, Floats, float]:
    """Y - f(X) and Y - g(X) on a sample from f, and the squared distance between f and g."""
    f = PiecewiseLinear.steps([0.3], [0.0, 1.0])
    g = PiecewiseLinear.through([0.0, 1.0], [0.5, -0.25])
    x = rng.random(100_000)
    y = f(x) + rng.normal(0, NOISE, len(x))
    return y - f(x), y - g(x), f.squared_distance(g)


def prediction_error(rng: Generator) -> Claim:
    _, residuals, distance = _residuals(rng)
    expected = distance + NOISE**2
    return Claim(
        "Prediction error is squared L2 distance plus noise variance",
        "Def 2.3",
        f"simulated mean within {STANDARD_ERRORS} s.e.",
        holds_if(abs(standard_score(residuals**2, expected)) < STANDARD_ERRORS),
        f"simulated {np.mean(residuals**2):.3f}, formula {expected:.3f}",
    )


def divergence(rng: Generator) -> Claim:
    own, other, distance = _residuals(rng)
    log_ratios, expected = (other**2 - own**2) / (2 * NOISE**2), kl_divergence(distance, NOISE)
    return Claim(
        "KL divergence is squared distance over twice the variance",
        "Lemma 2.5",
        f"mean log likelihood ratio within {STANDARD_ERRORS} s.e.",
        holds_if(abs(standard_score(log_ratios, expected)) < STANDARD_ERRORS),
        f"simulated {log_ratios.mean():.2f}, formula {expected:.2f}",
    )


def packing_and_covering(points: Floats, radius: float) -> tuple[int, int]:
    """The packing and covering numbers of Def 2.6, by a search of all subsets."""
    count = len(points)
    near = (np.linalg.norm(points[:, None] - points, axis=2) <= radius).astype(int)
    subsets = np.arange(2**count)[:, None] >> np.arange(count) & 1
    neighbours, sizes = subsets @ near, subsets.sum(axis=1)
    packs, covers = (neighbours * subsets <= 1).all(axis=1), neighbours.all(axis=1)
    return int(sizes[packs].max()), int(sizes[covers].min())


def entropies_interlace(rng: Generator) -> Claim:
    ordered = []
    for points, radius in zip(rng.random((100, 9, 2)), rng.uniform(0.05, 0.6, 100), strict=True):
        packing, covering = packing_and_covering(points, radius)
        ordered.append(packing_and_covering(points, 2 * radius)[0] <= covering <= packing)
    return Claim(
        "M(2 eps) <= V(eps) <= M(eps)",
        "Def 2.6",
        "on every random 9-point set, by exhaustive search",
        holds_if(all(ordered)),
        f"true on {sum(ordered)} of {len(ordered)} sets",
    )


def cube_entropy(_: Generator) -> Claim:
    least = min(
        math.log(2) - math.log(sum(math.comb(k, j) for j in range(k // 4 + 1))) / k
        for k in range(1, 301)
    )
    return Claim(
        "A k-cube has entropy at least A k",
        "Lemma 2.8",
        "exact count of vertices in a ball, k <= 300",
        holds_if(least >= CUBE_ENTROPY),
        f"entropy / k >= {least:.3f}; A = {CUBE_ENTROPY:.3f}",
    )


def _substituted(span: int, tail: int) -> OracleConstants:
    """(27) put into (20), if |g - f| <= span F and (19) is 8 (span F)^2 n (H + 6 + tail / H)."""
    # D <= R / 2 + A^2 / 2 + E T^2 / (2 n^2) + 10 F delta, and R <= Rn + D doubles every term.
    entropy, fixed = span**2 * (Fraction(1, 9) + 4), span**2 * 4 * Fraction(6 + tail)
    return OracleConstants(2 * entropy, 2 * fixed, 2 * Fraction(10 + 4))


def oracle_constants(_: Generator) -> Claim:
    printed = OracleConstants(Fraction(37, 9), Fraction(32), Fraction(18))
    derived = _substituted(span=1, tail=2)
    return Claim(
        "The last line of A.2 follows from (20) and (27)",
        "Thm 2.9",
        "substitution in exact fractions",
        erratum_if(
            printed_fails=any(p < d for p, d in zip(printed, derived, strict=True)),
            corrected_holds=_substituted(span=2, tail=4) == ORACLE,
        ),
        f"printed {', '.join(map(str, printed))}; derived {', '.join(map(str, derived))}",
        "E1",
    )


def _variance_ratio(differences: Floats) -> Floats:
    """E (u(X) - u(X'))^2 / E u(X) for u = (g - f)^2, from g - f on equal cells."""
    squares = differences**2
    return 2 * squares.var(axis=-1) / squares.mean(axis=-1)


def bernstein_variance(rng: Generator) -> Claim:
    example = float(_variance_ratio(np.array([2.0, 0.0])))
    pairs = rng.uniform(-1, 1, (2, 1000, 8))
    narrow_gaps = 2 * np.tri(64)
    largest = max(_variance_ratio(pairs[0] - pairs[1]).max(), _variance_ratio(narrow_gaps).max())
    return Claim(
        "The variance in the Bernstein step is at most 2 F^2",
        "Thm 2.9",
        "exact variance on step functions, F = 1",
        erratum_if(printed_fails=example > 2, corrected_holds=largest <= 8),
        f"variance {example:.0f}, printed bound 2; largest found {largest:.1f}, corrected 8",
        "E2",
    )


def finite_class(rng: Generator) -> Claim:
    n, replicates, jump, candidates = 256, 400, 1 / 3, np.arange(1, 65) / 64
    entropy, best = math.log(len(candidates)), np.abs(candidates - jump).min()
    x, noise = rng.random((replicates, n)), rng.normal(0, NOISE, (replicates, n))
    errors = (x[:, None] >= candidates[:, None]).astype(float) - (x >= jump)[:, None]
    cross, lengths = np.einsum("rcn,rn->rc", errors, noise), np.abs(errors).sum(axis=2)
    chosen = np.argmin(lengths - 2 * cross, axis=1)
    means = [
        np.max(cross**2 / np.maximum(lengths, 1), axis=1).mean(),
        lengths[np.arange(replicates), chosen].mean() / n,
        np.abs(candidates[chosen] - jump).mean(),
    ]
    bounds = [
        4 * NOISE**2 * (entropy + 1),
        2 * best + 16 * NOISE**2 * (entropy + 1) / n,
        oracle_inequality(best, entropy, 0.0, n, NOISE, sup=1.0),
    ]
    slack = np.divide(bounds, means)
    return Claim(
        "Least squares over 64 steps obeys the oracle inequality",
        "Thm 2.9",
        "simulated means below (26), (27) and the risk bound",
        holds_if(slack.min() >= 1),
        f"bounds are {listed(slack, '.1f')} times the means",
    )


def checks(seed: int) -> list[Claim]:
    return run(
        seed,
        prediction_error,
        divergence,
        entropies_interlace,
        cube_entropy,
        oracle_constants,
        bernstein_variance,
        finite_class,
    )
