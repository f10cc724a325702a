"""Ladders and predictions against the real engine."""

import json

import h5py
import numpy as np
import pytest

from mpt.config import load_input
from mpt.driver.job import Options, run_job
from mpt.driver.ladder import build_ladder
from mpt.ladders import LadderSystem, PilotRequest, PilotResult, plan_ladder
from mpt.ladders.spec import LadderSpec
from tests.support import ising, mpt_command, write_input

PAPER = {"t_min": 0.1, "t_max": 10, "count": 21}


def ladder_of(keys=None, **given):
    return build_ladder(load_input(ising(ladder=PAPER | (keys or {}), **given), []))


def measure(path, method, exchange):
    """Each pair's acceptance, the share of replicas on their way up at each rung, and the round trips."""
    given = ising(size=20, ladder=PAPER | {"method": method}, run={"sweeps": 1_000_000, "exchange": exchange})
    run_job(given, Options(path, (), True))
    with h5py.File(path) as file:
        accepts, attempts, rising, falling, trips = (
            file[f"exchange_{name}"][:] for name in ("accepts", "attempts", "rising", "falling", "trip_lengths")
        )
    return accepts / attempts, rising / (rising + falling), trips.sum()


@pytest.mark.parametrize(("size", "tolerance"), [(6, 0.01), (16, 0.01), (32, 0.01), (128, 0.03)])
def test_a_pilot_finds_the_exact_ladder(size, tolerance):
    piloted = ladder_of({"heat_capacity": "pilot"}, size=size)
    assert piloted.source == "pilot"
    assert piloted.temperatures == pytest.approx(ladder_of(size=size).temperatures, rel=tolerance)


def test_a_pilot_where_energies_barely_differ():
    hot = {"t_min": 100, "t_max": 1000}
    piloted = ladder_of(hot | {"heat_capacity": "pilot"}, size=8)
    assert piloted.temperatures == pytest.approx(ladder_of(hot, size=8).temperatures, rel=0.02)


def test_a_pilot_warns_only_of_shifts_that_matter_beside_the_rungs_distance():
    def warnings_of(t_max):
        spec, history = LadderSpec(t_min=1, t_max=t_max, count=40, pilot_sweeps=1000), []
        while isinstance(
            step := plan_ladder(spec, LadderSystem(9, None, None, 9), history, weights=False), PilotRequest
        ):
            # C = T**power, with a change from run to run that moves the middle rung by 3%.
            power, t, zeros = 0.24 / np.log(t_max) ** 2 * len(history), step.values, [0] * 32
            energy, variance = t ** (power + 1) / (power + 1), t ** (power + 2)
            history.append(PilotResult(t, step.sweeps, 9, energy, zeros, variance, zeros, zeros, 0))
        return step.warnings

    assert warnings_of(100) == [] and "still moving" in warnings_of(3)[0]


def test_a_pilot_on_a_smaller_lattice():
    piloted = ladder_of({"pilot_size": 8}, size=64)
    assert piloted.temperatures == pytest.approx(ladder_of(size=8).temperatures, rel=0.01)


@pytest.mark.parametrize(
    "model", [{"lattice": "cubic", "size": 8}, {"lattice": "triangular", "size": 24, "coupling": -1}]
)
def test_pilots_settle_where_nothing_is_exact(model):
    first, second = (ladder_of(seed=seed, **model) for seed in (1, 2))
    assert first.temperatures == pytest.approx(second.temperatures, rel=0.015)
    assert not [warning for warning in first.warnings if "pilot" in warning]


def test_predictions_hold_and_better_ladders_make_more_round_trips(tmp_path):
    acceptance, _, cei_trips = measure(tmp_path / "run.h5", "cei", "reversible")
    assert acceptance == pytest.approx(ladder_of(size=20).predicted_acceptance, abs=0.02)
    acceptance, _, balanced_trips = measure(tmp_path / "run.h5", "balanced", "lifted")
    assert np.ptp(acceptance) < 0.05
    assert balanced_trips > 2.5 * cei_trips
    _, up, feedback_trips = measure(tmp_path / "run.h5", "feedback", "lifted")
    assert up == pytest.approx(np.linspace(1, 0, 21), abs=0.05)
    assert feedback_trips > 2 * cei_trips


def test_the_command_prints_the_runs_ladder_on_any_number_of_ranks(tmp_path):
    given = write_input(tmp_path / "in.toml", ising(size=32, ladder=PAPER | {"heat_capacity": "pilot"}))
    printed = json.loads(mpt_command("ladder", given, "--json").stdout)
    assert mpt_command("run", given, "-n", 2, cwd=tmp_path).returncode == 0
    with h5py.File(tmp_path / "in.h5") as file:
        assert file["temperature"][:].tolist() == printed["temperatures"]
