"""A ReLU network of one variable as the piecewise linear function that it is."""

import numpy as np

from sparse_minimax.arrays import Floats
from sparse_minimax.functions.piecewise import PiecewiseLinear
from sparse_minimax.networks.network import ReLUNetwork

_ACTIVATIONS_PER_BLOCK = 2**17


def as_piecewise(network: ReLUNetwork, low: float = 0.0, high: float = 1.0) -> PiecewiseLinear:
    """The function that equals the network on [low, high], up to rounding.

    Each unit's input is linear between the knots of the layers below it, so its zeros, the new
    knots, follow by interpolation. The cost is about knots x weights x depth.
    """
    if network.dimension != 1:
        raise ValueError(f"the network must have one input, but it has {network.dimension}")
    if not (np.isfinite([low, high]).all() and low <= high):
        raise ValueError(f"[{low}, {high}] is not a finite interval")
    knots = np.array([low, high], float)
    block = max(_ACTIVATIONS_PER_BLOCK // max(map(len, network.offsets)), 16)
    for layer in range(len(network.offsets)):
        spans = (knots[start : start + block + 1] for start in range(0, len(knots) - 1, block))
        zeros = [_zeros(span, _inputs_of_layer(network, layer, span)) for span in spans]
        knots = np.unique(np.concatenate([knots, *zeros]))
    if network.clip is not None:
        unclipped = ReLUNetwork(network.weights, network.offsets)(knots)
        zeros = [_zeros(knots, unclipped + np.array([[-network.clip], [network.clip]]))]
        knots = np.unique(np.concatenate([knots, *zeros]))
    return PiecewiseLinear.through(knots, network(knots))


def _inputs_of_layer(network: ReLUNetwork, layer: int, x: Floats) -> Floats:
    """The values before the ReLU, of shape (units, len(x))."""
    inputs = network.weights[0] @ x[None] - network.offsets[0][:, None]
    for above in range(1, layer + 1):
        inputs = network.weights[above] @ np.maximum(inputs, 0.0) - network.offsets[above][:, None]
    return inputs


def _zeros(x: Floats, values: Floats) -> Floats:
    """Where the linear interpolants of the rows of `values` change sign."""
    positive = values > 0
    rows, pieces = np.nonzero(positive[:, 1:] != positive[:, :-1])
    before, after = values[rows, pieces], values[rows, pieces + 1]
    left, right = x[pieces], x[pieces + 1]
    return np.minimum(left + (right - left) * (before / (before - after)), right)
