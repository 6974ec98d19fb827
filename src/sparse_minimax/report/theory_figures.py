"""Figures of theoretical curves, and of measured exponents over them."""

import json
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sparse_minimax.report import style
from sparse_minimax.report.results import Results

_COLOURS = {"nonlinear": style.NONLINEAR, "linear": style.LINEAR}


def _curves(axes: Axes, results: Results, figure: str) -> None:
    """A series ending in " bound" is dashed, in the colour of the series that it bounds."""
    palette, colours = cycle(style.PALETTE), {}
    for series, rows in results.rows("curves", figure=figure).groupby("series", sort=False):
        name = series.removesuffix(" bound")
        if name == series:
            colours[name] = next(palette)
            axes.plot(rows.x, rows.y, color=colours[name], label=name)
        else:
            axes.plot(rows.x, rows.y, color=colours[name], linestyle="--", linewidth=0.8)
    axes.legend(fontsize=6.5, handlelength=1.2)


def _measured(axes: Axes, results: Results, experiment: str, x: float) -> None:
    for kind, colour in _COLOURS.items():
        if run := results.best(experiment, kind):
            error = (run.high - run.low) / 2
            label = f" Best {kind}, against $n$"
            axes.errorbar(x, run.exponent, error, color=colour, fmt="o", label=label)
            if kind == "nonlinear":
                label = r" Best nonlinear, against $n/\log n$"
                axes.errorbar(
                    x, run.exponent_log, error, color=colour, fmt="s", mfc="w", label=label
                )


def exponents(results: Results) -> Figure:
    figure, (by_p, by_beta, slow) = style.panels(3, 3, 2.0, sharey=True)
    for axes, name in ((by_p, "exponents-p"), (by_beta, "exponents-beta")):
        for series, rows in results.rows("curves", figure=name).groupby("series", sort=False):
            kind, fixed = series.split(", ")
            dashes, label = ("--", None) if "1/3" in fixed else ("-", f"Theory, {kind}")
            axes.plot(rows.x, rows.y, dashes, color=_COLOURS[kind], linewidth=0.8, label=label)
    for about in results.experiments:
        if about.section == "sparse-haar":
            settings = json.loads(about.parameters)
            p, beta = settings.get("p", np.nan), settings.get("beta", np.nan)
            if np.isclose(beta, [1, 1 / 3]).any():
                _measured(by_p, results, about.experiment, p)
            if np.isclose(p, 1 / 2):
                _measured(by_beta, results, about.experiment, beta)
    by_p.set(xlabel="$p$", ylabel="exponent", title=r"$\beta = 1$ (dashed: $1/3$)", ylim=(0, 1))
    by_beta.set(xlabel=r"$\beta$", title="$p = 1/2$")
    looks = {"unbounded": (style.LINEAR, ":"), "linear": (style.LINEAR, "-")}
    for series, rows in results.rows("curves", figure="slow-linear").groupby("series", sort=False):
        colour, dashes = next((v for k, v in looks.items() if k in series), (style.NONLINEAR, "-"))
        slow.plot(rows.x, rows.y, dashes, color=colour, linewidth=0.8, label=series)
    slow.legend(fontsize=6.5, handlelength=1.2, loc="lower right")
    slow.set(xlabel=r"$\beta$", title="$p = 1/2$, lower bounds alone")
    style.legend(figure, [by_p])
    return figure


def approximation(results: Results) -> Figure:
    figure, (axes,) = style.panels(1, 1, 2.2, width=style.TEXT_WIDTH / 2)
    _curves(axes, results, "approximation")
    axes.set(xscale="log", yscale="log", xlabel="nonzero weights $S$", ylabel="squared $L^2$ error")
    return figure


def entropy(results: Results) -> Figure:
    figure, (axes,) = style.panels(1, 1, 2.2, width=style.TEXT_WIDTH / 2)
    _curves(axes, results, "entropy")
    axes.set(xscale="log", yscale="log", xlabel="copies $N$", ylabel="entropy bound")
    return figure
