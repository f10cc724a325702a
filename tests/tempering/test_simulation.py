"""Nothing depends on where epochs end, or on restarts."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mpt.tempering import simulation as module
from mpt.tempering.adding import Adder
from mpt.tempering.budget import Budget
from tests.sampling import bonds_of, finish, results, saved, simulation
from tests.support import ising


@pytest.mark.parametrize(
    "values",
    [
        ising(size=8, run={"snapshots": 3, "sweeps": 900, "sweeps_per_round": 7}),
        ising(coupling="gaussian", run={"copies": 2, "sweeps": 900, "exchange": "reversible"}),
        ising(run={"method": "simulated-tempering", "walkers": 3, "sweeps": 900, "snapshots": 2}),
        ising(size=16, coupling="gaussian", field=0.5, ladder=[0.2, 2], run={"copies": 4, "sweeps": 300}),
        ising(size=48, ladder=[2.2, 2.27], run={"sweeps": 300, "warmup": 300, "sweeps_per_round": 3}),
        ising(coupling="gaussian", run={"clusters": "swendsen-wang", "sweeps": 300}),
        ising(field=0.1, run={"protocol": "sabo2008", "exchange": "random-pair", "sweeps": 900}),
    ],
)
def test_restarts_and_epochs_within_rounds_change_nothing(values, monkeypatch):
    weights = np.array([0, 5, 8, 10.0])
    unbroken = saved(finish(simulation(values, log_weights=weights)))
    monkeypatch.setattr(module, "EPOCH_SECONDS", 0)  # one sweep an epoch
    running = simulation(values, log_weights=weights)
    while not running.finished:
        running.epoch()
        if running.sweeps % 97 == 0:
            state, running = saved(running), simulation(values, log_weights=weights)
            running.restore(state)
    np.testing.assert_equal(saved(running), unbroken)


@pytest.mark.parametrize("rounds", [3, 6, 7, 100, 1000])
def test_snapshots_are_evenly_spaced_and_belong_to_their_rung(rounds):
    run = {"snapshots": 3, "sweeps": 10 * rounds}
    sample = results(simulation(ising(size=12, ladder=[0.1, 100.0], run=run)))
    assert sample.snapshots["spins"].shape == (2, 3, 12, 12)
    spacing = np.diff(sample.snapshot_rounds)
    assert (spacing == spacing[0, 0]).all()
    assert rounds / 8 <= spacing[0, 0] and rounds - 2 * spacing[0, 0] < sample.snapshot_rounds[0, -1] + 1 <= rounds
    order = np.abs(sample.snapshots["spins"].mean((2, 3)))
    assert (order[0] == 1).all() and (order[1] < 0.4).all()


def test_a_target_energy_stops_the_run():
    model = {"size": 6, "coupling": "bimodal", "ladder": [0.5, 1.0, 2.0]}
    full = results(simulation(ising(run={"sweeps": 50_000}, **model)))
    early = results(simulation(ising(run={"sweeps": 10**9, "target_energy": full.lowest_energy}, **model)))
    assert early.finished and early.sweeps <= 10_000
    assert (early.lowest_energy, early.lowest_sweep) == (full.lowest_energy, full.lowest_sweep)
    links = early.lowest_state["spins"].ravel()[bonds_of("square", [6, 6])[0]].prod(1)
    assert -(links.astype(int) @ early.disorder["couplings"]) == early.lowest_energy


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.lists(st.floats(-1e9, 1e9, allow_subnormal=False), min_size=1, max_size=70), st.integers(0, 70))
def test_a_tally_puts_every_record_in_its_block_and_bin(energies, cut):
    energies, rounds = np.array(energies), np.arange(len(energies))
    records = np.column_stack([rounds, 0 * rounds + 5, 0 * rounds, energies, rounds**2])
    tally = Adder(range(5, 6), 1, Budget(blocks=8, histogram_blocks=4, bins=8, points=0), resolution=2.0**-10)
    for part in records[:cut], records[cut:]:
        if len(part):
            tally.add(part, int(part[-1, 0]) + 1)
    sums = tally.arrays
    expected = np.zeros((4, 8))
    bins = (np.floor(energies / sums.bin_width) - sums.first_bin).astype(int)
    np.add.at(expected, (rounds >> tally.shifts[1], bins), rounds**2)
    assert bins.min() >= 0
    np.testing.assert_array_equal(sums.histogram[0, :, :, 3], expected)
    np.testing.assert_array_equal(sums.sums[0, :, 0], np.bincount(rounds >> tally.shifts[0], minlength=8))
    np.testing.assert_allclose(sums.histogram[..., 2].sum(), ((energies - energies[0]) ** 2).sum(), equal_nan=False)


@pytest.mark.parametrize("observables", range(10))
def test_a_tally_adds_every_observable(observables):
    values = np.random.default_rng(1).integers(100, size=(6, observables))
    tally = Adder(range(1), observables, Budget(blocks=2, histogram_blocks=2, bins=2, points=0), resolution=1.0)
    tally.add(np.column_stack([np.arange(6), np.zeros((6, 3)), values]), 6)
    np.testing.assert_array_equal(tally.arrays.sums[0, :, 3:].sum(0), values.sum(0))
    np.testing.assert_array_equal(tally.arrays.histogram[0, ..., 3:].sum((0, 1)), values.sum(0))


def test_a_step_refuses_an_array_of_another_type():
    tally = Adder(range(1), 0, Budget(blocks=2, histogram_blocks=2, bins=2, points=0), resolution=1.0)
    with pytest.raises(TypeError, match="cannot take float32"):
        tally.add(np.zeros((1, 4), np.float32), 1)
