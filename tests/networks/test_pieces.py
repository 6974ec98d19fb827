import numpy as np
import pytest
from scipy import sparse

from sparse_minimax.networks.network import ReLUNetwork
from sparse_minimax.networks.pieces import as_piecewise


def random_network(seed, widths, clip=None, storage=np.asarray):
    rng = np.random.default_rng(seed)
    sizes = [1, *widths, 1]
    weights = [
        storage(rng.normal(size=shape) * (rng.random(shape) < 0.8))
        for shape in zip(sizes[1:], sizes, strict=False)
    ]
    return ReLUNetwork(weights, [rng.normal(size=width) for width in widths], clip)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("clip", [None, 0.7])
@pytest.mark.parametrize("widths", [[9], [12, 7, 20], [700, 5]])
def test_pieces_equal_the_network(widths, clip, storage):
    x = np.linspace(-2, 3, 4001)
    varying = 0
    for seed in range(5):
        network = random_network(seed, widths, clip, storage)
        values = network(x)
        np.testing.assert_allclose(as_piecewise(network, -2, 3)(x), values, atol=1e-9)
        varying += np.ptp(values) > 0
    assert varying


def test_composed_tents_have_exactly_their_dyadic_knots():
    fold = np.array([[2.0, -4.0], [2.0, -4.0]])
    network = ReLUNetwork([np.ones((2, 1)), *[fold] * 4, fold[:1]], [np.array([0.0, 0.5])] * 5)
    function = as_piecewise(network)
    np.testing.assert_array_equal(function.knots, np.arange(33) / 32)
    np.testing.assert_array_equal(function.starts, np.arange(32) % 2)


def test_an_interval_of_one_point_gives_the_value_there():
    network = random_network(0, [6, 6], clip=5.0)
    assert as_piecewise(network, 0.3, 0.3)([0.3]) == network([0.3])


def test_wrong_input_is_refused():
    with pytest.raises(ValueError, match="one input"):
        as_piecewise(ReLUNetwork([np.ones((1, 2)), np.ones((1, 1))], [np.zeros(1)]))
    with pytest.raises(ValueError, match="interval"):
        as_piecewise(random_network(0, [3]), 1.0, 0.0)
