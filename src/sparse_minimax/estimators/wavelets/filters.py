"""One level of PyWavelets' periodised transform, on a batch of lines or of squares."""

from functools import cache

import numpy as np
import pywt

from sparse_minimax.arrays import Floats

MODE = "periodization"
# Up to this length a product with the transform's matrix is faster than calling PyWavelets.
LONGEST_MATRIX = 128


class FilterBank:
    """Transforms every axis but the first. Bands come in the order of PyWavelets' `dwtn` keys."""

    def __init__(self, filters: pywt.Wavelet) -> None:
        self._filters = filters
        self._matrix = cache(lambda side: np.hstack(pywt.dwt(np.eye(side), filters, MODE)))

    def analyse(self, values: Floats) -> list[Floats]:
        """The coarse band, and then the detail bands."""
        bands = [values]
        for axis in range(1, values.ndim):
            bands = [half for band in bands for half in self._halves(band, axis)]
        return bands

    def synthesise(self, bands: list[Floats]) -> Floats:
        """The inverse of `analyse`."""
        for axis in reversed(range(1, bands[0].ndim)):
            pairs = zip(bands[::2], bands[1::2], strict=True)
            bands = [self._joined(low, high, axis) for low, high in pairs]
        return bands[0]

    def _halves(self, values: Floats, axis: int) -> list[Floats]:
        side = values.shape[axis]
        if side <= LONGEST_MATRIX:
            matrix = self._matrix(side)
            halves = matrix[:, : side // 2], matrix[:, side // 2 :]
            return [_along(values, half, axis) for half in halves]
        if values.size == side:  # PyWavelets has a faster routine for one line
            return [half[None] for half in pywt.dwt(values[0], self._filters, MODE)]
        return list(pywt.dwt(values, self._filters, MODE, axis))

    def _joined(self, low: Floats, high: Floats, axis: int) -> Floats:
        side = 2 * low.shape[axis]
        if side <= LONGEST_MATRIX:
            return _along(np.concatenate([low, high], axis), self._matrix(side).T, axis)
        if 2 * low.size == side:
            return pywt.idwt(low[0], high[0], self._filters, MODE)[None]
        return pywt.idwt(low, high, self._filters, MODE, axis)


@cache
def filter_bank(wavelet: str, squared: bool = False) -> FilterBank:
    """The wavelet's filters, or their squares, which transform independent variances."""
    filters = pywt.Wavelet(wavelet)
    if squared:
        filters = pywt.Wavelet("squared", filter_bank=np.square(filters.filter_bank).tolist())
    return FilterBank(filters)


def _along(values: Floats, matrix: Floats, axis: int) -> Floats:
    lines = values.swapaxes(axis, -1)
    products = lines.reshape(-1, len(matrix)) @ matrix
    return products.reshape(*lines.shape[:-1], -1).swapaxes(axis, -1)
