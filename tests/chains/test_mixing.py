import math

import numpy as np
import pytest

from mpt import chains
from mpt.errors import InputError


@pytest.mark.parametrize(
    ("n", "reversible", "lifted"), [(16, 74, 17), (64, 1134, 71), (256, 17859, 283), (512, 71242, 567)]
)
def test_mixing_times_of_the_lecture(n, reversible, lifted):
    assert chains.mixing_time(chains.tempering(n)) == reversible
    assert chains.mixing_time(chains.tempering(n, lifted=True)) == lifted


@pytest.mark.parametrize("seed", range(12))
def test_times_and_distances_agree_with_plain_stepping(seed):
    rng = np.random.default_rng(seed)
    states, rate, threshold = 2 + seed, 0.5 ** (seed % 7), rng.uniform(0.05, 0.6)
    matrix = (1 - rate) * np.eye(states) + rate * rng.dirichlet(np.full(states, 0.5), states)
    stationary = np.linalg.matrix_power(matrix, 2**14)[0]
    powers = [np.eye(states)]
    for _ in range(1000):
        powers.append(powers[-1] @ matrix)
    distances = abs(np.array(powers) - stationary).sum(axis=2) / 2
    times = (distances < threshold).argmax(axis=0)
    assert [chains.mixing_time(matrix, start, threshold) for start in range(states)] == times.tolist()
    assert chains.worst_mixing_time(matrix, threshold) == times.max()
    assert chains.distances(matrix, range(1001), start=1) == pytest.approx(distances[:, 1], abs=1e-9)
    assert chains.mixing_time(matrix, stationary) == 0


@pytest.mark.parametrize("rate", [1e-4, 3e-7, 1e-11])
def test_a_metastable_chain_mixes_at_the_exact_step(rate):
    matrix = [[1 - rate, rate], [rate, 1 - rate]]
    assert chains.worst_mixing_time(matrix) == math.ceil(math.log(0.5) / math.log1p(-2 * rate))


def test_a_chain_too_slow_to_count_is_explained():
    with pytest.raises(InputError, match="has not mixed after 2\\^60"):
        chains.mixing_time([[1, 1e-30], [1e-30, 1]])


@pytest.mark.parametrize("start", [-1, 8, 0.5, [1, 0]])
def test_a_bad_start_is_refused(start):
    with pytest.raises(InputError, match="the start"):
        chains.mixing_time(chains.tempering(4), start)
