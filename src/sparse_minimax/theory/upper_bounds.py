"""The paper's upper bounds on the risk of a network that minimises the training error.

Each chains an approximation, an entropy bound and Thm 2.9, with the corrected constants.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from sparse_minimax.theory.entropy import Architecture, network_entropy, shared_entropy
from sparse_minimax.theory.sparsity import Sparsity

AtomSize = Callable[[float], Architecture]
"""The size of a network that is within a given L2(R^d) error of the atom."""


class OracleConstants(NamedTuple):
    """The factors of F^2 H / n, F^2 / n and F delta in the last line of the proof of Thm 2.9."""

    entropy: Fraction
    fixed: Fraction
    radius: Fraction


ORACLE = OracleConstants(Fraction(296, 9), Fraction(320), Fraction(28))


def oracle_inequality(
    approximation: float, entropy: float, radius: float, n: float, noise: float, sup: float
) -> float:
    """Thm 2.9, where the truth and every candidate are at most `sup` = F in magnitude.

    `approximation` is the least squared L2 distance from a candidate to the truth, and `entropy`
    the candidates' sup-norm covering entropy H at `radius`.
    """
    entropy = max(entropy, 1.0)
    design = (ORACLE.entropy * entropy + ORACLE.fixed) * sup**2
    estimation = (design + 32 * noise**2 * (entropy + 1)) / n
    return 4 * approximation + estimation + (ORACLE.radius * sup + 8 * noise) * radius


def step_atom_size(error: float) -> Architecture:
    """Cor 5.5, corrected: the network for sqrt(2) 1_[1/2, 1]."""
    return 1, 12, 4, 4 * math.sqrt(2) / (3 * error)


def haar_atom_size(error: float) -> Architecture:
    """Remark 5.8: the network for the Haar wavelet."""
    return 1, 18, 6, 4 / error


def affine_sum_size(
    atom: Architecture, copies: float, dimension: int, limit: float
) -> Architecture:
    """Lemma 5.3, corrected: the size of a sum of affine copies with entries at most `limit`."""
    (depth, nonzeros, width, magnitude), d = atom, dimension
    branch = nonzeros + width * (d + 1) + 2 * (d**2 + d + 1)
    return depth + 2, copies * branch, copies * max(width, 2 * d), max(magnitude, limit)


def affine_sum_error(atom_error: float, copies: float, limit: float) -> float:
    """Lemma 5.3: C^(3/2) n_s eps, where eps is the atom's error on all of R^d."""
    return limit**1.5 * copies * atom_error


def affine_class_upper(
    atom: AtomSize,
    copies: int,
    limit: float,
    sup: float,
    n: float,
    noise: float,
    dimension: int = 1,
) -> float:
    """Thm 5.4 on I^0(n_s, C), with eps = delta = 1 / n and networks clipped to `sup`."""
    entropy = network_entropy(affine_sum_size(atom(1 / n), copies, dimension, limit), 1 / n)
    approximation = affine_sum_error(1 / n, copies, limit) ** 2
    return oracle_inequality(approximation, entropy, 1 / n, n, noise, sup)


def steps_upper(jumps: int, height: float, n: float, noise: float) -> float:
    """Cor 5.5 on J_k(C), which lies in I^0(k + 1, max(2, C)) and is bounded by 2C."""
    return affine_class_upper(step_atom_size, jumps + 1, max(2.0, height), 2 * height, n, noise)


def truncation_error(sparsity: Sparsity, terms: float, levels: float) -> float:
    """(12), corrected: the energy outside the N largest coefficients of the first m levels."""
    return sparsity.c2 * 2 ** (-sparsity.beta * levels) + sparsity.sorted_tail(terms)


def n_term_error(sparsity: Sparsity, terms: float, levels: float, atom_error: float) -> float:
    """(12) and (14): a bound on the squared L2 error of the N-term network."""
    substitution = sparsity.c1 * terms * atom_error
    return (math.sqrt(truncation_error(sparsity, terms, levels)) + substitution) ** 2


def balanced_levels(sparsity: Sparsity, terms: float) -> int:
    """The least m >= 1 with 2^(-beta m) <= N^(-2 alpha), so that both parts of (12) fall alike."""
    return max(math.ceil(2 * sparsity.alpha / sparsity.beta * math.log2(terms)), 1)


def balanced_error(sparsity: Sparsity, terms: float) -> float:
    """N^-(alpha + 1), the atom error at which (14) falls like (12); Remark 5.13 needs it."""
    return terms ** -(sparsity.alpha + 1)


def wavelet_class_upper(
    sparsity: Sparsity,
    sup: float,
    n: float,
    noise: float,
    *,
    atom: AtomSize = haar_atom_size,
    atom_error: float | None = None,
    shared: bool = False,
    dimension: int = 1,
) -> float:
    """Thm 5.7 on the members of J^p bounded by `sup`; with `shared`, Remark 5.13.

    `atom_error` defaults to 1 / n as in Thm 5.7, or with `shared` to `balanced_error`.
    """
    terms = float(math.ceil(n ** (sparsity.p / 2)))
    levels = balanced_levels(sparsity, terms)
    if atom_error is None:
        atom_error = balanced_error(sparsity, terms) if shared else 1 / n
    depth, nonzeros, width, magnitude = size = atom(atom_error)
    limit = max(2.0**levels, sup, magnitude)
    if shared:
        # A further layer that copies the last one, which is nonnegative, changes nothing.
        deep = (depth, nonzeros) if depth >= 2 else (2, nonzeros + width)
        entropy = shared_entropy((*deep, width, limit), terms, dimension, 1 / n)
    else:
        entropy = network_entropy(affine_sum_size(size, terms, dimension, limit), 1 / n)
    approximation = n_term_error(sparsity, terms, levels, atom_error)
    return oracle_inequality(approximation, entropy, 1 / n, n, noise, sup)
