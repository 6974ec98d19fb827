import itertools

import numpy as np
import pytest
import pywt

from sparse_minimax.functions.affine import AffineSum, Term
from sparse_minimax.functions.periodic import centre_offset, scaling_series, wavelet_series
from sparse_minimax.functions.piecewise import PiecewiseLinear
from sparse_minimax.functions.wavelets import WaveletSeries, mother_wavelet

ZERO = PiecewiseLinear.steps([], [0.0])


def random_series(rng, wavelet, d):
    terms = [(k, shift) for k in range(4) for shift in range(2**k)]
    chosen = rng.permutation(list(itertools.product(terms, repeat=d)))[:12]
    return WaveletSeries(wavelet, chosen[..., 0], chosen[..., 1], rng.normal(size=12))


@pytest.mark.parametrize("wavelet", ["haar", "db3"])
@pytest.mark.parametrize("d", [1, 2])
def test_a_series_is_the_sum_of_its_terms(wavelet, d):
    rng = np.random.default_rng(d)
    series, X = random_series(rng, wavelet, d), rng.random((300, d))
    psi = mother_wavelet(wavelet).composed(1.0, 0.0)
    expected = sum(
        a * np.prod([2 ** (k[i] / 2) * psi(2 ** k[i] * X[:, i] - shift[i]) for i in range(d)], 0)
        for a, k, shift in zip(series.coefficients, series.levels, series.shifts, strict=True)
    )
    assert series(X) == pytest.approx(expected, abs=1e-9)
    if d == 1:
        assert series.piecewise(X) == pytest.approx(expected, abs=1e-9)
        energy = series.coefficients @ series.coefficients
        assert series.piecewise.squared_distance(ZERO) == pytest.approx(energy, rel=5e-3)


def test_the_sup_norm_of_haar_products_is_the_maximum_over_all_cells():
    cells = (np.indices((16, 16)).reshape(2, -1).T + 0.5) / 16
    for seed in range(20):
        series = random_series(np.random.default_rng(seed), "haar", 2)
        assert series.sup_norm == pytest.approx(np.abs(series(cells)).max())


@pytest.mark.parametrize("wavelet", ["haar", "db4", "sym6"])
def test_a_periodic_series_has_its_coefficients(wavelet):
    details = [np.random.default_rng(j).normal(size=2**j) for j in range(5)]
    f = wavelet_series(wavelet, details)
    found = f((np.arange(2**13) + centre_offset(wavelet)) / 2**13 % 1) / 2**6.5
    for level in reversed(range(13)):
        found, detail = pywt.dwt(found, wavelet, "periodization")
        assert detail == pytest.approx(details[level] if level < 5 else 0, abs=1e-8)


@pytest.mark.parametrize("wavelet", ["haar", "db4", "sym6"])
def test_a_scaling_function_is_centred_where_the_offset_says(wavelet):
    x = (np.arange(2**14) + 0.5) / 2**14
    values = scaling_series(wavelet, np.eye(64)[30], 3)(x)
    assert 64 * (x @ values) / values.sum() == pytest.approx(30 + centre_offset(wavelet))


def test_a_turned_square_has_its_area_and_its_edges_in_view():
    square = AffineSum([Term.square(2.0, np.array([0.5, 0.5]), 0.4, 0.7)])
    assert square(np.random.default_rng(0).random((200_000, 2))).mean() == pytest.approx(0.32, 0.02)
    assert [np.linalg.norm(end - start) for start, end in square.edges] == pytest.approx([0.4] * 4)
    cut = AffineSum([Term.square(1.0, np.array([1.0, 1.0]), 0.5, 0.0)])
    assert [np.linalg.norm(end - start) for start, end in cut.edges] == pytest.approx([0.25] * 2)
