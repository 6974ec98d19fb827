"""The constants that the weak-lp classes of Defs 4.4 and 4.12 share, and what follows from them."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Sparsity:
    """Coefficients of weak lp norm at most `c1`, whose tail energy decays as `c2` m^-beta."""

    p: float
    beta: float
    c1: float = 1.0
    c2: float = 1.0

    def __post_init__(self) -> None:
        if not (0 < self.p < 2 and all(value > 0 for value in (self.beta, self.c1, self.c2))):
            raise ValueError(f"need 0 < p < 2 and positive beta, c1 and c2, got {self}")

    @property
    def alpha(self) -> float:
        return 1 / self.p - 1 / 2

    @property
    def exponent(self) -> float:
        """2 alpha / (2 alpha + 1), the minimax exponent if beta <= 2 alpha."""
        return 1 - self.p / 2

    def sorted_tail(self, kept: float) -> float:
        """C1^2 k^(-2 alpha) / (2 alpha) bounds the energy outside the k largest coefficients."""
        return self.c1**2 * kept ** (-2 * self.alpha) / (2 * self.alpha)

    def cube_half_width(self, count: float) -> float:
        """kappa C1 k^(-1/p). If beta <= 2 alpha, I^p holds that cube in its first k coordinates."""
        beta = self.beta
        allowed_by_tails = math.sqrt(self.c2 * (1 + beta) * (1 + 1 / beta) ** beta)
        return min(self.c1, allowed_by_tails) * count ** (-1 / self.p)

    def require_cubes(self) -> None:
        """Refuse parameters outside the hypothesis of Lemma 4.6."""
        if self.beta > 2 * self.alpha and not math.isclose(self.beta, 2 * self.alpha):
            raise ValueError(f"the bound needs beta <= 2 alpha = {2 * self.alpha:g}, got {self}")
