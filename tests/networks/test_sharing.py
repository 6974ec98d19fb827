from itertools import pairwise

import numpy as np
import pytest

from sparse_minimax.networks.network import ReLUNetwork, Size
from sparse_minimax.networks.sharing import SharedNetwork, affine_sum
from sparse_minimax.theory.upper_bounds import affine_sum_size


def random_parts(seed, dimension, widths, copies):
    rng = np.random.default_rng(seed)
    weights = [rng.normal(size=shape[::-1]) for shape in pairwise([dimension, *widths, 1])]
    subnetwork = ReLUNetwork(weights, [rng.normal(size=width) - 1 for width in widths])
    shapes = (copies,), (copies, dimension, dimension), (copies, dimension)
    return subnetwork, *(rng.normal(size=shape) for shape in shapes)


@pytest.mark.parametrize("dimension", [1, 2, 3])
@pytest.mark.parametrize("widths", [(4,), (3, 3), (8, 8, 8)])
@pytest.mark.parametrize("copies", [1, 5])
def test_the_sum_has_the_direct_values_and_exactly_the_corrected_size(dimension, widths, copies):
    g, weights, matrices, shifts = parts = random_parts(0, dimension, widths, copies)
    X = np.random.default_rng(1).normal(size=(40, dimension))
    terms = list(zip(weights, matrices, shifts, strict=True))
    direct = [sum(c * g(A @ x - b)[0] for c, A, b in terms) for x in X]
    assert np.ptp(direct) > 0
    network, shared = affine_sum(*parts), SharedNetwork(*parts)
    np.testing.assert_allclose(network(X), direct, atol=1e-10)
    np.testing.assert_allclose(shared(X), direct, atol=1e-10)
    limit = max(np.abs(part).max() for part in parts[1:])
    assert network.size == Size(*affine_sum_size(g.size, copies, dimension, limit))
    assert shared.size == g.size._replace(magnitude=network.size.magnitude)
    assert shared.nonzeros == g.size.nonzeros + copies * (dimension**2 + dimension + 1)


def test_storage_grows_linearly_with_the_copies():
    network = affine_sum(*random_parts(0, 1, (6, 6), 20_000))
    assert sum(weight.data.size for weight in network.weights) < network.size.nonzeros


def test_the_sum_exports_to_torch():
    import torch

    network, X = affine_sum(*random_parts(0, 2, (5, 5), 3)), np.random.default_rng(1).random((9, 2))
    np.testing.assert_allclose(network.to_torch()(torch.tensor(X)).detach(), network(X))


def test_wrong_shapes_and_clipped_subnetworks_are_refused():
    g, weights, matrices, shifts = random_parts(0, 2, (3,), 4)
    with pytest.raises(ValueError, match="shapes"):
        affine_sum(g, weights, matrices, shifts[:3])
    with pytest.raises(ValueError, match="N >= 1"):
        affine_sum(g, weights[:0], matrices[:0], shifts[:0])
    with pytest.raises(ValueError, match="clipped"):
        affine_sum(ReLUNetwork(g.weights, g.offsets, clip=1.0), weights, matrices, shifts)
