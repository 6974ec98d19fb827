"""The tuning stage: oracle hyperparameters for each n, and the worst probe, from pilot draws.

The choice depends on the class and n, never on the sample that is scored, so a linear estimator
stays linear.
"""

import itertools

from sparse_minimax.files import Paths, Settings, read_json, write_json
from sparse_minimax.study.minimax import Pilots
from sparse_minimax.study.sampling import Sampler
from sparse_minimax.study.scoring import Scorer

_RACE = [(1, 4), (3, 2), (6, 1)]


def choose(settings: Settings, sampler: Sampler, find_worst: bool) -> Settings:
    grid = settings["tune"]
    candidates = [dict(zip(grid, row, strict=True)) for row in itertools.product(*grid.values())]
    scorer = Scorer(settings, sampler)

    def losses(candidate: int, probe: str, first: int) -> list[float]:
        return [loss for *_, loss in scorer.fits(candidates[candidate], probe, "pilot", first)]

    pilots = Pilots(losses, scorer.probes, settings["pilots"])
    best = pilots.best_candidate(len(candidates))
    worst = pilots.worst_probe(best, _RACE) if find_worst else None
    fits = sum(map(len, pilots.seen.values()))
    print(f"n = {sampler.n}: {candidates[best]}, worst probe {worst}, {fits} fits", flush=True)
    return {"tuned": candidates[best], "worst": worst}


def run(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    targets, sizes = read_json(inputs["targets"]), settings["sizes"]
    if settings["pilots"] == 0:
        choices: Settings = dict.fromkeys(sizes, {"tuned": {}, "worst": None})  # noqa: RUF024
    elif settings["tune_at"]:
        sampler = Sampler(targets, settings["tune_at"])
        choices = dict.fromkeys(sizes, choose(settings, sampler, find_worst=False))
    else:
        choices = {n: choose(settings, Sampler(targets, n), find_worst=True) for n in sizes}
    write_json(outputs["choices"], choices)
