import numpy as np
import pytest
from scipy import integrate
from scipy.spatial.distance import cdist

from sparse_minimax.theory.lower_bounds import (
    linear_bayes,
    linear_on_edges,
    linear_on_steps,
    linear_on_translates,
    van_trees,
)


def midpoints(count):
    return (np.arange(count) + 0.5) / count


@pytest.fixture(scope="module")
def edge_eigenvalues():
    """Of 1/2 - |x - x'| / 4 averaged over 36 x 36 cells, from the differences of two offsets."""
    side = 36
    offsets = np.subtract.outer(midpoints(8), midpoints(8)).ravel()
    gaps = (np.arange(side)[:, None] + offsets) / side
    distances = np.hypot(gaps[:, None, :, None], gaps[None, :, None, :]).mean(axis=(2, 3))
    apart = np.abs(np.subtract.outer(np.arange(side), np.arange(side)))
    matrix = distances[apart[:, None, :, None], apart[None, :, None, :]].reshape(side**2, -1)
    return np.linalg.eigvalsh(1 / 2 - matrix / 4) / side**2


def test_x1_is_the_posterior_variance_of_an_orthogonal_design():
    eigenvalues, n, noise = np.array([2.0, 0.1, 0.003]), 50, 0.7
    posterior = np.linalg.inv(np.diag(1 / eigenvalues) + n * np.eye(3) / noise**2)
    assert linear_bayes(eigenvalues, n, noise) == pytest.approx(np.trace(posterior))
    repeated = linear_bayes(np.repeat(eigenvalues, [1, 2, 5]), n, noise)
    assert linear_bayes(eigenvalues, n, noise, repeats=[1, 2, 5]) == pytest.approx(repeated)


def test_x1_lies_just_below_the_posterior_variance_of_a_random_design():
    rng, frequencies, n, noise = np.random.default_rng(0), np.arange(1, 9), 100, 0.5
    eigenvalues = frequencies**-2.0
    basis = np.sqrt(2) * np.cos(np.pi * rng.random((500, n, 1)) * frequencies)
    precision = np.diag(1 / eigenvalues) + basis.mT @ basis / noise**2
    risk = np.trace(np.linalg.inv(precision), axis1=1, axis2=2).mean()
    assert 1 < risk / linear_bayes(eigenvalues, n, noise) < 1.15


@pytest.mark.parametrize(("height", "n", "noise"), [(1, 1, 2), (1, 64, 0.5), (3, 5000, 0.25)])
def test_x2_is_x1_for_the_brownian_eigenvalues(height, n, noise):
    eigenvalues = (height / (np.pi * (np.arange(10**6) + 0.5))) ** 2
    expected = linear_bayes(eigenvalues, n, noise)
    assert linear_on_steps(height, n, noise) == pytest.approx(expected, rel=1e-3)


def test_the_edge_bound_is_the_spectral_integral_less_the_constants():
    decay, n, noise = 0.7, 1000, 0.25
    s = noise**2 / n
    radial, _ = integrate.quad(lambda r: r * s / (1 + s * r**3 / (2 * np.pi * decay)), 0, np.inf)
    assert linear_on_edges(decay, n, noise) == pytest.approx(radial / (2 * np.pi) - s)
    assert linear_on_edges(1e-6, 1, 1.0) == 0


@pytest.mark.parametrize("n", [4, 16, 64])
def test_the_edge_bound_lies_below_x1_for_cell_averages(edge_eigenvalues, n):
    assert linear_on_edges(1 / 4, n, 0.25) < linear_bayes(edge_eigenvalues, n, 0.25)


@pytest.mark.parametrize("n", [64, 1024, 16384])
def test_the_edge_bound_is_close_once_the_variance_within_cells_is_added(edge_eigenvalues, n):
    # g(lambda) <= lambda, so the eigenvalues that the cells miss add at most their sum.
    ceiling = linear_bayes(edge_eigenvalues, n, 0.25) + 1 / 2 - edge_eigenvalues.sum()
    assert 0.7 < linear_on_edges(1 / 4, n, 0.25) / ceiling < 1


def test_a_random_half_plane_has_the_covariance_of_the_edge_bound():
    rng = np.random.default_rng(0)
    angles, offsets = rng.uniform(0, 2 * np.pi, 400_000), rng.uniform(-1, 1, 400_000)
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    meets = np.abs(offsets) < np.abs(normals).sum(axis=1) / 2
    points = rng.random((6, 2))
    inside = ((points - 0.5) @ normals[meets].T > offsets[meets]).astype(float)
    expected = 1 / 2 - cdist(points, points) / 4
    np.testing.assert_allclose(inside @ inside.T / meets.sum(), expected, atol=0.005)


@pytest.mark.parametrize("n", [1, 30, 300])
def test_the_stationary_bound_lies_just_below_x1(n):
    x = midpoints(600)
    eigenvalues = np.linalg.eigvalsh(np.exp(-np.abs(x[:, None] - x))) / len(x)
    density = 2 / (1 + (0.25 * (np.arange(2**18) + 0.5)) ** 2)
    gap = linear_bayes(eigenvalues, n, 0.5) - linear_on_translates(density, 0.25, n, 0.5)
    assert 0 < gap < 0.5**2 / n


@pytest.mark.parametrize(("half_width", "n"), [(1.0, 1), (1.0, 100), (0.05, 100)])
def test_x3_lies_just_below_the_bayes_risk_of_its_prior(half_width, n):
    spread = 1 / np.sqrt(n)
    theta = half_width * (2 * midpoints(400) - 1)
    observed = (half_width + 7 * spread) * (2 * midpoints(1500)[:, None] - 1)
    joint = np.cos(np.pi * theta / (2 * half_width)) ** 2
    joint = joint * np.exp(-((observed - theta) ** 2) / (2 * spread**2))
    estimate = joint @ theta / joint.sum(axis=1)
    risk = np.sum(joint * (estimate[:, None] - theta) ** 2) / joint.sum()
    assert 0.7 < van_trees(1, half_width, n, 1.0) / risk < 1


def test_x3_takes_the_best_cube():
    cubes = [(1, 1.0), (10, 0.3), (100, 0.001)]
    counts, half_widths = zip(*cubes, strict=True)
    best = 10 * van_trees(1, 0.3, 100, 1.0)
    assert van_trees(counts, half_widths, 100, 1.0) == pytest.approx(best)
