"""The look of every figure. An estimator has one colour and one marker throughout."""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

TEXT_WIDTH = 6.5
"""Inches. Figures are drawn at their printed size, so that type keeps its size."""

NONLINEAR, LINEAR = "#D55E00", "#0072B2"
PALETTE = (NONLINEAR, LINEAR, "#009E73", "#CC79A7", "#E69F00", "#332288")

# From the colour-blind safe schemes of Okabe and Ito and of Paul Tol. Networks are warm,
# thresholding is green, linear estimators are blue or grey.
_LOOKS = {
    "erm-k": ("#882255", "s"),
    "erm-penalised": (NONLINEAR, "o"),
    "grown": ("#E69F00", "D"),
    "grown-shallow": ("#997700", "d"),
    "adam": ("#CC79A7", "X"),
    "shared": ("#661100", "P"),
    "threshold-haar": ("#009E73", "^"),
    "threshold-haar-ti": ("#225522", "v"),
    "threshold-sym6": ("#999933", "<"),
    "threshold-sym6-coarse": ("#117733", ">"),
    "krr-brownian": (LINEAR, "o"),
    "krr-laplace": ("#56B4E9", "s"),
    "krr-matern": ("#6699CC", "D"),
    "nw": ("#777777", "v"),
    "projection-haar": ("#44AA99", "^"),
    "projection-sym6": ("#33BBEE", "<"),
    "projection-prior": ("#332288", "p"),
}
_SPARE_COLOURS = ("#AA4499", "#EE3377", "#663333", "#222255", "#666633")
_SPARE_MARKERS = "*h8>H"


def apply() -> None:
    sizes = ("font.size", "axes.labelsize", "axes.titlesize", "figure.labelsize")
    small = ("xtick.labelsize", "ytick.labelsize", "legend.fontsize")
    sns.set_theme(
        context="paper",
        style="ticks",
        font="DejaVu Sans",
        rc=dict.fromkeys(sizes, 8)
        | dict.fromkeys(small, 7)
        | {
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.linewidth": 0.6,
            "legend.frameon": False,
            "legend.columnspacing": 1.0,
            "legend.handletextpad": 0.3,
            "lines.linewidth": 1.1,
            "lines.markersize": 3.5,
            "lines.markeredgewidth": 0.8,
            "pdf.fonttype": 42,
        },
    )


def literal(text: str) -> str:
    """Users' text, kept from being read as mathematics."""
    return text.replace("$", r"\$")


def look(run: Any) -> dict[str, Any]:
    """Linear estimators have open markers."""
    code = zlib.crc32(run.estimator.encode())
    spare = _SPARE_COLOURS[code % 5], _SPARE_MARKERS[code // 5 % 5]
    colour, marker = _LOOKS.get(run.estimator, spare)
    face = "white" if run.linear else colour
    # The space keeps a label that starts with an underscore in the legend.
    label = " " + literal(run.label)
    return {"color": colour, "marker": marker, "markerfacecolor": face, "label": label}


def curve(axes: Axes, run: Any, x: Any, y: Any, se: Any) -> None:
    """A line within a band of two standard errors."""
    axes.plot(x, y, **look(run))
    axes.fill_between(x, y - 2 * se, y + 2 * se, color=look(run)["color"], alpha=0.2, linewidth=0)


def sample_size_axis(axes: Axes) -> None:
    axes.set_xscale("log", base=2)
    axes.set_xlabel("sample size $n$")


def panels(
    count: int, columns: int, height: float, width: float = TEXT_WIDTH, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """`count` axes in rows of `columns`, each row `height` inches high."""
    rows = -(-count // columns)
    figure = Figure(figsize=(width, rows * height), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **shared).ravel())
    for unused in grid[count:]:
        unused.remove()
    return figure, grid[:count]


def legend(figure: Figure, sources: Iterable[Axes], side: bool = False) -> None:
    """One legend for all panels, beside them or below; below, the figure grows to hold it."""
    entries: dict[str, Any] = {}
    for axes in sources:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    labels = sorted(entries, key=lambda label: not label.startswith(" "))  # estimators first
    columns = 1 if side else int(np.clip(152 // (max(map(len, labels), default=0) + 8), 1, 4))
    if not side:
        figure.set_figheight(figure.get_figheight() + 0.15 * -(-len(labels) // columns))
    place: Any = "outside right center" if side else "outside lower center"
    handles = [entries[label] for label in labels]
    figure.legend(handles, [" " + label.strip() for label in labels], loc=place, ncols=columns)
