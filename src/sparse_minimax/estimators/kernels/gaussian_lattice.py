"""Sums of Gaussians between scattered points and the nodes of a regular lattice, in O(n).

A Gaussian is the convolution of two narrower ones, and the trapezoidal rule for that convolution
converges very fast. With nodes c at the spacing l / density, on each axis,

    exp(-(x - x')^2 / (2 l^2)) = sqrt(2 / pi) / density * sum_c phi(x - c) phi(x' - c)

for phi(r) = exp(-r^2 / l^2), with a relative error of 2 exp(-(pi density)^2 / 2). A point touches
only the nodes within 6 l, beyond which phi is below 3e-16.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numba import njit
from numpy.polynomial import Chebyshev, Polynomial

from sparse_minimax.arrays import Floats

_REACH = 6
_TERMS = 12  # within a cell, phi at each node is a polynomial with this many terms

Taps = tuple[int, ...]  # the length of a tuple is known when compiling, so loops over it unroll

_compiled = njit(cache=True, fastmath={"contract"}, error_model="numpy")


@dataclass(frozen=True, eq=False)
class GaussianLattice:
    """A lattice in one or two dimensions.

    Cell `margin` of each axis starts at `low`. A point in cell j touches the nodes j to
    j + taps - 1, which lie symmetrically about that cell.
    """

    low: Floats
    spacing: float
    density: float
    margin: int
    cells: tuple[int, ...]

    @classmethod
    def around(cls, low: Floats, high: Floats, width: float, density: float) -> Self:
        """The lattice for l = width on a box and as far around it as two points can interact."""
        spacing, margin = width / density, _count_taps(density)
        lengths = np.minimum(high - low, 1e15 * spacing) / spacing
        return cls(low, spacing, density, margin, tuple(int(a) + 1 + 2 * margin for a in lengths))

    @property
    def nodes(self) -> tuple[int, ...]:
        return tuple(cells + _count_taps(self.density) - 1 for cells in self.cells)

    @property
    def node_at_low(self) -> int:
        return self.margin + _count_taps(self.density) // 2 - 1

    @property
    def quadrature_weight(self) -> float:
        return (math.sqrt(2 / math.pi) / self.density) ** len(self.cells)

    def spread(self, X: Floats, y: Floats) -> Floats:
        """sum_i phi(X_i - c) (y_i, 1) at each node c, of shape (2, *nodes), for X in the box."""
        sums = np.zeros((2, *self.nodes))
        spread = _spread_on_line if len(self.cells) == 1 else _spread_in_plane
        spread(*_factors(self.density), self.low, 1 / self.spacing, self.margin, X, y, sums)
        return sums

    def gather(self, sums: Floats, X: Floats) -> Floats:
        """sum_c phi(x - c) sums[:, c] at each row x of X, of shape (2, len(X))."""
        values = np.empty((2, len(X)))
        gather = _gather_on_line if len(self.cells) == 1 else _gather_in_plane
        gather(*_factors(self.density), self.low, 1 / self.spacing, self.margin, X, sums, values)
        return values


def _count_taps(density: float) -> int:
    return 2 * math.ceil(_REACH * density)


@cache
def _factors(density: float) -> tuple[Taps, Floats]:
    """Column t holds phi at a cell's node t, as a polynomial in the offset from the cell's centre."""
    taps = tuple(range(_count_taps(density)))
    factors = np.zeros((_TERMS, len(taps)))
    for tap in taps:
        interpolant = Chebyshev.interpolate(
            lambda u, node: np.exp(-(((u - node) / density) ** 2)),
            _TERMS - 1,
            domain=[-0.5, 0.5],
            args=(tap - (len(taps) - 1) / 2,),
        )
        coefficients = interpolant.convert(kind=Polynomial).coef
        factors[: len(coefficients), tap] = coefficients
    return taps, factors


@_compiled
def _spread_on_line(
    taps: Taps, factors: Floats, low: Floats, scale: float, margin: int, X: Floats, y: Floats,
    sums: Floats,
) -> None:  # fmt: skip
    """Sum each cell's moments first, so that the cost of a point does not depend on the taps."""
    moments = np.zeros((sums.shape[1], 2 * _TERMS))
    for i in range(len(X)):
        position = (X[i, 0] - low[0]) * scale + margin
        cell, offset, power = np.uint64(position), position - np.floor(position) - 0.5, 1.0
        response = y[i]
        for k in range(_TERMS):
            moments[cell, 2 * k] += power * response
            moments[cell, 2 * k + 1] += power
            power *= offset
    for j in range(sums.shape[1]):
        if moments[j, 1]:
            for tap in range(len(taps)):
                weighted = total = 0.0
                for k in range(_TERMS):
                    weighted += moments[j, 2 * k] * factors[k, tap]
                    total += moments[j, 2 * k + 1] * factors[k, tap]
                sums[0, j + tap] += weighted
                sums[1, j + tap] += total


