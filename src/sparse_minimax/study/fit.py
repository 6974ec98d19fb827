"""The fitting stage: the tuned estimator on fresh replicates."""

import numpy as np

from sparse_minimax.files import Paths, Settings, read_json, write_json
from sparse_minimax.study.data import picture_draw, picture_grid
from sparse_minimax.study.linearity import LINEAR_BELOW, superposition_defect
from sparse_minimax.study.sampling import Sampler, predict, uniform_design
from sparse_minimax.study.scoring import Scorer
from sparse_minimax.study.seeds import stream


def score(settings: Settings, scorer: Scorer, choice: Settings) -> tuple[Settings, bool]:
    """The losses at one n, and whether the fits are ReLU networks.

    The worst probe is scored; all probes are, if pilots chose none or the experiment asks for it.
    """
    replicates, compared = settings["replicates"], settings["compare_on"]
    every = settings["score_all"] or choice["worst"] is None
    probes = scorer.probes if every else [choice["worst"]]
    losses: dict[str, list[float]] = {probe: [] for probe in [*probes, compared] if probe}
    excess = []
    for first in range(settings["first"], settings["first"] + replicates, scorer.block):
        for probe, seen in losses.items():
            for draw, fitted, loss in scorer.fits(choice["tuned"], probe, "score", first):
                seen.append(loss)
                if probe == compared:
                    excess.append(draw.training_excess(fitted) / scorer.sampler.noise**2)
    losses = {probe: seen[:replicates] for probe, seen in losses.items()}
    risks = ", ".join(f"{probe} {np.mean(seen):.3g}" for probe, seen in losses.items())
    print(f"n = {scorer.sampler.n}: {risks}", flush=True)
    return choice | {"losses": losses, "excess": excess[:replicates]}, hasattr(fitted, "network_")


def is_linear(scorer: Scorer, tuned: Settings) -> bool:
    sampler, rng = scorer.sampler, stream(0, "superposition")
    X = uniform_design(rng, min(sampler.n, 256), sampler.functions.d)
    with scorer.blamed("superposition test"):
        return superposition_defect(scorer.build(tuned), X, rng) < LINEAR_BELOW


def run(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    targets, choices = read_json(inputs["targets"]), read_json(inputs["choices"])
    picture = targets["picture"]
    result: Settings = {"sizes": {}, "picture": None}
    for n, choice in choices.items():
        scorer = Scorer(settings, Sampler(targets, int(n)))
        result["sizes"][n], result["network"] = score(settings, scorer, choice)
        if "linear" not in result:
            result["linear"] = is_linear(scorer, choice["tuned"])
        if picture and picture["n"] == int(n) and settings["first"] == 0:
            with scorer.blamed("plotted sample"):
                draw = picture_draw(scorer.sampler, picture["probe"])
                (fitted,) = scorer.fit(choice["tuned"], [draw])
                result["picture"] = predict(fitted, picture_grid(targets["dimension"])).round(4)
    write_json(outputs["losses"], result)
