"""I^p of Def 4.4, for the wavelets of Def 4.10 in their natural order i = 2^k + l."""

import numpy as np
from pydantic import Field

from sparse_minimax.arrays import Floats, Ints
from sparse_minimax.classes.base import ROUNDING
from sparse_minimax.classes.sparse_wavelets import SparseWavelets
from sparse_minimax.functions.wavelets import WaveletSeries
from sparse_minimax.theory.sequences import tail_energies


class SparseSequences(SparseWavelets):
    """sum a_i phi_i with ||a||_wp <= C1 and sum_{i > m} a_i^2 <= C2 m^-beta for every m >= 1."""

    dimension: int = Field(default=1, ge=1, le=1)

    @property
    def symbol(self) -> str:
        return self._symbol("I")

    def _level_tails(self, levels: Ints) -> Floats:
        """What the last index of a level allows, so that spikes may sit anywhere on it."""
        return self.C2 * np.maximum(2.0 ** (levels + 1) - 2, 1.0) ** -self.beta

    def _has_light_tails(self, member: WaveletSeries) -> bool:
        index = (2**member.levels + member.shifts)[:, 0]
        order = np.argsort(index)
        # The tail is a step function of m, and its limit is lowest just before each term.
        before, tails = index[order] - 1.0, tail_energies(member.coefficients[order])
        limited = before >= 1
        return bool((tails[limited] <= self.C2 * before[limited] ** -self.beta * ROUNDING).all())
