from collections import defaultdict

import numpy as np
import pytest

from sparse_minimax.classes.sparse_wavelets import SparseWavelets
from sparse_minimax.functions.wavelets import mother_wavelet
from sparse_minimax.ledger.approximation import scattered_member, shared_pieces
from sparse_minimax.ledger.curves import curves
from sparse_minimax.networks.constructions import n_term_network, smooth_atom


@pytest.fixture(scope="module")
def figures():
    points = defaultdict(lambda: defaultdict(list))
    for row in curves():
        points[row["figure"]][row["series"]].append((row["x"], row["y"]))
    return {
        figure: {name: np.transpose(pairs) for name, pairs in series.items()}
        for figure, series in points.items()
    }


def test_every_series_can_be_drawn_on_logarithmic_axes(figures):
    assert set(figures) == {"approximation", "entropy", "slow-linear"}
    for x, y in (points for series in figures.values() for points in series.values()):
        assert len(x) >= 4 and (np.diff(x) > 0).all() and min(x.min(), y.min()) > 0


@pytest.mark.parametrize("name", ["p = 1/2", "p = 2/3", "p = 1"])
def test_measured_errors_follow_their_bounds_from_below(figures, name):
    ratios = figures["approximation"][name][1] / figures["approximation"][f"{name} bound"][1]
    assert ((ratios > 0.05) & (ratios < 1)).all()


def test_sharing_saves_parameters_and_entropy(figures):
    approximation, entropy = figures["approximation"], figures["entropy"]
    assert (10 * approximation["smooth, shared"][0] < approximation["smooth, unshared"][0]).all()
    assert 100 * entropy["shared (Thm 5.12)"][1, -1] < entropy["unshared (Lemma 5.2)"][1, -1]


def test_exponents_follow_the_closed_forms(figures):
    series = figures["slow-linear"]
    for name, floor in {"linear, unbounded class": 0, "linear, bounded class": 3 / 4}.items():
        decay = np.maximum(series[name][0], floor)
        np.testing.assert_allclose(series[name][1], decay / (1 + decay), atol=0.005)
    np.testing.assert_allclose(series["all estimators"][1], 3 / 4, atol=0.005)


@pytest.mark.parametrize("p", [1 / 2, 2 / 3, 1])
def test_the_approximated_function_is_on_the_boundary_of_its_class(p):
    series, sparsity = scattered_member(p)
    for slack, inside in ((1.0, True), (0.99, False)):
        held = SparseWavelets(p=p, beta=sparsity.beta, C2=slack * sparsity.c2, F=None)
        assert held.contains(series) == inside


def test_shared_pieces_are_the_values_of_the_unshared_network():
    atom = smooth_atom(mother_wavelet("db6"), 32)
    network = n_term_network(atom, scattered_member(1, "db6", 64).series, 20, 8)
    x = np.random.default_rng(0).random(500)
    np.testing.assert_allclose(shared_pieces(network)(x), network.unshared()(x), atol=1e-8)
