"""The data stage: an experiment's probes, facts and bounds at each n, and its plotted sample."""

import numpy as np

from sparse_minimax.arrays import Floats
from sparse_minimax.files import Paths, Settings, write_json
from sparse_minimax.study.imports import load
from sparse_minimax.study.sampling import Draw, Sampler


def picture_grid(d: int) -> Floats:
    """Where truth and fits are evaluated for the figure: 2048 points, or 128 x 128 by rows."""
    side = 2048 if d == 1 else 128
    axis = (np.arange(side) + 0.5) / side
    return np.stack(np.meshgrid(*[axis] * d), axis=-1).reshape(-1, d)


def picture_draw(sampler: Sampler, probe: str) -> Draw:
    return sampler.draw(probe, "picture", 0)


def describe(settings: Settings) -> Settings:
    functions, noise = load(settings["import"])(**settings["parameters"]), settings["noise"]
    sizes = {
        str(n): {
            "probes": functions.probes(n, noise),
            "facts": functions.facts(n, noise),
            "bounds": functions.bounds(n, noise),
        }
        for n in settings["sizes"]
    }
    about = {"symbol": functions.symbol, "dimension": functions.d, "design": functions.design}
    return settings | about | {"exponents": functions.exponents._asdict(), "sizes": sizes}


def run(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    targets = describe(settings)
    if picture := targets["picture"]:
        draw = picture_draw(Sampler(targets, picture["n"]), picture["probe"])
        grid = picture_grid(targets["dimension"])
        picture |= {"X": draw.X.round(5), "y": draw.y.round(4), "truth": draw.truth(grid).round(4)}
    write_json(outputs["targets"], targets)
