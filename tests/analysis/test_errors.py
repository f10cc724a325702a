"""Error bars and the drift test, on series whose answers are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from mpt.analysis.drift import find_drift
from mpt.analysis.exchange import transfer_eigenvalues
from mpt.analysis.jackknife import BLOCKS, MIN_INDEPENDENT, correlation_factor, jackknife, leave_one_out, merged
from mpt.presentation.tables import with_error


def ar1(rho, length, count, seed=0):
    """Columns with unit variance."""
    noise = np.random.default_rng(seed).normal(size=(length, count))
    noise[1:] *= np.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], noise, axis=0)


def mean_of(series):
    sums, counts = (leave_one_out(merged(part, BLOCKS)) for part in (series, np.ones_like(series)))
    return jackknife(sums / counts)


def drift_of(series, **options):
    return find_drift(np.stack([np.ones_like(series), series], -1), np.zeros(series.shape[1]), **options)


@pytest.mark.parametrize("rho", [0, 0.5, 0.9, 0.98])
def test_ar1_gives_its_autocorrelation_time(rho):
    estimate = mean_of(ar1(rho, 10_000, 400))
    assert np.mean(10_000 * estimate.error**2 / 2) == pytest.approx((1 + rho) / (1 - rho) / 2, rel=0.15)
    assert 0.88 < np.sqrt(np.mean((estimate.mean / estimate.error) ** 2)) < 1.12


def test_a_series_of_a_few_correlation_times_is_too_short():
    slow, fast = (merged(ar1(rho, 1024, 200), BLOCKS) for rho in (0.995, 0.5))
    slow, fast = (BLOCKS / correlation_factor(blocks - blocks.mean(axis=0)) for blocks in (slow, fast))
    assert np.mean(slow < MIN_INDEPENDENT) > 0.9 and fast.min() > MIN_INDEPENDENT


def test_neither_noise_nor_rare_excitations_pass_for_drift():
    rng = np.random.default_rng(1)
    with np.errstate(all="ignore"):
        noisy = [drift_of(ar1(0.7, 700, 21, seed)) for seed in range(100)]
        rare = [drift_of(8.0 * rng.poisson(np.geomspace(1e-4, 0.1, 21), (700, 21))) for _ in range(100)]
    assert not any(drift.late.any() for drift in noisy + rare)
    assert max(drift.blocks for drift in noisy + rare) < 20


def test_a_transient_is_cut_and_a_trend_is_reported():
    time = np.arange(800)[:, None]
    transient = drift_of(ar1(0, 800, 1) + 30 * np.exp(-time / 10))
    assert 40 <= transient.blocks <= 200 and not transient.late.any()
    assert drift_of(ar1(0, 800, 1) + 5.0 * (time < 400)).late.all()


def test_a_campaigns_sample_is_tested_alike_and_allows_for_the_others():
    step = 6.0 * (np.arange(32)[:, None] < 16)
    found = drift_of(ar1(0, 32, 4) + step, bins=3, samples=100)
    assert found.late.all() and found.shifts == pytest.approx(np.full((3, 4, 1), 6), abs=1.5)
    assert not any(drift_of(ar1(0.3, 32, 4, seed), bins=3, samples=300).late.any() for seed in range(300))


def test_transfer_matrix_of_even_acceptance_is_a_lazy_walk():
    values = transfer_eigenvalues(np.full(7, 0.4))
    assert values == pytest.approx(1 - 0.4 * (1 - np.cos(np.pi * np.arange(8) / 8)))


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e9, 1e9), st.floats(1e-4, 1e6))
def test_printed_numbers_read_back(mean, error):
    digits, rest = with_error(mean, error).split("(")
    shown, exponent = rest.split(")")
    unit = float(f"1{exponent}") / 10 ** len(digits.partition(".")[2])
    assert float(digits + exponent) == pytest.approx(mean, abs=0.06 * error)
    assert int(shown) * unit == pytest.approx(error, rel=0.06)
