"""Error bars of one sample of a glass: right, or absent."""

import numpy as np
import pytest

import mpt
from mpt.analysis import single, trust
from mpt.config import load_input
from tests.sampling import Enumeration, bonds_of
from tests.support import assert_agrees, ising

TRIANGLE = np.triu(np.ones((3, 3)), 1)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ({"coupling": "bimodal"}, True),
        ({"coupling": [1.0, "gaussian"], "size": 6}, True),
        ({"kind": "heisenberg", "coupling": "gaussian"}, True),
        ({"graph": TRIANGLE, "sign": 1}, True),
        ({"graph": TRIANGLE, "sign": -1}, False),
        ({"coupling": "bimodal", "negative_share": 0}, False),
        ({"lattice": "kagome", "coupling": -1}, False),
        ({"dilution": 0.2}, False),
    ],
)
def test_what_counts_as_a_glass(model, expected):
    spec = load_input(ising(**model)).resolved(0).model
    assert spec.is_glass(spec.build().definition()) == expected


def test_short_runs_lose_wrong_error_bars_and_a_long_one_keeps_its_own(monkeypatch):
    def measured(seed, sweeps, warmup):
        options = {"copies": 2, "clusters": "none", "sweeps": sweeps, "warmup": warmup}
        model = {"size": 20, "coupling": "bimodal", "disorder_seed": 2}
        result = mpt.run(ising(seed=seed, ladder=np.geomspace(0.3, 1.5, 11).tolist(), run=options, **model), False)
        names = "energy", "overlap_squared", "link_overlap"
        return np.array([[result[name].mean for name in names], [result[name].error for name in names]])

    def worst():
        mean, error = np.stack([measured(seed, 8000, 2000) for seed in range(600, 605)], axis=1)
        return np.nanmax(abs(mean - long[0]) / np.hypot(error, long[1]))

    long = measured(1, 1_000_000, 100_000)
    assert np.isfinite(long).all() and worst() < 4
    monkeypatch.setattr(trust, "_has_valleys", lambda _: False)
    assert worst() > 5


def connected(sweeps, ladder=(0.7, 1.1, 1.6)):
    """A run whose coldest rung is nearly frozen, and the exact χ_SG."""
    options = {"copies": 4, "clusters": "none", "sweeps": sweeps, "sweeps_per_round": 1}
    model = {"size": [3, 4], "coupling": "bimodal", "field": 0.4, "disorder_seed": 1}
    result = mpt.run(ising(seed=5, ladder=ladder, run=options, **model), False)
    states = Enumeration(12, bonds_of("square", [3, 4])[0], result.runs[0].first.disorder["couplings"], 0.4, ladder)
    means = states.weights @ states.spins
    return result, ((states.correlations() - means[:, :, None] * means[:, None]) ** 2).sum((1, 2)) / 12


def test_connected_correlations_that_a_few_measurements_carry_have_no_error(monkeypatch):
    result, exact = connected(8000)
    for each in result, result.at(result.temperatures):
        for name in "spin_glass_susceptibility", "connected_overlap_squared", "overlap_binder":
            assert np.isfinite(each[name].error).tolist() == [False, True, True]
    found = result["spin_glass_susceptibility"]
    assert (abs(found.mean - exact) < 4 * found.error)[1:].all() and np.isfinite(result["energy"].error).all()
    assert ["T = 0.7 too few measurements" in warning for warning in result.warnings] == [True]
    monkeypatch.setattr(single, "_HEAVY_TAIL", np.inf)
    found = connected(8000)[0]["spin_glass_susceptibility"]
    assert exact[0] - found.mean[0] > 20 * found.error[0]


def test_a_long_run_gives_them_one():
    result, exact = connected(1_000_000)
    assert_agrees(result["spin_glass_susceptibility"], exact)
    assert result.warnings == []
