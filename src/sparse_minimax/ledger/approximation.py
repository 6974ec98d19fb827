"""The N-term networks of Thm 5.7 and Remark 5.13, built and measured on a member of J^p."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sparse_minimax.functions.piecewise import PiecewiseLinear
from sparse_minimax.functions.wavelets import WaveletSeries, mother_wavelet
from sparse_minimax.networks.constructions import haar_atom, n_term_network, smooth_atom
from sparse_minimax.networks.network import Size
from sparse_minimax.networks.pieces import as_piecewise
from sparse_minimax.networks.sharing import SharedNetwork
from sparse_minimax.theory.sequences import tail_energies
from sparse_minimax.theory.sparsity import Sparsity
from sparse_minimax.theory.upper_bounds import (
    affine_sum_size,
    balanced_error,
    balanced_levels,
    haar_atom_size,
    n_term_error,
)

_SCATTER = 1.5
"""The i-th largest coefficient sits on level 1.5 log2(i), so that beta is 2 alpha / 1.5."""


class Member(NamedTuple):
    series: WaveletSeries
    sparsity: Sparsity


class HaarApproximation(NamedTuple):
    size: Size
    size_bound: Size
    squared_error: float
    error_bound: float


class SmoothApproximation(NamedTuple):
    shared_nonzeros: int
    unshared_nonzeros: int
    squared_error: float


def scattered_member(p: float, wavelet: str = "haar", terms: int = 4096) -> Member:
    """Coefficients +-i^(-1/p), spread thinly over the levels, with the least C2 that fits."""
    ranks = np.arange(1, terms + 1)
    levels = np.floor(_SCATTER * np.log2(ranks)).astype(np.int64)
    first, counts = np.searchsorted(levels, levels), np.bincount(levels)[levels]
    shifts = (2 * (ranks - 1 - first) + 1) * 2**levels // (2 * counts)
    coefficients = (-1.0) ** ranks * ranks ** (-1 / p)
    sparsity = Sparsity(p, beta=(2 / p - 1) / _SCATTER)
    tails = tail_energies(coefficients)[first] * 2.0 ** (sparsity.beta * levels)
    series = WaveletSeries(wavelet, levels[:, None], shifts[:, None], coefficients)
    return Member(series, replace(sparsity, c2=float(tails.max())))


def shared_pieces(network: SharedNetwork) -> PiecewiseLinear:
    """A sum of copies, in d = 1, of a subnetwork that vanishes outside [0, 1]."""
    atom = as_piecewise(network.subnetwork)
    maps = zip(network.weights, network.matrices.ravel(), network.shifts.ravel(), strict=True)
    return PiecewiseLinear.sum([atom.composed(a, b).scaled(c) for c, a, b in maps])


def approximate_haar(member: Member, terms: int) -> HaarApproximation:
    """Thm 5.7's network with N = `terms`, and the least accurate atom that keeps the rate."""
    series, sparsity = member
    levels, atom_error = balanced_levels(sparsity, terms), balanced_error(sparsity, terms)
    network = n_term_network(haar_atom(atom_error), series, terms, levels).unshared()
    limit = max(2.0**levels, series.sup_norm)
    *counts, magnitude = affine_sum_size(haar_atom_size(atom_error), terms, 1, limit)
    depth, nonzeros, width = map(int, counts)
    return HaarApproximation(
        network.size,
        Size(depth, nonzeros, width, magnitude),
        as_piecewise(network).squared_distance(series.piecewise),
        n_term_error(sparsity, terms, levels, atom_error),
    )


def approximate_smooth(member: Member, terms: int) -> SmoothApproximation:
    """Remark 5.13's network: N copies of an atom of N pieces, so that S is of order N."""
    series, sparsity = member
    atom = smooth_atom(mother_wavelet(series.wavelet), terms)
    network = n_term_network(atom, series, terms, balanced_levels(sparsity, terms))
    error = shared_pieces(network).squared_distance(series.piecewise)
    return SmoothApproximation(network.nonzeros, network.unshared().size.nonzeros, error)
