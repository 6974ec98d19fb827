"""Model (1): expanding an experiment's targets and seed keys into samples."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from sparse_minimax.arrays import Floats
from sparse_minimax.classes.base import FunctionClass, Probe
from sparse_minimax.files import Settings
from sparse_minimax.functions.piecewise import PiecewiseLinear
from sparse_minimax.study.imports import load
from sparse_minimax.study.loss import Rule, line_rule, plane_rule
from sparse_minimax.study.seeds import stream

_CACHED_POINTS = 2**23


def uniform_design(rng: Generator, n: int, d: int) -> Floats:
    """n uniform points; in one dimension sorted, as normalised sums of exponentials."""
    if d > 1:
        return rng.random((n, d))
    sums = rng.standard_exponential(n + 1).cumsum()
    return (sums[:-1] / sums[-1])[:, None]


@dataclass(frozen=True, eq=False)
class Draw:
    """One sample and the function behind it. `key` names the replicate's random streams."""

    X: Floats
    y: Floats
    truth: Any
    key: tuple[Any, ...]
    on_grid: bool

    @cached_property
    def rule(self) -> Rule:
        """Quadrature for the loss of a fit that has no closed form."""
        if self.X.shape[1] == 1:
            return line_rule(self.truth, self.X[:, 0])
        return plane_rule(self.truth, len(self.y), stream(*self.key, "quadrature"))

    def loss(self, fitted: Any) -> float:
        """||fit - truth||^2. On a grid it is the published loss, 1e4 times the relative error."""
        if self.on_grid:
            clean = self.truth(self.X)
            return float(1e4 * np.sum((predict(fitted, self.X) - clean) ** 2) / (clean @ clean))
        function = getattr(fitted, "function_", None)
        if isinstance(function, PiecewiseLinear):
            return function.squared_distance(self.truth)
        points, weights, clean = self.rule
        return float(weights @ (predict(fitted, points) - clean) ** 2)

    def training_excess(self, fitted: Any) -> float:
        """The fit's residual sum of squares, less the truth's."""
        fit, clean = self.y - predict(fitted, self.X), self.y - self.truth(self.X)
        return float(fit @ fit - clean @ clean)


def predict(fitted: Any, X: Floats) -> Floats:
    return np.asarray(fitted.predict(X.copy()), float).reshape(len(X))


class Sampler:
    """The draws of one experiment at one n. All probes and estimators share designs and noise."""

    def __init__(self, targets: Settings, n: int) -> None:
        self.functions: FunctionClass = load(targets["import"])(**targets["parameters"])
        self.seed, self.noise, self.n = targets["seed"], targets["noise"], n
        size = targets["sizes"][str(n)]
        self.facts: Settings = size["facts"]
        self.probes = {name: Probe(*law) for name, law in size["probes"].items()}
        self._draws: dict[tuple[Any, ...], Draw] = {}
        self._backgrounds: dict[tuple[Any, ...], tuple[Floats, Floats]] = {}

    def draw(self, probe: str, purpose: str, replicate: int) -> Draw:
        key = (self.seed, purpose, self.functions.d, self.n, replicate)
        return self._recall(self._draws, (probe, key), self._draw)

    def _recall(self, kept: dict[Any, Any], key: tuple[Any, ...], make: Callable[..., Any]) -> Any:
        """The latest draws are kept, since tuning returns to them for every candidate."""
        if key not in kept:
            if len(kept) > _CACHED_POINTS // max(self.n, 2**16):
                del kept[next(iter(kept))]
            kept[key] = make(*key)
        return kept[key]

    def _design_and_noise(self, *key: Any) -> tuple[Floats, Floats]:
        if self.functions.design == "grid":
            X = np.arange(1, self.n + 1)[:, None] / self.n
        else:
            X = uniform_design(stream(*key, "design"), self.n, self.functions.d)
        return X, self.noise * stream(*key, "noise").standard_normal(self.n)

    def _draw(self, probe: str, key: tuple[Any, ...]) -> Draw:
        member = self.functions.draw(self.probes[probe], stream(*key, "truth"))
        truth = self.functions.function(member)
        X, noise = self._recall(self._backgrounds, key, self._design_and_noise)
        return Draw(X, truth(X) + noise, truth, key, self.functions.design == "grid")
