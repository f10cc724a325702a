import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from mpt import chains
from mpt.errors import InputError


def birth_and_death(states, up, down):
    moves = sparse.diags_array([down, up], offsets=[-1, 1], shape=(states, states))
    return moves + sparse.diags_array(1 - moves.sum(axis=1))


def test_two_states_have_their_textbook_values():
    matrix = [[0.9, 0.1], [0.3, 0.7]]
    assert chains.stationary_distribution(matrix) == pytest.approx([0.75, 0.25])
    assert chains.eigenvalues(matrix) == pytest.approx([1, 0.6])
    assert chains.spectral_gap(matrix) == pytest.approx(0.4)
    assert chains.has_global_balance(matrix, [3, 1])
    assert not chains.has_global_balance(matrix, [1, 1])
    assert not chains.has_detailed_balance(matrix, [1, 1])


def test_a_drifting_ring_has_complex_eigenvalues_and_only_global_balance():
    matrix = 0.3 * np.eye(5) + 0.7 * np.roll(np.eye(5), 1, axis=1)
    exact = 0.3 + 0.7 * np.exp(2j * np.pi * np.array([0, 1, -1, 2, -2]) / 5)
    assert chains.eigenvalues(matrix) == pytest.approx(exact)
    assert chains.has_global_balance(matrix)
    assert not chains.has_detailed_balance(matrix)


def test_stationary_distribution_of_a_random_chain():
    matrix = np.random.default_rng(1).dirichlet(np.full(150, 0.1), 150)
    limit = np.linalg.matrix_power(matrix, 256)[0]
    assert chains.stationary_distribution(matrix) == pytest.approx(limit, rel=1e-10)


def test_tiny_probabilities_and_a_far_from_normal_spectrum_keep_their_digits():
    matrix = birth_and_death(100, 0.005, 0.5)
    exact = 0.99 * 0.01 ** np.arange(100)
    assert chains.stationary_distribution(matrix) == pytest.approx(exact, rel=1e-12, abs=0)
    assert chains.spectral_gap(matrix) == pytest.approx(0.505 - 0.1 * np.cos(np.pi / 100))


def test_a_large_well_connected_chain():
    bits, up, down = 13, 0.2, 0.6
    one = sparse.csr_array([[1 - up, up], [down, 1 - down]])
    factors = [(sparse.eye_array(2**k), sparse.eye_array(2 ** (bits - 1 - k))) for k in range(bits)]
    matrix = sum(sparse.kron(sparse.kron(a, one, "csr"), b, "csr") for a, b in factors) / bits
    summary = chains.summarize(matrix)
    ones = np.bitwise_count(np.arange(2**bits))
    assert summary.stationary == pytest.approx(0.25**ones * 0.75 ** (bits - ones), rel=1e-9)
    assert summary.detailed_balance
    assert summary.spectral_gap == pytest.approx((up + down) / bits)
    assert 0 < summary.conductance.lower < summary.conductance.upper <= down / bits * (1 + 1e-9)
    assert summary.mixing_time > 0
    assert summary.worst_mixing_time is None
    assert summary.notes == ["the worst start is found only up to 4096 states"]


@pytest.mark.parametrize("p_copy", [None, 0.5])
def test_a_large_slow_chain(p_copy):
    chain = chains.tempering(2100, p_copy=p_copy)
    assert chain.stationary == pytest.approx(chain.target, rel=1e-7)


def test_a_large_quick_chain_without_detailed_balance():
    rng, identity = np.random.default_rng(1), sparse.eye_array(5000, format="csr")
    rates = sum(sparse.diags_array(rng.random(5000)) @ identity[rng.permutation(5000)] for _ in range(6))
    assert chains.has_global_balance(sparse.diags_array(1 / rates.sum(axis=1)) @ rates)


@pytest.mark.parametrize(
    ("matrix", "irreducible", "period", "note"),
    [
        (np.roll(np.eye(3), 1, axis=1), True, 3, "periodic: .* multiple of 3 steps"),
        ([[0, 0.5, 0.5], [0, 0, 1], [0, 1, 0]], False, 2, "periodic"),
        ([[1, 0, 0], [0.5, 0, 0.5], [0, 0, 1]], False, 1, "reducible: .* state 0 never leads to state 2"),
    ],
)
def test_chains_that_never_mix_are_explained(matrix, irreducible, period, note):
    assert chains.is_irreducible(matrix) == irreducible
    assert chains.is_aperiodic(matrix) == (period == 1)
    assert chains.Chain(matrix).period == period
    assert chains.spectral_gap(matrix) == 0
    for time in (chains.mixing_time, chains.worst_mixing_time):
        with pytest.raises(InputError, match=note):
            time(matrix)


def test_an_absorbing_chain_still_converges():
    summary = chains.summarize([[0.9, 0.1], [0, 1]])
    assert summary.stationary.tolist() == [0, 1]
    assert summary.mixing_time == 14  # the first power of 0.9 under 1/4
    assert summary.conductance is None
    assert "reducible" in summary.notes[0]


def test_fractions_and_single_precision_are_accepted():
    for third in (Fraction(1, 3), np.float32(1 / 3)):
        assert chains.stationary_distribution([[third] * 3] * 3) == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0.5, 0.5], [0.5, 0.6]], r"row 2 \(state 1\) sums to 1.1, not 1$"),
        ([[0.9, 0.3], [0.1, 0.7]], "row 1 .* the columns sum to one"),
        ([[0.333] * 3] * 3, "fractions such as 1/3"),
        ([[1, 0], [1.5, -0.5]], "row 2 .* -0.5 in column 2"),
        ([[1, 0], [np.nan, 1]], "row 2 .* nan in column 1"),
        (np.zeros((2, 2)), "row 1 .* sums to 0"),
        ([[0.5, 0.5]], "square"),
        (sparse.coo_array((10**9, 10**9)), "limit of 200,000"),
        (np.broadcast_to(1e-5, (10**5, 10**5)), "limit of 16,777,216"),
    ],
)
def test_a_matrix_that_is_not_stochastic_is_refused(matrix, message):
    with pytest.raises(InputError, match=message):
        chains.Chain(matrix)


def test_analysis_imports_nothing_heavy():
    code = "import sys, mpt.chains as c; c.summarize(c.tempering(4)); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "matplotlib", "mpi4py"} & set(modules)
