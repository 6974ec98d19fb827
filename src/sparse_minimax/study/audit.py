"""The audit: a search for members of a class that are harder than its probes."""

import json

import numpy as np
import pandas as pd
from numpy.random import Generator

from sparse_minimax.classes.base import Probe, SearchBox, probe
from sparse_minimax.files import Paths, Settings, read_json, write_json, write_table
from sparse_minimax.study.minimax import Pilots
from sparse_minimax.study.sampling import Sampler
from sparse_minimax.study.scoring import Scorer
from sparse_minimax.study.seeds import stream

TOLERANCE = 1.15
_RACE = [(1, 20), (3, 6), (8, 2), (16, 1)]


def random_probe(box: SearchBox, rng: Generator) -> Probe:
    """A family at random, with each setting log-uniform on its range."""
    family = str(rng.choice(list(box)))
    settings: Settings = {}
    for name, (low, high) in box[family].items():
        if isinstance(low, int) and isinstance(high, int):
            settings[name] = int(low * ((high + 1) / low) ** rng.random())
        else:
            settings[name] = float(low * (high / low) ** rng.random())
    return Probe(family, settings)


def search(settings: Settings, sampler: Sampler, choice: Settings) -> Settings:
    """Race random settings and random members, then score the winner and the study's worst probe
    on the same fresh replicates."""
    rng, count = stream(sampler.seed, "audit", sampler.n), settings["candidates"]
    box = sampler.functions.search_box(sampler.n, sampler.noise)
    laws = [random_probe(box, rng) for _ in range(count if box else 0)]
    laws += [probe("member", seed=int(seed)) for seed in rng.integers(2**31, size=count // 4)]
    found = {json.dumps(law): law for law in laws}
    scorer = Scorer(settings, sampler)
    sampler.probes |= found

    def losses(purpose: str, name: str, first: int) -> list[float]:
        return [loss for *_, loss in scorer.fits(choice["tuned"], name, purpose, first)]

    race = Pilots(lambda _, name, first: losses("search", name, first), list(found), 3)
    winner = race.worst_probe(0, _RACE)
    fresh = Pilots(lambda _, name, first: losses("audit", name, first), [], 0)
    theirs, ours = (
        np.array(fresh.first(0, name, settings["replicates"])) for name in (winner, choice["worst"])
    )
    ratio = theirs.mean() / ours.mean()
    se = np.std(theirs - ratio * ours, ddof=1) / (ours.mean() * np.sqrt(len(ours)))
    print(f"n = {sampler.n}: {winner} is {ratio:.2f} times {choice['worst']}", flush=True)
    return {"n": sampler.n, "probe": choice["worst"], "found": winner, "ratio": ratio, "se": se}


def run(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    targets = read_json(inputs.pop("targets"))
    choices = {n: choice for path in inputs.values() for n, choice in read_json(path).items()}
    rows = [search(settings, Sampler(targets, n), choices[str(n)]) for n in settings["sizes"]]
    write_json(outputs["findings"], [settings["key"] | row for row in rows])


def collect(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    rows = [row for path in inputs.values() for row in read_json(path)]
    columns = ["experiment", "estimator", "n", "probe", "found", "ratio", "se"]
    table = pd.DataFrame(rows, columns=columns)
    table["harder"] = table.ratio - 2 * table.se > TOLERANCE
    write_table(outputs["audit"], table)
    lines = [f"{table.harder.sum()} of {len(table)} searches beat the probes by more than 15%."]
    lines += [
        f"  {row.experiment}, {row.estimator}, n = {row.n}: {row.ratio:.2f} times, at {row.found}"
        for row in table[table.harder].itertuples()
    ]
    outputs["summary"].write_text("\n".join(lines) + "\n", encoding="utf-8")
