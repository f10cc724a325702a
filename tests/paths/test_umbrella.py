"""Umbrella windows, against profiles that are known."""

import json
from pathlib import Path

import numpy as np
import pytest

import mpt
from mpt.cli import main
from mpt.cli.example import examples
from tests.driver.jobs import toy
from tests.support import write_input


def rotor(name="Rotor", sweeps=20_000, **model):
    ladder = {"parameter": "umbrella", "temperature": 0.8, "stiffness": 14, "min": -3.14159, "max": 3.14159}
    return {
        "seed": 2,
        "model": {"kind": f"{Path(__file__).with_name('rotor.py')}:{name}"} | model,
        "ladder": ladder | {"period": 2 * np.pi, "count": 12},
        "run": {"sweeps": sweeps, "warmup": 300, "sweeps_per_round": 2},
    }


def deviations(profile, free_energy):
    exact = free_energy(profile.coordinate) - free_energy(profile.reference)
    return (profile.free_energy.mean - exact) / (profile.free_energy.error + 1e-12)


def turning(angle):
    return (3 * np.cos(2 * angle) + np.sin(angle)) / 0.8


def test_the_double_well_through_the_command(tmp_path, capsys):
    path = str(tmp_path / "well.h5")
    assert main(["run", str(examples()["double-well"]), "-o", path, "--set", "run.sweeps=400000"]) == 0
    assert capsys.readouterr().out.split()[0] == "centre"
    result = mpt.load(path)
    profile = result.profile
    assert result.warnings == []
    assert profile.coordinate[0] < -1.2 < 1.2 < profile.coordinate[-1]
    assert abs(deviations(profile, lambda x: 20 * (x * x - 1) ** 2)).max() < 4
    assert profile.free_energy.error.max() < 0.05
    assert main(["analyze", path, "--profile", "--report", str(tmp_path / "well.html")]) == 0
    assert "\nx,free_energy,free_energy_error\n" in capsys.readouterr().out
    assert main(["analyze", path, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["parameter"], found["profile"]["coordinate"]) == ("umbrella", profile.coordinate.tolist())


def test_a_periodic_coordinate_and_its_windows_averages():
    result = mpt.run(rotor(), False)
    profile = result.profile
    assert result.warnings == []
    assert len(profile.coordinate) * profile.width == pytest.approx(2 * np.pi)
    assert abs(deviations(profile, turning)).max() < 4
    offsets = np.linspace(-np.pi, np.pi, 2001)
    for found in result, result.at([-3.0, 0.1]):
        angles = found.values[:, None] + offsets
        energies = 0.8 * turning(angles) + 7 * offsets**2
        weights = np.exp(-energies / 0.8) / np.exp(-energies / 0.8).sum(1, keepdims=True)
        for name, values in ("angle", angles), ("energy", energies):
            assert (abs(found[name].mean - (weights * values).sum(1)) < 4 * found[name].error).all()


def test_a_discrete_coordinate_keeps_its_levels():
    profile = mpt.run(rotor("Clock"), False).profile
    assert (profile.width, len(profile.coordinate)) == (0, 12)
    assert abs(deviations(profile, turning)).max() < 4


@pytest.mark.parametrize("keys", [{"spacing": 0.002}, {"spacing": 0.0035}, {"wall": -0.107}])
def test_close_levels_and_walls_leave_a_flat_profile_flat(keys):
    ladder = {"parameter": "umbrella", "temperature": 1, "stiffness": 1 / 0.06**2, "min": -0.15, "max": 0.15}
    profile = mpt.run(rotor("Flat", 1_000_000, **keys) | {"ladder": ladder}, False).profile
    assert abs(deviations(profile, np.zeros_like)).max() < 4.5
    assert np.median(profile.free_energy.error) < 0.01


def test_a_sweep_that_mistakes_the_bias_gets_no_error_bars_and_fails_the_check(tmp_path, capsys):
    result = mpt.run(rotor(bias=0.5), False)
    assert np.isnan(result.profile.free_energy.error).all()
    assert any("window.bias" in text for text in result.warnings)
    assert main(["check", str(write_input(tmp_path / "in.toml", rotor(bias=0.5))), "--seconds", "3"]) == 1
    assert "windows        FAILED" in capsys.readouterr().out


def test_the_profile_stops_at_a_gap():
    values = rotor(sweeps=4000)
    values["ladder"] = {"parameter": "umbrella", "temperature": 0.8, "stiffness": 100, "values": [1.0, 1.1, 3.0]}
    result = mpt.run(values, False)
    assert result.profile.coordinate.max() < 1.5
    assert any("the profile ends after the window at centre = 1.1" in text for text in result.warnings)


def test_the_same_model_runs_at_temperatures_with_no_bias():
    result = mpt.run(rotor() | {"ladder": {"temperatures": [0.8, 3.0]}}, False)
    energies = 0.8 * turning(np.linspace(0, 2 * np.pi, 1000, endpoint=False))
    expected = np.average(energies, weights=np.exp(-energies / 0.8))
    assert abs(result["energy"].mean[0] - expected) < 4 * result["energy"].error[0]


def test_bad_windows():
    with pytest.raises(mpt.InputError, match="needs a `coordinate`"):
        mpt.run(rotor() | {"model": toy()["model"]}, False)
    with pytest.raises(mpt.InputError, match="come round again"):
        mpt.run(rotor(), False, overrides=["ladder.max=4"])
    with pytest.raises(mpt.InputError, match="a model of your own"):
        mpt.run(rotor() | {"model": {"lattice": "chain", "size": 4}}, False)
