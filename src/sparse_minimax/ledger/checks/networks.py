"""Section 5: the approximating networks, built from real weights and measured."""

import math

import numpy as np
from numpy.random import Generator
from scipy.optimize import isotonic_regression

from sparse_minimax.arrays import Floats
from sparse_minimax.functions.piecewise import PiecewiseLinear
from sparse_minimax.functions.wavelets import mother_wavelet
from sparse_minimax.ledger.approximation import (
    approximate_haar,
    approximate_smooth,
    scattered_member,
)
from sparse_minimax.ledger.checks._running import ROUNDING, listed, run
from sparse_minimax.ledger.claim import Claim, erratum_if, holds_if
from sparse_minimax.networks.constructions import (
    haar_atom,
    kink_sum,
    mapped_sum,
    n_term_network,
    step_atom,
)
from sparse_minimax.networks.network import ReLUNetwork
from sparse_minimax.networks.pieces import as_piecewise
from sparse_minimax.networks.sharing import affine_sum
from sparse_minimax.theory.entropy import Architecture
from sparse_minimax.theory.sequences import tail_energies
from sparse_minimax.theory.sparsity import Sparsity
from sparse_minimax.theory.upper_bounds import (
    affine_sum_error,
    affine_sum_size,
    balanced_levels,
    haar_atom_size,
    n_term_error,
    step_atom_size,
)

STEP = PiecewiseLinear.steps([0.5], [0.0, math.sqrt(2)])
ERRORS = (0.3, 0.01, 0.001)


def _fits(network: ReLUNetwork, limit: Architecture) -> bool:
    return bool(np.all(np.array(network.size) <= np.array(limit) * (1 + ROUNDING)))


def _distance(network: ReLUNetwork, f: PiecewiseLinear, low: float = 0, high: float = 1) -> float:
    return math.sqrt(as_piecewise(network, low, high).squared_distance(f, low, high))


def _error_on_line(network: ReLUNetwork, atom: PiecewiseLinear) -> float:
    """The distance to the atom extended by zero, as far as the affine maps below can reach."""
    return _distance(network, atom.composed(1, 0), -8, 8)


def _random_maps(rng: Generator, count: int, limit: float) -> tuple[Floats, Floats]:
    """Slopes and shifts in d = 1 with |A|, 1 / |A| and |b| at most `limit`."""
    slopes = rng.choice([-1, 1], count) * limit ** rng.uniform(-1, 1, count)
    return slopes, np.clip(slopes * rng.random(count) - 0.5, -limit, limit)


def affine_sums(rng: Generator) -> Claim:
    limit, error, fitted, ratios = 2.0, 0.05, [], []
    for copies in rng.integers(1, 6, 20):
        weights = rng.uniform(-limit, limit, copies)
        slopes, shifts = _random_maps(rng, copies, limit)
        network = affine_sum(step_atom(error), weights, slopes[:, None, None], shifts[:, None])
        terms = zip(weights, slopes, shifts, strict=True)
        truth = PiecewiseLinear.sum([STEP.composed(a, b).scaled(c) for c, a, b in terms])
        fitted.append(_fits(network, affine_sum_size(step_atom_size(error), copies, 1, limit)))
        ratios.append(_distance(network, truth) / affine_sum_error(error, copies, limit))
    return Claim(
        "Parallel branches approximate a sum of affine copies",
        "Lemma 5.3",
        "measured size and error within the corrected bounds",
        holds_if(all(fitted) and max(ratios) <= 1),
        f"{sum(fitted)} of {len(fitted)} sizes fit; error <= {max(ratios):.2f} of the bound",
    )


def width_must_grow(_: Generator) -> Claim:
    atom = kink_sum([0.5], [math.sqrt(24)])
    vee = PiecewiseLinear.through([0, 0.5, 1], np.sqrt([6, 0, 6]))
    network = affine_sum(atom, [1, 1], [[[1]], [[-1]]], [[0], [-1]])
    # Cell means of a monotone function are monotone, so this is a lower bound on the distance.
    means = vee((np.arange(4096) + 0.5) / 4096)
    gap = math.sqrt(np.mean((isotonic_regression(means).x - means) ** 2))
    exact = _distance(network, vee) < ROUNDING
    return Claim(
        "Width D d suffices for any number of copies",
        "Lemma 5.3",
        "two copies of one ReLU, against all monotone functions",
        erratum_if(
            printed_fails=gap > ROUNDING,
            corrected_holds=exact and _fits(network, affine_sum_size(atom.size, 2, 1, 1.0)),
        ),
        f"width 1 errs by {gap:.3f} or more, not 0; width {network.size.width} is exact",
        "E11",
    )


def error_outside_cube(_: Generator) -> Claim:
    box, error = PiecewiseLinear.steps([], [1.0]), 0.01
    constant = ReLUNetwork([np.zeros((1, 1)), np.ones((1, 1))], [-np.ones(1)])
    ramp = 3 * error**2 / 2
    trapezoid = kink_sum([-ramp, 0, 1, 1 + ramp], np.array([1, -1, -1, 1]) / ramp)
    inside, on_line = (
        _distance(affine_sum(g, [1], [[[2]]], [[0]]), box.composed(2, 0))
        for g in (constant, trapezoid)
    )
    return Claim(
        "It suffices to approximate the atom on the unit cube",
        "Lemma 5.3",
        "the copy at 2x of a network for the constant 1",
        erratum_if(
            printed_fails=inside > affine_sum_error(_distance(constant, box), 1, 2.0) + ROUNDING,
            corrected_holds=on_line <= affine_sum_error(_error_on_line(trapezoid, box), 1, 2.0),
        ),
        f"error {_distance(constant, box):.0f} on the cube becomes {inside:.3f} in the copy",
        "E12",
    )


