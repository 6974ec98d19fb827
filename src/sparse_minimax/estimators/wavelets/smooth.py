"""Shrinkage in a periodised orthonormal wavelet basis, on a grid and on a scattered design."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pywt
from scipy import ndimage

from sparse_minimax.arrays import Floats
from sparse_minimax.estimators.wavelets.nodes import Nodes
from sparse_minimax.estimators.wavelets.pyramid import State, denoise
from sparse_minimax.estimators.wavelets.shrinkage import Shrinkage

MODE = "periodization"
# The density of the design is an average over about so many points.
DENSITY_POINTS = 32
# A correction may overshoot by this factor where points crowd; beyond 2 it would diverge.
LARGEST_GAIN = 2.0
CORRECTIONS = {1: 1, 2: 2}


def shrink_samples(
    wavelet: str, samples: Floats, variances: Floats | float, rule: Shrinkage, all_shifts: bool
) -> Floats:
    """Transform, shrink and invert samples with the given variances per unit of noise variance.

    Unequal variances follow the samples through the transform with squared filters.
    """
    filters, squared_filters = _filter_banks(wavelet)
    size = samples.size

    def split(state: State, level: int) -> tuple[State, Callable[[Floats], Floats]]:
        coarse, *details = _analyse(state[0], filters)
        if len(state) == 1:
            spreads = [variances] * (len(details) + 1)
        else:
            spreads = list(_analyse(state[1], squared_filters))
        for detail, spread in zip(details, spreads[1:], strict=True):
            detail *= rule.weights(level, detail / np.sqrt(size), spread / size)
        following = (coarse,) if len(state) == 1 else (coarse, np.asarray(spreads[0]))
        return following, lambda values: _synthesise([values, *details], filters)

    state = (samples[None],) if isinstance(variances, float) else (samples[None], variances[None])
    return denoise(split, state, all_shifts)[0]


def shrink_scattered(
    wavelet: str, nodes: Nodes, X: Floats, y: Floats, rule: Shrinkage, all_shifts: bool
) -> Floats:
    """The fitted values at the nodes, by a pilot fit and its correction from the residuals.

    Interpolating the data onto the nodes has little bias but wastes a third of the information.
    Binning wastes none, but adds design noise in proportion to what is binned. So the pilot shrinks
    interpolated data, and a correction shrinks the last fit plus its binned residuals.
    """
    positions = nodes.locate(X)
    gridded = _interpolated if X.shape[1] == 1 else _nearest
    fit = shrink_samples(wavelet, *gridded(positions, y, nodes.cells.side), rule, all_shifts)
    mass = nodes.spread(np.ones(len(y)), positions)
    reach = round((DENSITY_POINTS * mass.size / len(y)) ** (1 / mass.ndim) / 2)
    density = ndimage.uniform_filter(mass, 2 * reach + 1, mode="wrap")
    gains = 1 / np.maximum(np.maximum(density, mass / LARGEST_GAIN), 0.5)
    variances = mass * gains**2
    for _ in range(CORRECTIONS[X.shape[1]]):
        residuals = y - nodes.interpolate(fit, positions)
        samples = fit + gains * nodes.spread(residuals, positions)
        fit = shrink_samples(wavelet, samples, variances, rule, all_shifts)
    return fit


def _interpolated(positions: Floats, y: Floats, side: int) -> tuple[Floats, Floats]:
    """Lines through the centroids of the cells, at the nodes, and the variance each node adds."""
    x = positions[:, 0]
    cell = x.astype(np.intp) & (side - 1)
    counts = np.bincount(cell, minlength=side)
    occupied = np.flatnonzero(counts)
    occupied = np.concatenate([occupied[-1:], occupied, occupied[:1]])
    counts = counts[occupied]
    centres, means = (np.bincount(cell, v, side)[occupied] / counts for v in (x, y))
    centres[[0, -1]] += -side, side
    # A centroid stands for all the nodes half way to its neighbours, so their errors add up.
    loads = np.gradient(centres) / counts
    grid = np.arange(side, dtype=float)
    return np.interp(grid, centres, means), np.interp(grid, centres, loads)


def _nearest(positions: Floats, y: Floats, side: int) -> tuple[Floats, Floats]:
    """The mean of the data at the nearest node that has any, and the variance each node adds."""
    shape = (side,) * positions.shape[1]
    node = np.ravel_multi_index(tuple(np.rint(positions).astype(np.intp).T), shape, mode="wrap")
    counts, sums = (np.bincount(node, v, np.prod(shape)) for v in (None, y))
    nearest = ndimage.distance_transform_edt(
        counts.reshape(shape) == 0, return_distances=False, return_indices=True
    )
    source = np.ravel_multi_index(tuple(nearest), shape)
    return sums[source] / counts[source], np.bincount(source.ravel())[source] / counts[source]


@cache
def _filter_banks(wavelet: str) -> tuple[pywt.Wavelet, pywt.Wavelet]:
    filters = pywt.Wavelet(wavelet)
    return filters, pywt.Wavelet("squared", filter_bank=np.square(filters.filter_bank).tolist())


def _analyse(values: Floats, filters: pywt.Wavelet) -> list[Floats]:
    """The coarse band and then the detail bands, along every axis but the first."""
    bands = [values]
    for axis in range(1, values.ndim):
        bands = [half for band in bands for half in pywt.dwt(band, filters, MODE, axis)]
    return bands


def _synthesise(bands: list[Floats], filters: pywt.Wavelet) -> Floats:
    for axis in reversed(range(1, bands[0].ndim)):
        pairs = zip(bands[::2], bands[1::2], strict=True)
        bands = [pywt.idwt(low, high, filters, MODE, axis) for low, high in pairs]
    return bands[0]
