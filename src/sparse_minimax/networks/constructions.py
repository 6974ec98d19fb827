"""The approximating networks of Section 5, in their corrected forms.

An atom's `error` is in L2(R^d), against the function extended by zero, because affine copies
read the atom outside the unit cube. Ramps of width error^2 cancel terms of size error^-2, so
errors much below 1e-5 are beyond double precision.
"""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from sparse_minimax.arrays import Floats
from sparse_minimax.functions.piecewise import PiecewiseLinear
from sparse_minimax.functions.wavelets import WaveletSeries
from sparse_minimax.networks.network import ReLUNetwork
from sparse_minimax.networks.sharing import SharedNetwork


def kink_sum(knots: ArrayLike, kinks: ArrayLike, gain: float = 1.0) -> ReLUNetwork:
    """x -> sum_i kinks[i] rho(x - knots[i]), with a factor `gain` moved to the first layer."""
    knots, kinks = np.asarray(knots, float), np.asarray(kinks, float)
    return ReLUNetwork([np.full((len(knots), 1), gain), kinks[None] / gain], [gain * knots])


def _ramp_sum(starts: ArrayLike, rises: ArrayLike, width: float, gain: float) -> ReLUNetwork:
    knots = np.add.outer(np.asarray(starts, float), [0.0, width])
    return kink_sum(knots.ravel(), np.outer(np.asarray(rises), [1, -1]).ravel() / width, gain)


def _check_error(error: float) -> None:
    if not 0 < error <= 0.5:
        raise ValueError(f"the error must lie in (0, 1/2], got {error}")


def step_atom(error: float) -> ReLUNetwork:
    """Cor 5.5: exactly `error` from sqrt(2) 1_[1/2, 1], in N(1, 12, 4, 4 sqrt(2) / (3 error))."""
    _check_error(error)
    width = 3 * error**2 / 4
    return _ramp_sum([0.5 - width, 1 - width], [np.sqrt(2), -np.sqrt(2)], width, 1 / error)


def haar_atom(error: float) -> ReLUNetwork:
    """Remark 5.8: exactly `error` from the Haar wavelet, in N(1, 18, 6, 4 / error)."""
    _check_error(error)
    return _ramp_sum([0.0, 0.5, 1.0], [1.0, -2.0, 1.0], error**2 / 2, 1 / error)


def haar_product_atom(error: float, dimension: int) -> ReLUNetwork:
    """Remark 5.8 in d variables: within `error` of the product of d Haar wavelets.

    The product is a signed sum of the indicators of 2^d boxes. A box's indicator is
    rho(t_1 + ... + t_d - (d - 1)), where t_i is a trapezoid in x_i. The network is in
    N(2, 12d + 2^d (4d + 2), max(6d, 2^d), 5d / error).
    """
    _check_error(error)
    d, width = dimension, error**2 / (24 * dimension)
    ramps = _ramp_sum([0.0, 0.5, 1.0], [1.0, 1.0, 1.0], width, width**-0.5)
    trapezoids = np.repeat([[1.0, -1.0, 0.0], [0.0, 1.0, -1.0]], 2, axis=1) * ramps.weights[1]
    halves = np.array(list(product((0, 1), repeat=d)))
    return ReLUNetwork(
        [
            np.kron(np.eye(d), ramps.weights[0]),
            trapezoids[halves].reshape(2**d, 6 * d),
            (-1.0) ** halves.sum(axis=1)[None],
        ],
        [np.tile(ramps.offsets[0], d), np.full(2**d, d - 1.0)],
    )


def smooth_atom(wavelet: Callable[[Floats], Floats], pieces: int) -> ReLUNetwork:
    """Remark 5.13: a continuous wavelet that vanishes outside (0, 1), interpolated linearly.

    With K equal pieces it is in N(1, 3 (K + 1), K + 1, B), and its error is of order K^-2 if the
    wavelet has two derivatives in L2. That meets the remark's hypothesis for p >= 2/3.
    """
    if pieces < 2:
        raise ValueError(f"a wavelet needs at least two pieces, got {pieces}")
    knots = np.linspace(0, 1, pieces + 1)
    return kink_sum(knots, pieces * np.diff(np.pad(wavelet(knots[1:-1]), 2), 2))


def step_network(steps: PiecewiseLinear, n: int) -> ReLUNetwork:
    """A member of J_k(C) to a squared error C^2 / (3n), in N(1, 6k + 2, 2k + 1, max(1, C) sqrt n).

    Each jump becomes a ramp of width 1 / n. This is smaller than the network of Cor 5.5.
    """
    if not np.array_equal(steps.starts, steps.ends):
        raise ValueError("the function must be constant between its knots")
    ramps = _ramp_sum(steps.knots[1:-1] - 1 / n, steps.jumps, 1 / n, np.sqrt(n))
    inner, outer = ramps.weights
    # The output has no offset, so the constant is a unit rho(0 x + 1) of its own.
    return ReLUNetwork(
        [np.vstack([inner, [[0.0]]]), np.hstack([outer, steps.starts[None, :1]])],
        [np.append(ramps.offsets[0], -1.0)],
    )


def n_term_network(
    atom: ReLUNetwork, series: WaveletSeries, terms: int, levels: int
) -> SharedNetwork:
    """Thm 5.7: the N largest terms a psi_{k,l} with max k_i < m, each with `atom` for psi.

    `terms` is N and `levels` is m. The result is the network of Remark 5.13, and its
    `unshared()` that of the theorem.
    """
    coarse = np.flatnonzero(series.levels.max(axis=1) < levels)
    if terms < 1 or len(coarse) == 0:
        raise ValueError(f"no term is left with N = {terms} and m = {levels}")
    kept = coarse[np.argsort(-np.abs(series.coefficients[coarse]), kind="stable")[:terms]]
    scales = 2.0 ** series.levels[kept]
    weights = series.coefficients[kept] * np.sqrt(scales.prod(axis=1))
    matrices = scales[:, :, None] * np.eye(series.dimension)
    return SharedNetwork(atom, weights, matrices, series.shifts[kept].astype(float))


def mapped_sum(
    components: Sequence[SharedNetwork], matrices: ArrayLike, shifts: ArrayLike
) -> SharedNetwork:
    """Cor 5.9: x -> sum_j f_j(A_j x - b_j), for components f_j that share one subnetwork.

    The two affine maps on each branch merge into one, so the depth does not grow.
    """
    atom = components[0].subnetwork
    if any(component.subnetwork is not atom for component in components):
        raise ValueError("the components must be built on the same subnetwork")
    maps = list(zip(components, np.asarray(matrices, float), np.asarray(shifts), strict=True))
    return SharedNetwork(
        atom,
        np.concatenate([f.weights for f in components]),
        np.concatenate([f.matrices @ matrix for f, matrix, _ in maps]),
        np.concatenate([f.matrices @ shift + f.shifts for f, _, shift in maps]),
    )
