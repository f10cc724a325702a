from itertools import product

import numpy as np
import pytest

from mpt import chains


def random_chain(seed):
    """Not reversible; sparse or dense, with rates of one size or spread over many orders of magnitude."""
    rng = np.random.default_rng(seed)
    states = 2 + seed % 10
    rates = rng.random((states, states)) ** rng.choice([1, 5, 40])
    rates *= (rng.random(rates.shape) < rng.random()) | (np.roll(np.eye(states), 1, axis=1) > 0)
    rates += np.diag(rng.random(states))
    return rates / rates.sum(axis=1, keepdims=True)


def ratio(matrix, weights, inside):
    return weights[inside] @ matrix[inside][:, ~inside].sum(axis=1) / weights[inside].sum()


@pytest.mark.parametrize("seed", range(40))
def test_value_and_bounds_agree_with_plain_enumeration(seed):
    matrix = random_chain(seed)
    weights = chains.stationary_distribution(matrix)
    sets = map(np.array, product([False, True], repeat=len(matrix)))
    least = min(ratio(matrix, weights, inside) for inside in sets if 0 < weights[inside].sum() <= 0.5)
    exact, bounds = chains.conductance(matrix), chains.conductance(matrix, exact_states=0)
    assert exact.value == pytest.approx(least, rel=1e-10, abs=0)
    assert 0 < bounds.lower <= least * (1 + 1e-10)
    for result in (exact, bounds):
        inside = np.isin(np.arange(len(matrix)), result.bottleneck)
        assert weights[inside].sum() <= 0.5
        assert ratio(matrix, weights, inside) == pytest.approx(result.upper, rel=1e-10, abs=0)


@pytest.mark.parametrize("n", [4, 6, 8, 10, 12])
def test_tempering_has_the_conductance_of_the_lecture(n):
    result = chains.conductance(chains.tempering(n))
    assert result.value == pytest.approx(1 / (2 * n) + 1 / n**2, rel=1e-12)
    assert result.bottleneck.tolist() == [state for state in range(2 * n) if state % n < n / 2]


def test_rare_changes_of_level_move_the_bottleneck():
    assert chains.conductance(chains.tempering(8, p_replica=0.1)).value == pytest.approx(0.075)


@pytest.mark.parametrize("n", [4, 16, 64, 256])
def test_the_v_shape_alone_scales_as_one_over_n_squared(n):
    assert chains.conductance(chains.v_shaped(n)).value == pytest.approx(2 / n**2, rel=1e-10)


def test_a_large_chain_gets_bounds_and_no_value():
    result = chains.conductance(chains.tempering(64))
    assert result.value is None
    assert result.upper == pytest.approx(1 / 128 + 1 / 64**2)
    assert result.upper / 20 < result.lower < result.upper
