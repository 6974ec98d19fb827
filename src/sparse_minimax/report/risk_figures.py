"""Figures of measured risk."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sparse_minimax.report import style
from sparse_minimax.report.results import Results

_BOUNDS = {
    "linear_lower": ("Bound, all linear estimators", "--"),
    "minimax_lower": ("Bound, all estimators", ":"),
}


def _risk_panel(axes: Axes, results: Results, about: Any, runs: list[Any]) -> None:
    for run in runs:
        rows = results.of(run)
        style.curve(axes, run, rows.n, rows.risk, rows.se)
    for name, (label, dashes) in _BOUNDS.items():
        if len(bound := results.bound(about.experiment, name)):
            axes.plot(bound.index, bound, color="black", linestyle=dashes, label=label, zorder=3)
    axes.set(yscale="log", title=style.literal(about.title))
    style.sample_size_axis(axes)


def risks(results: Results, experiments: list[Any]) -> Figure:
    count = len(experiments)
    columns = 2 if count == 4 else min(count, 3)
    figure, grid = style.panels(count, columns, {1: 2.5, 2: 2.4, 3: 2.0}[columns])
    for axes, about in zip(grid, experiments, strict=True):
        _risk_panel(axes, results, about, results.runs(about.experiment))
    for axes in grid[::columns]:
        axes.set_ylabel("risk")
    style.legend(figure, grid, side=count == 1)
    return figure


def headline(results: Results, about: Any) -> Figure:
    """The best estimator of each kind."""
    runs = [run for run in results.runs(about.experiment) if isinstance(run.best, str)]
    figure, (axes,) = style.panels(1, 1, 2.8, width=6.0)
    _risk_panel(axes, results, about, runs)
    axes.set_ylabel("worst-case risk")
    style.legend(figure, [axes], side=True)
    return figure


def hull(results: Results) -> Figure:
    figure, (left, right) = style.panels(2, 2, 2.1)
    for run in results.runs("hull"):
        rows = results.of(run, "probes")
        rows = rows[rows.n == rows.n.max()]
        left.set_title(f"risk at $n$ = {rows.n.max():,}")
        mixtures, rates = _by_steps(rows), _by_steps(results.of(run, "probe_rates"))
        style.curve(left, run, mixtures.steps, mixtures.risk, mixtures.se)
        if len(rates := rates.dropna()):
            style.curve(right, run, rates.steps, rates.exponent, (rates.high - rates.low) / 4)
        if run.linear:
            single = rows[rows.probe.str.startswith("jump-")].risk.max()
            colour = style.look(run)["color"]
            left.axhline(single, color=colour, linestyle="--", label="Its worst single step")
    for level in (1, 2 / 3, 1 / 2):
        right.axhline(level, color="0.8", linewidth=0.6, zorder=0)
    left.set_yscale("log")
    right.set_title("exponent against $n$")
    for axes in (left, right):
        axes.set_xlim(0.8, 320)
        axes.set_xscale("log", base=4)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlabel("steps in the mixture")
    style.legend(figure, [left])
    return figure


def _by_steps(rows: Any) -> Any:
    rows = rows[rows.probe.str.startswith("mixture-")]
    return rows.assign(steps=[int(probe.removeprefix("mixture-")) for probe in rows.probe])


def optimisation(results: Results) -> Figure:
    """The first experiment in which estimators are compared on one probe."""
    figure, (left, right) = style.panels(2, 2, 2.1)
    compared = results.tables["probes"].dropna(subset="excess")
    for run in results.runs(compared.experiment.iloc[0]):
        if len(rows := results.of(run, "probes").dropna(subset="excess")):
            style.curve(left, run, rows.n, rows.risk, rows.se)
            style.curve(right, run, rows.n, rows.excess, rows.excess_se)
    left.set(yscale="log", title="risk")
    right.axhline(0, color="0.8", linewidth=0.6, zorder=0)
    right.set_title(r"$n\,$(training MSE $-$ the truth's)$\,/\,\sigma^2$")
    right.set_yscale("symlog", linthresh=10)
    for axes in (left, right):
        style.sample_size_axis(axes)
    style.legend(figure, [left])
    return figure