@_compiled
def _gather_on_line(
    taps: Taps, factors: Floats, low: Floats, scale: float, margin: int, X: Floats, sums: Floats,
    values: Floats,
) -> None:  # fmt: skip
    cells = sums.shape[1] - len(taps) + 1
    polynomials, known = np.zeros((cells, 2 * _TERMS)), np.zeros(cells, np.bool_)
    for i in range(len(X)):
        position = (X[i, 0] - low[0]) * scale + margin
        weighted = total = 0.0
        if 0 <= position < cells:
            cell, offset = np.uint32(position), position - np.floor(position) - 0.5
            if not known[cell]:
                known[cell] = True
                for tap in range(len(taps)):
                    for k in range(_TERMS):
                        polynomials[cell, 2 * k] += factors[k, tap] * sums[0, cell + tap]
                        polynomials[cell, 2 * k + 1] += factors[k, tap] * sums[1, cell + tap]
            for k in range(_TERMS):
                weighted = weighted * offset + polynomials[cell, 2 * (_TERMS - 1 - k)]
                total = total * offset + polynomials[cell, 2 * (_TERMS - 1 - k) + 1]
        values[0, i], values[1, i] = weighted, total


@njit(cache=True, fastmath={"contract"}, forceinline=True)
def _weigh(taps: Taps, factors: Floats, position: float, weights: Floats) -> np.uint32:
    """Write phi at the nodes that a position touches, and return the first of them."""
    offset = position - np.floor(position) - 0.5
    for tap in range(len(taps)):
        weight = 0.0
        for k in range(_TERMS):
            weight = weight * offset + factors[_TERMS - 1 - k, tap]
        weights[tap] = weight
    return np.uint32(position)


@_compiled
def _spread_in_plane(
    taps: Taps, factors: Floats, low: Floats, scale: float, margin: int, X: Floats, y: Floats,
    sums: Floats,
) -> None:  # fmt: skip
    down, across = np.empty(len(taps)), np.empty(len(taps))
    for i in range(len(X)):
        row = _weigh(taps, factors, (X[i, 0] - low[0]) * scale + margin, down)
        column = _weigh(taps, factors, (X[i, 1] - low[1]) * scale + margin, across)
        for channel in range(2):
            response = 1.0 if channel else y[i]
            for a in range(len(taps)):
                weight = response * down[a]
                for b in range(len(taps)):
                    sums[channel, row + a, column + b] += weight * across[b]


@_compiled
def _gather_in_plane(
    taps: Taps, factors: Floats, low: Floats, scale: float, margin: int, X: Floats, sums: Floats,
    values: Floats,
) -> None:  # fmt: skip
    down, across = np.empty(len(taps)), np.empty(len(taps))
    rows, columns = sums.shape[1] - len(taps) + 1, sums.shape[2] - len(taps) + 1
    for i in range(len(X)):
        u, v = (X[i, 0] - low[0]) * scale + margin, (X[i, 1] - low[1]) * scale + margin
        weighted = total = 0.0
        if 0 <= u < rows and 0 <= v < columns:
            row, column = _weigh(taps, factors, u, down), _weigh(taps, factors, v, across)
            for b in range(len(taps)):
                first = second = 0.0
                for a in range(len(taps)):
                    first += down[a] * sums[0, row + a, column + b]
                    second += down[a] * sums[1, row + a, column + b]
                weighted += across[b] * first
                total += across[b] * second
        values[0, i], values[1, i] = weighted, total
