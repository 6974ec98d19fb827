"""What the study asks of a function class."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import BaseModel, ConfigDict

from sparse_minimax.arrays import Floats

ROUNDING = 1 + 1e-9
"""Probes sit on the boundary of their class, so membership allows for rounding."""


class Probe(NamedTuple):
    """A law on the class: the method `draw_<family>(rng, **settings)` gives one member."""

    family: str
    settings: dict[str, Any]


def probe(family: str, **settings: Any) -> Probe:
    return Probe(family, settings)


class Exponents(NamedTuple):
    """Minimax risk is n^-exponent up to logarithms, for all estimators and for linear ones."""

    nonlinear: float | None
    linear: float | None


SearchBox = dict[str, dict[str, tuple[float, float]]]
"""For each family, the range of each setting. A range given in integers holds only integers."""


class FunctionClass(BaseModel, ABC):
    """A set of regression functions on [0, 1]^d. Its fields are the `parameters` in the config."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    design: ClassVar[Literal["uniform", "grid"]] = "uniform"

    @property
    def d(self) -> int:
        return 1

    @property
    @abstractmethod
    def symbol(self) -> str:
        """The class and its parameters, as LaTeX mathematics."""

    @property
    @abstractmethod
    def exponents(self) -> Exponents: ...

    @abstractmethod
    def contains(self, member: Any) -> bool: ...

    @abstractmethod
    def random_member(self, rng: Generator) -> Any: ...

    @abstractmethod
    def probes(self, n: int, noise: float) -> dict[str, Probe]:
        """Least favourable laws at this n, with those behind `bounds`, under fixed names."""

    @abstractmethod
    def search_box(self, n: int, noise: float) -> SearchBox:
        """Where the audit looks for something harder than the probes."""

    @abstractmethod
    def bounds(self, n: int, noise: float) -> dict[str, float]:
        """`linear_lower` for all linear estimators, and `minimax_lower` for all estimators."""

    def facts(self, n: int, noise: float) -> dict[str, Any]:
        """What the config may tell an estimator about the class, under `given`."""
        return {"noise": noise, "sup_norm": None}

    def draw(self, law: Probe, rng: Generator) -> Any:
        return getattr(self, f"draw_{law.family}")(rng, **law.settings)

    def draw_member(self, rng: Generator, seed: int) -> Any:
        """One fixed random member, the same in every replicate."""
        return self.random_member(np.random.default_rng(seed))

    def function(self, member: Any) -> Any:
        """The member as a callable on (m, d) arrays: a PiecewiseLinear where d = 1."""
        return getattr(member, "piecewise", member) if self.d == 1 else member


def signs(rng: Generator, count: int) -> Floats:
    return 2.0 * rng.integers(2, size=count) - 1


def cosine_squared(rng: Generator, count: int) -> Floats:
    """Draws on [-1, 1] with density cos^2(pi u / 2), the prior behind X3."""
    return 2 / np.pi * np.arcsin(2 * rng.beta(1.5, 1.5, count) - 1)


def detection_limit(n: int, noise: float) -> float:
    """sigma sqrt(log n / n): the L2 norm near which a feature in an unknown place shows."""
    return float(noise * np.sqrt(np.log(max(n, 2)) / n))
