import numpy as np
import pytest

from sparse_minimax.classes.sparse_wavelets import SparseWavelets
from sparse_minimax.classes.steps import Steps
from sparse_minimax.functions.piecewise import PiecewiseLinear
from sparse_minimax.functions.wavelets import WaveletSeries, mother_wavelet
from sparse_minimax.networks.constructions import (
    haar_atom,
    haar_product_atom,
    mapped_sum,
    n_term_network,
    smooth_atom,
    step_atom,
    step_network,
)
from sparse_minimax.networks.network import Size
from sparse_minimax.networks.pieces import as_piecewise
from sparse_minimax.theory import upper_bounds
from sparse_minimax.theory.sparsity import Sparsity

STEP = PiecewiseLinear.steps([0.5], [0.0, np.sqrt(2)])
HAAR = mother_wavelet("haar")


def error_on_line(network, atom):
    return np.sqrt(as_piecewise(network, -3, 4).squared_distance(atom.composed(1, 0), -3, 4))


@pytest.mark.parametrize("error", [0.5, 0.1, 1e-2, 1e-3])
@pytest.mark.parametrize(
    ("build", "atom", "size"),
    [
        (step_atom, STEP, upper_bounds.step_atom_size),
        (haar_atom, HAAR, upper_bounds.haar_atom_size),
    ],
)
def test_atoms_have_exactly_the_stated_error(build, atom, size, error):
    network = build(error)
    assert error_on_line(network, atom) == pytest.approx(error, rel=1e-4)
    assert network.size.within(Size(*size(error * (1 - 1e-12))))
    assert network.size.magnitude == pytest.approx(size(error)[3])


@pytest.mark.parametrize("dimension", [1, 2, 3])
@pytest.mark.parametrize("error", [0.5, 0.1])
def test_the_product_atom_is_within_its_error_and_size(dimension, error):
    d, network = dimension, haar_product_atom(error, dimension)
    X = np.random.default_rng(0).uniform(-0.25, 1.25, (200_000, d))
    truth = HAAR.composed(1, 0)(X).reshape(X.shape).prod(axis=1)
    assert 0 < 1.5**d * np.mean((network(X) - truth) ** 2) < error**2
    assert network.size.within(
        Size(2, 12 * d + 2**d * (4 * d + 2), max(6 * d, 2**d), 5 * d / error)
    )


def test_the_smooth_atom_interpolates_and_its_error_falls_as_the_square():
    def bump(x):
        return np.sin(np.pi * x) ** 2 * np.sin(6 * x)

    fine = np.linspace(0, 1, 2**13 + 1)
    errors = []
    for pieces in (32, 128):
        network, knots = smooth_atom(bump, pieces), np.linspace(0, 1, pieces + 1)
        np.testing.assert_allclose(network(knots), bump(knots), atol=1e-12)
        assert network.size.within(Size(1, 3 * (pieces + 1), pieces + 1, 2.0))
        errors.append(error_on_line(network, PiecewiseLinear.through(fine, bump(fine))))
    assert errors[0] / errors[1] == pytest.approx(16, rel=0.02)


@pytest.mark.parametrize(("k", "C"), [(1, 1.0), (5, 0.3), (20, 4.0)])
@pytest.mark.parametrize("n", [1, 10, 10**4])
def test_the_step_network_is_within_its_error_and_size(k, C, n):
    rng = np.random.default_rng(0)
    for steps in (Steps(k=k, C=C).random_member(rng) for _ in range(10)):
        network = step_network(steps, n)
        assert as_piecewise(network).squared_distance(steps) <= C**2 / (3 * n)
        assert network.size.within(Size(1, 6 * k + 2, 2 * k + 1, max(1, C) * np.sqrt(n)))


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize(("p", "beta"), [(0.5, 1.0), (1.0, 1.0), (1.5, 0.3)])
def test_n_term_networks_of_class_members_are_within_the_corrected_bounds(dimension, p, beta):
    rng, sparsity = np.random.default_rng(0), Sparsity(p, beta)
    terms, levels, error = 8, 5, 0.005
    atom, X = haar_product_atom(error, dimension), rng.random((10_000, dimension))
    for _ in range(3):
        series = SparseWavelets(p=p, beta=beta, dimension=dimension).random_member(rng)
        network = n_term_network(atom, series, terms, levels).unshared()
        size = upper_bounds.affine_sum_size(atom.size, terms, dimension, 2**levels)
        assert network.size.within(Size(*size))
        bound = upper_bounds.n_term_error(sparsity, terms, levels, error)
        assert np.mean((network(X) - series(X)) ** 2) <= bound


def test_the_largest_coarse_terms_are_the_ones_kept():
    levels, shifts = np.array([[0, 0], [1, 2], [2, 0], [0, 3]]), np.array([[0, 0], [1, 2]] * 2)
    series = WaveletSeries("haar", levels, shifts, np.array([0.1, -2.0, 0.5, 9.0]))
    kept = WaveletSeries("haar", levels[1:3], shifts[1:3], series.coefficients[1:3])
    axis = (np.arange(16) + 0.5) / 16
    X = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    network = n_term_network(haar_product_atom(0.1, 2), series, terms=2, levels=3)
    np.testing.assert_allclose(network.unshared()(X), kept(X), atol=1e-9)


def test_mapped_components_add_up():
    rng, atom = np.random.default_rng(0), haar_product_atom(0.3, 2)
    levels = np.array([[0, 0], [1, 2], [2, 1]])
    series = [WaveletSeries("haar", levels, levels // 2, rng.normal(size=3)) for _ in range(3)]
    components = [n_term_network(atom, f, 3, 3) for f in series]
    matrices, shifts = np.eye(2) + rng.normal(0, 0.3, (3, 2, 2)), rng.normal(0, 0.2, (3, 2))
    X = rng.random((200, 2))
    direct = sum(f(X @ A.T - b) for f, A, b in zip(components, matrices, shifts, strict=True))
    assert np.ptp(direct) > 1
    np.testing.assert_allclose(mapped_sum(components, matrices, shifts)(X), direct, atol=1e-8)


def test_wrong_arguments_are_refused():
    series = WaveletSeries("haar", np.array([[2]]), np.array([[0]]), np.ones(1))
    with pytest.raises(ValueError, match="error must"):
        haar_atom(0.0)
    with pytest.raises(ValueError, match="two pieces"):
        smooth_atom(np.sin, 1)
    with pytest.raises(ValueError, match="constant"):
        step_network(PiecewiseLinear.through([0, 1], [0, 1]), 10)
    with pytest.raises(ValueError, match="no term"):
        n_term_network(haar_atom(0.1), series, 4, 2)
    components = [n_term_network(haar_atom(error), series, 1, 3) for error in (0.1, 0.2)]
    with pytest.raises(ValueError, match="same subnetwork"):
        mapped_sum(components, np.ones((2, 1, 1)), np.zeros((2, 1)))
