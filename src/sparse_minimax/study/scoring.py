"""Fitting one estimator to the draws of one experiment, and scoring the fits."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sparse_minimax.files import Settings
from sparse_minimax.study.imports import load
from sparse_minimax.study.sampling import Draw, Sampler
from sparse_minimax.study.seeds import stream


class Scorer:
    """One estimator on one experiment at one n. The estimator sees X, y and its `given` facts."""

    def __init__(self, settings: Settings, sampler: Sampler) -> None:
        self.sampler, self.regressor = sampler, load(settings["import"])
        given = {argument: sampler.facts[fact] for argument, fact in settings["given"].items()}
        self.fixed = settings["parameters"] | given
        arguments = inspect.signature(self.regressor).parameters
        self.needs_seed = "random_state" in arguments and "random_state" not in self.fixed
        self.is_batched = hasattr(self.regressor, "fit_batch")
        # Batches have one size and fixed members, because rounding differs with the size.
        self.block: int = settings["batch"] if self.is_batched else 1
        self.probes: list[str] = settings["probes"] or list(sampler.probes)

    def build(self, tuned: Settings, seed: int = 0) -> Any:
        seeded = {"random_state": seed} if self.needs_seed else {}
        return self.regressor(**self.fixed, **tuned, **seeded)

    def fit(self, tuned: Settings, draws: list[Draw]) -> list[Any]:
        samples = [(draw.X.copy(), draw.y.copy()) for draw in draws]
        seeds = [self._seed(draw) if self.needs_seed else 0 for draw in draws]
        if self.is_batched:
            return self.build(tuned).fit_batch(samples, seeds)
        estimators = [self.build(tuned, seed) for seed in seeds]
        for estimator, sample in zip(estimators, samples, strict=True):
            estimator.fit(*sample)
        return estimators

    def fits(
        self, tuned: Settings, probe: str, purpose: str, first: int
    ) -> Iterator[tuple[Draw, Any, float]]:
        """Draw, fitted estimator and loss, for the block of replicates that starts at `first`."""
        with self.blamed(f"probe {probe}, {purpose} replicate {first}"):
            draws = [self.sampler.draw(probe, purpose, first + i) for i in range(self.block)]
            for draw, fitted in zip(draws, self.fit(tuned, draws), strict=True):
                loss = draw.loss(fitted)
                if not np.isfinite(loss):
                    raise ValueError("the estimator predicted NaN or infinity")
                yield draw, fitted, loss

    @contextmanager
    def blamed(self, where: str) -> Iterator[None]:
        """Say where a failure happened; it stops the run, and is never averaged away."""
        try:
            yield
        except Exception as error:
            place = f"n = {self.sampler.n}, {where}"
            raise RuntimeError(f"{place}: {type(error).__name__}: {error}") from error

    def _seed(self, draw: Draw) -> int:
        return int(stream(*draw.key, "fit").integers(2**31))
