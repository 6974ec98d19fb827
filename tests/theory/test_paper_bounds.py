import math
from functools import partial

import numpy as np
import pytest

from sparse_minimax.theory import entropy, linear_wavelet, minimax, upper_bounds
from sparse_minimax.theory.exponents import decay_exponent
from sparse_minimax.theory.lower_bounds import van_trees
from sparse_minimax.theory.sparsity import Sparsity

CLASSES = [
    Sparsity(1, 1),
    Sparsity(0.5, 0.25),
    Sparsity(0.5, 3, 3, 0.1),
    Sparsity(1.5, 0.3, 0.2, 5),
]


@pytest.mark.parametrize(
    "call",
    [
        partial(Sparsity, 2, 1),
        partial(Sparsity, 1, 0),
        partial(Sparsity, 1, 1, math.nan),
        partial(minimax.two_point_lower, 10, 1.0, limit=0.9),
        partial(minimax.sparse_lower, Sparsity(1, 2), 10, 1.0),
        partial(minimax.cube_lower, Sparsity(1, 2), 10, 1.0),
        partial(entropy.network_entropy, (1, 1, 1, 1), 1.0),
        partial(entropy.network_entropy, (1, 1, 1, 0.5), 0.1),
        partial(entropy.shared_entropy, (1, 1, 1, 1), 2, 1, 0.1),
        partial(linear_wavelet.crowding_constant, 1.0),
    ],
)
def test_a_bound_is_refused_outside_its_hypotheses(call):
    with pytest.raises(ValueError, match=r"need|must"):
        call()


def test_formulas_match_values_worked_out_separately():
    binary_entropy = -(0.25 * math.log(0.25) + 0.75 * math.log(0.75))
    pairs = [
        (entropy.CUBE_ENTROPY, math.log(2) - binary_entropy),
        (entropy.network_entropy((2, 5, 3, 2), 0.1), 30 * math.log(240)),
        (entropy.shared_entropy((2, 5, 3, 2), 7, 2, 0.1), (63 + 30) * 5 * math.log(1680)),
        (entropy.sparse_entropy_lower(Sparsity(1, 1), 0.05), 50 * entropy.CUBE_ENTROPY),
        (linear_wavelet.crowding_constant(0.5), 2.9734),
        (linear_wavelet.spike_lower(Sparsity(1, 1), 1024, 1.0), 1 / (64 * (1 + 4 * 1.72436) ** 2)),
        (linear_wavelet.level_lower(Sparsity(1, 1), 1024, 1.0), 1 / 64),
        (minimax.two_point_lower(4, 1.0), math.exp(-2) / 128),
        (upper_bounds.oracle_inequality(1, 9, 0.5, 10, 0.5, 2), 4 + (2464 + 80) / 10 + 30),
    ]
    np.testing.assert_allclose(*zip(*pairs, strict=True), rtol=1e-4)


def test_yang_barron_matches_its_closed_form_for_power_laws():
    n, noise = 1000, 0.5
    eps = (2 * noise**2 / n) ** (1 / 3)
    delta = 0.1 / (2 * n * eps**2 / noise**2 + 2 * math.log(2))
    bound = minimax.yang_barron(lambda r: 1 / r, lambda r: 0.1 / r, n, noise)
    assert bound == pytest.approx(delta**2 / 8)
    assert bound <= delta**2 / 8


def test_yang_barron_gives_nothing_for_a_class_of_two():
    assert minimax.yang_barron(lambda _: math.log(2), lambda _: math.log(2), 100, 1.0) == 0


@pytest.mark.parametrize("sparsity", CLASSES)
@pytest.mark.parametrize("n", [1, 100, 10**5])
def test_the_best_cube_is_the_one_a_search_finds(sparsity, n):
    counts = np.arange(1, 10**5)
    searched = van_trees(counts, sparsity.cube_half_width(counts), n, 0.25)
    assert minimax.cube_lower(sparsity, n, 0.25) == pytest.approx(searched)


@pytest.mark.parametrize("sparsity", CLASSES)
@pytest.mark.parametrize("peak", [math.inf, 1.0, 0.1])
@pytest.mark.parametrize("n", [1, 200])
def test_x4_is_the_best_level_and_count_that_a_search_finds(sparsity, peak, n):
    searched = 0.0
    for level in range(15):
        counts = np.arange(1.0, 2**level + 1)
        sizes = np.minimum(sparsity.c1 * counts ** (-1 / sparsity.p), peak * 2 ** (-level / 2))
        energy = min(np.max(counts * sizes**2), sparsity.c2 * 2 ** (-sparsity.beta * level))
        searched = max(searched, 1 / (1 / energy + n / 2**level))
    # Where the tails are slack the bound creeps up on levels too deep to search.
    assert linear_wavelet.level_lower(sparsity, n, 1.0, peak) == pytest.approx(searched, rel=1e-3)


@pytest.mark.parametrize("sparsity", CLASSES)
def test_lower_bounds_lie_below_upper_bounds(sparsity):
    for n in 10.0 ** np.arange(1, 20, 3):
        lower = max(minimax.sparse_lower(sparsity, n, 1.0), minimax.cube_lower(sparsity, n, 1.0))
        for shared in (False, True):
            assert (
                0 < lower < upper_bounds.wavelet_class_upper(sparsity, 5.0, n, 1.0, shared=shared)
            )
        linear = linear_wavelet.level_lower(sparsity, n, 1.0)
        assert linear_wavelet.spike_lower(sparsity, n, 1.0) < linear
        assert linear <= linear_wavelet.projection_upper(sparsity, n, 1.0)


def test_the_codeword_keeps_the_largest_leading_terms_and_rounds_them_down():
    word = entropy.codeword(Sparsity(1, 0.5), 2, [0.1, -1.2, 0.3, 0.7, 9.0])
    np.testing.assert_array_equal(word, [0, -1, 0, 0.5, 0])


def test_a_logarithm_hardly_bends_an_exponent():
    assert 0.745 < decay_exponent(lambda n: 7 * math.log(n) * n**-0.75) < 0.75