def _has_error(network: ReLUNetwork, atom: PiecewiseLinear, error: float) -> bool:
    return math.isclose(_error_on_line(network, atom), error, rel_tol=1e-4)


def ramp_widths(_: Generator) -> Claim:
    error = 0.01
    kinks = 4 * math.sqrt(2) / error * np.array([1, -1, -1, 1])
    printed = _distance(kink_sum([1 / 2 - error / 4, 1 / 2, 1 - error / 2, 1], kinks), STEP)
    corrected = all(
        _has_error(step_atom(e), STEP, e) and _fits(step_atom(e), step_atom_size(e)) for e in ERRORS
    )
    return Claim(
        "The printed four-unit network is within eps of the step",
        "Cor 5.5",
        "exact L2 error and measured size, at eps = 0.01",
        erratum_if(printed_fails=printed > error, corrected_holds=corrected),
        f"error {printed:.3f} as printed, {_error_on_line(step_atom(error), STEP):.3f} corrected",
        "E13",
    )


def haar_network(_: Generator) -> Claim:
    haar = mother_wavelet("haar")
    met = all(
        _has_error(haar_atom(e), haar, e) and _fits(haar_atom(e), haar_atom_size(e)) for e in ERRORS
    )
    return Claim(
        "Six units approximate the Haar wavelet",
        "Remark 5.8",
        "error eps, in N(1, 18, 6, 4/eps); eps = 0.3, 0.01, 0.001",
        holds_if(met),
        f"errors {listed([_error_on_line(haar_atom(e), haar) for e in ERRORS], '.2g')}",
    )


def truncation(_: Generator) -> Claim:
    sparsity, terms = Sparsity(1, 1), 10
    tail = tail_energies(1 / np.arange(1, 10**5))[terms]
    printed = sparsity.c1 * (1 - sparsity.p) / sparsity.p * terms ** (-2 * sparsity.alpha)
    corrected = sparsity.sorted_tail(terms)
    return Claim(
        "The N-term error in (12) has the constant C1 (1 - p)/p",
        "Thm 5.7",
        "the tail of a_i = 1/i after ten terms",
        erratum_if(printed_fails=tail > printed, corrected_holds=tail <= corrected),
        f"tail {tail:.3f}, printed bound {printed:.0f}, corrected {corrected:.3f}",
        "E14",
    )


def n_term_networks(_: Generator) -> Claim:
    within, exponents, claimed = [], [], []
    for p in (1 / 2, 2 / 3, 1):
        member = scattered_member(p)
        few, many = (approximate_haar(member, terms) for terms in (16, 64))
        within += [m.size.within(m.size_bound) for m in (few, many)]
        within += [m.squared_error <= m.error_bound for m in (few, many)]
        # The proof takes N = n^(p/2).
        exponents.append(p / 2 * math.log(few.squared_error / many.squared_error, 4))
        claimed.append(member.sparsity.exponent)
    return Claim(
        "The N-term network's squared error has exponent 1 - p/2",
        "Thm 5.7",
        "within (12)-(14), corrected; exponent within 0.05",
        holds_if(all(within) and np.allclose(exponents, claimed, rtol=0, atol=0.05)),
        f"exponents {listed(exponents)} at p = 1/2, 2/3, 1",
    )


def mapped_components(rng: Generator) -> Claim:
    series, sparsity = scattered_member(1, terms=512)
    count, limit, terms, error = 3, 2.0, 16, 0.01
    levels, (slopes, shifts) = balanced_levels(sparsity, terms), _random_maps(rng, count, limit)
    component = n_term_network(haar_atom(error), series, terms, levels)
    network = mapped_sum([component] * count, slopes[:, None, None], shifts[:, None]).unshared()
    maps = zip(slopes, shifts, strict=True)
    truth = PiecewiseLinear.sum([series.piecewise.composed(a, b) for a, b in maps])
    bound = count * math.sqrt(limit * n_term_error(sparsity, terms, levels, error))
    size = affine_sum_size(haar_atom_size(error), count * terms, 1, 2**levels * (limit + 1))
    ratio = _distance(network, truth) / bound
    return Claim(
        "J N branches approximate a member of K^p",
        "Cor 5.9",
        "size fits; error <= sqrt(C3) x the components' errors",
        holds_if(ratio <= 1 and _fits(network, size)),
        f"{network.size.nonzeros} nonzeros; error {ratio:.2f} of the bound",
    )


def shared_wavelet(_: Generator) -> Claim:
    member = scattered_member(1, "db6", terms=1024)
    few, many = (np.array(approximate_smooth(member, terms)) for terms in (64, 256))
    shared, unshared, error = np.log(many / few) / math.log(4)
    return Claim(
        "Sharing one network for a smooth wavelet keeps S of order N",
        "Def 5.11",
        "S grows as N and as N^2, within 0.1; the error falls as 1/N",
        holds_if(np.allclose([shared, unshared], [1, 2], rtol=0, atol=0.1) and error <= -0.9),
        f"N = 256: {many[0]:.0f} nonzeros shared, {many[1]:.0f} unshared",
    )


def checks(seed: int) -> list[Claim]:
    return run(
        seed,
        affine_sums,
        width_must_grow,
        error_outside_cube,
        ramp_widths,
        haar_network,
        truncation,
        n_term_networks,
        mapped_components,
        shared_wavelet,
    )
