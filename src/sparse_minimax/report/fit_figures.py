"""The truth and the fits to one sample, side by side."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sparse_minimax.files import Settings
from sparse_minimax.report import style

_MOST_DOTS = 1024
Fits = list[tuple[Any, list[float]]]


def fits_on_line(picture: Settings, fits: Fits) -> Figure:
    columns = 4 if len(fits) > 6 else 3 if len(fits) > 4 else 2
    figure, grid = style.panels(max(len(fits), 1), columns, 1.05, sharex=True, sharey=True)
    truth = np.array(picture["truth"])
    x = (np.arange(len(truth)) + 0.5) / len(truth)
    every = -(-len(picture["y"]) // _MOST_DOTS)
    for axes in grid:
        dots = np.ravel(picture["X"])[::every], picture["y"][::every]
        axes.scatter(*dots, s=0.6, color="0.8", linewidths=0)
        axes.plot(x, truth, color="black", linewidth=0.5)
        axes.set(xlim=(0, 1), xticks=[0, 0.5, 1], xticklabels=["0", "0.5", "1"])
    for axes, (run, values) in zip(grid, fits, strict=False):
        axes.plot(x, values, color=style.look(run)["color"], linewidth=0.8)
        axes.set_title(style.literal(run.label), fontsize=7, pad=2)
    return figure


def fits_on_square(picture: Settings, fits: Fits) -> Figure:
    images = [("Truth", picture["truth"])] + [(run.label, values) for run, values in fits]
    columns = min(len(images), 7)
    figure, grid = style.panels(
        len(images), columns, 1.3, width=style.TEXT_WIDTH * min(columns / 6, 1)
    )
    side, reach = round(len(picture["truth"]) ** 0.5), 1.2 * np.abs(picture["truth"]).max()
    for axes, (title, values) in zip(grid, images, strict=True):
        image = np.reshape(values, (side, side))
        axes.imshow(
            image, origin="lower", cmap="vlag", vmin=-reach, vmax=reach, interpolation="none"
        )
        axes.set_title(textwrap.fill(style.literal(title), 16), fontsize=7, pad=2)
        axes.set_axis_off()
    return figure
