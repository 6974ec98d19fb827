"""A sample in standard units, and the way back for a network that was trained on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from sparse_minimax.arrays import Floats
from sparse_minimax.networks.network import Matrix, ReLUNetwork


@dataclass(frozen=True, eq=False)
class Standardised:
    """Columns of mean 0 and variance 1 (or all zero), in an order that ignores the given one.

    `centres` and `spreads` hold each feature's mean and standard deviation, and then y's.
    """

    X: Floats
    y: Floats
    centres: Floats
    spreads: Floats

    @classmethod
    def of(cls, X: Floats, y: Floats) -> Self:
        columns = np.vstack([X.T, y])
        if not (columns[0, 1:] > columns[0, :-1]).all():
            columns = columns.take(np.argsort(columns[0]), axis=1)
            if not (columns[0, 1:] > columns[0, :-1]).all():
                columns = columns.take(np.lexsort(columns[::-1]), axis=1)
        columns = np.ascontiguousarray(columns)
        # Through [0, 1] first, so that squares cannot overflow and a constant becomes exactly zero.
        lows, ranges = columns.min(axis=1), np.ptp(columns, axis=1)
        columns -= lows[:, None]
        columns /= np.where(ranges > 0, ranges, 1.0)[:, None]
        means, deviations = columns.mean(axis=1), columns.std(axis=1)
        columns -= means[:, None]
        columns /= np.where(ranges > 0, deviations, 1.0)[:, None]
        return cls(columns[:-1].T, columns[-1], lows + ranges * means, ranges * deviations)

    def restored(
        self, weights: Sequence[Matrix], offsets: Sequence[Floats], level: float, clip: float | None
    ) -> ReLUNetwork:
        """The network plus `level`, both in standard units, as a network in the data's units.

        Def 5.1 has no output offset, so the constant takes one more unit in the last hidden layer.
        """
        weights, offsets = list(weights), list(offsets)
        spreads = self.spreads[:-1]
        first = sparse.csr_array(weights[0]).toarray() / np.where(spreads > 0, spreads, np.inf)
        weights[0], offsets[0] = first, offsets[0] + first @ self.centres[:-1]
        last, empty = weights[-2], np.zeros((1, weights[-2].shape[1]))
        if isinstance(last, sparse.csr_array):
            weights[-2] = sparse.vstack([last, sparse.csr_array(empty)], format="csr")
        else:
            weights[-2] = np.vstack([last, empty])
        offsets[-1] = np.append(offsets[-1], -1.0)
        output = np.append(sparse.csr_array(weights[-1]).toarray(), level) * self.spreads[-1]
        output[-1] += self.centres[-1]
        return ReLUNetwork([*weights[:-1], output[None]], offsets, clip)
