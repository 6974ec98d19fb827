"""The figures stage: draw each figure that the catalogue names."""

from matplotlib.figure import Figure

from sparse_minimax.files import Paths, Settings, read_json
from sparse_minimax.names import slug
from sparse_minimax.report import fit_figures, risk_figures, style, theory_figures
from sparse_minimax.report.results import Results

_WITHOUT_ARGUMENTS = {
    "hull": risk_figures.hull,
    "optimisation": risk_figures.optimisation,
    "exponents": theory_figures.exponents,
    "approximation": theory_figures.approximation,
    "entropy": theory_figures.entropy,
}


def _fits(results: Results, experiment: str, shards: Settings, inputs: Paths) -> Figure:
    targets = read_json(inputs[f"sample/{slug(experiment)}"])
    fits = [
        (run, values)
        for run in results.runs(experiment)
        for shard in shards[run.estimator]
        if (values := read_json(inputs[f"sample/{shard}"])["picture"])
    ]
    draw = fit_figures.fits_on_line if targets["dimension"] == 1 else fit_figures.fits_on_square
    return draw(targets["picture"], fits)


def run(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    style.apply()
    results, pictures = Results(inputs), settings["pictures"]
    plotted = [about for about in results.experiments if about.experiment != "classics"]
    for name, path in outputs.items():
        kind, _, subject = name.partition("-")
        if kind == "risk":
            figure = risk_figures.risks(results, [e for e in plotted if slug(e.section) == subject])
        elif kind == "fits":
            experiment = next(name for name in pictures if slug(name) == subject)
            figure = _fits(results, experiment, pictures[experiment], inputs)
        elif kind == "headline":
            figure = risk_figures.headline(results, plotted[0])
        else:
            figure = _WITHOUT_ARGUMENTS[kind](results)
        figure.savefig(path, dpi=160)
