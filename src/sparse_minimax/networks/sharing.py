"""Sums of affine copies of one subnetwork: the N-sharing of Def 5.11, and Lemma 5.3."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from sparse_minimax.arrays import Floats
from sparse_minimax.networks.network import Matrix, ReLUNetwork, Size

_BOTH_SIGNS = np.array([[1.0], [-1.0]])


@dataclass(frozen=True, eq=False)
class SharedNetwork:
    """x -> sum_i weights[i] g(matrices[i] x - shifts[i]), with the subnetwork g stored once."""

    subnetwork: ReLUNetwork
    weights: Floats
    matrices: Floats
    shifts: Floats

    def __post_init__(self) -> None:
        count, d = self.weights.size, self.subnetwork.dimension
        shapes = self.weights.shape, self.matrices.shape, self.shifts.shape
        if count == 0 or shapes != ((count,), (count, d, d), (count, d)):
            raise ValueError(
                f"weights, matrices and shifts need the shapes (N,), (N, {d}, {d}) and (N, {d}) "
                f"with N >= 1, got {shapes}"
            )
        if self.subnetwork.clip is not None:
            raise ValueError("the subnetwork must not be clipped; clip the sum instead")

    @property
    def size(self) -> Size:
        """The least (L, S, D, B) whose N-sharing holds this sum; S counts the subnetwork only."""
        own = self.subnetwork.size
        largest = max(np.abs(part).max() for part in (self.weights, self.matrices, self.shifts))
        return own._replace(magnitude=max(own.magnitude, float(largest)))

    @property
    def nonzeros(self) -> int:
        """Nonzero parameters in all: at most S + N (d^2 + d + 1)."""
        parts = self.weights, self.matrices, self.shifts
        return self.subnetwork.size.nonzeros + sum(int(np.count_nonzero(part)) for part in parts)

    def __call__(self, X: ArrayLike) -> Floats:
        X = np.asarray(X, float).reshape(-1, self.subnetwork.dimension)
        values = np.zeros(len(X))
        for weight, matrix, shift in zip(self.weights, self.matrices, self.shifts, strict=True):
            values += weight * self.subnetwork(X @ matrix.T - shift)
        return values

    def unshared(self) -> ReLUNetwork:
        """The same function as one network of N parallel branches (Lemma 5.3).

        A ReLU passes only one sign, so the affine map and the branch's value each take two units:
        u = rho(u) - rho(-u).
        """
        count, d = self.shifts.shape
        inner = [sparse.csr_array(weight) for weight in self.subnetwork.weights]
        inner[0] = sparse.kron(_BOTH_SIGNS.T, inner[0])
        inner[-1] = sparse.kron(_BOTH_SIGNS, inner[-1])
        layers: list[Matrix] = [
            np.concatenate([self.matrices, -self.matrices], axis=1).reshape(-1, d),
            *(sparse.kron(sparse.eye_array(count), weight, format="csr") for weight in inner),
            np.kron(self.weights, _BOTH_SIGNS.T),
        ]
        offsets = [
            np.concatenate([self.shifts, -self.shifts], axis=1).ravel(),
            *(np.tile(offset, count) for offset in self.subnetwork.offsets),
            np.zeros(2 * count),
        ]
        return ReLUNetwork([sparse.csr_array(layer) for layer in layers], offsets)


def affine_sum(
    subnetwork: ReLUNetwork, weights: ArrayLike, matrices: ArrayLike, shifts: ArrayLike
) -> ReLUNetwork:
    """Lemma 5.3: x -> sum_i c_i g(A_i x - b_i), for shapes (N,), (N, d, d) and (N, d).

    If g is in N(L, S, D, B) and the other entries are at most C in magnitude, the sum is in
    N(L + 2, N (S + Dd + D + 2d^2 + 2d + 2), N max(D, 2d), max(B, C)).
    """
    parts = (np.array(part, float) for part in (weights, matrices, shifts))
    return SharedNetwork(subnetwork, *parts).unshared()
