import numpy as np
import pytest

from mpt import chains


@pytest.mark.parametrize(
    ("chain", "states", "reversible"),
    [
        (chains.v_shaped(6), 6, True),
        (chains.v_shaped(6, lifted=True), 12, False),
        (chains.tempering(6), 12, False),
        (chains.tempering(6, p_copy=0.3, p_replica=0.8), 12, True),
        (chains.tempering(6, lifted=True), 24, False),
        (chains.tempering(6, lifted=True, p_copy=0.3, p_lift=0.05), 24, False),
    ],
)
def test_each_chain_samples_its_target(chain, states, reversible):
    assert chain.states == len(set(chain.labels)) == states
    assert chain.stationary == pytest.approx(chain.target)
    assert chains.has_global_balance(chain)
    assert chains.has_detailed_balance(chain) == reversible


def largest_deviation(paths, chain):
    """Of the histograms at several times from the rows of the matrix's powers, in standard errors."""
    deviations = []
    for time in (0, 1, 2, 5, 12, 40):
        expected = len(paths) * np.linalg.matrix_power(chain.matrix.toarray(), time)[0]
        counts = np.bincount(paths[:, time], minlength=chain.states)
        assert not counts[expected == 0].any()
        deviations.append(abs(counts - expected) / np.sqrt(expected + 1))
    return np.max(deviations)


@pytest.mark.parametrize(
    "rates",
    [
        {"p_copy": 0.5},
        {"p_copy": 0.2, "p_replica": 0.9},
        {"p_copy": 0.5, "lifted": True},
        {"p_copy": 0.3, "lifted": True, "p_lift": 0.02},
    ],
)
def test_the_sampler_follows_the_powers_of_the_matrix(rates):
    paths = chains.sample_tempering(8, 40, walkers=100_000, seed=1, **rates)
    assert largest_deviation(paths, chains.tempering(8, **rates)) < 4
    assert largest_deviation(paths, chains.tempering(8, **rates | {"p_copy": rates["p_copy"] + 0.02})) > 4
