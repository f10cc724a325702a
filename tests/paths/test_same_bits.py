"""Every path gives the same bits on any ranks and across restarts."""

import json

import pytest

import mpt
from mpt.cli.example import examples
from mpt.models.posterior.annealing import Annealing
from tests.driver.jobs import at, run
from tests.paths.test_umbrella import rotor
from tests.support import assert_same_run, ising
from tests.tempering.test_ranks import RUN_ALL, launch_script

PILOTED = {"parameter": "field", "temperature": 1.0, "min": -1, "max": 3, "pilot_sweeps": 2000}
POSTERIOR = {"seed": 3, "model": {"kind": f"{examples()['sinusoid.py']}:posterior"}}
CASES = {
    "field": ising(coupling=-1, ladder=PILOTED, run={"copies": 2}),
    "umbrella": rotor(sweeps=1000),
    "posterior": POSTERIOR | {"ladder": {"pilot_points": 300}, "run": {"sweeps": 1000, "copies": 2}},
    "counted": POSTERIOR | {"ladder": {"pilot_points": 300, "count": 5}, "run": {"sweeps": 10**6, "target_error": 0.3}},
}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    for name, case in CASES.items():
        mpt.run(case, folder / f"{name}.h5")
    return folder


@pytest.mark.mpi
def test_on_three_ranks(unbroken, tmp_path):
    launch_script(3, RUN_ALL, tmp_path, json.dumps(CASES))
    for name in CASES:
        assert_same_run(unbroken / f"{name}.h5", tmp_path / f"{name}.h5")


@pytest.mark.parametrize("name", CASES)
def test_across_stops_in_the_pilot_and_the_run(name, unbroken, tmp_path, monkeypatch):
    def short_epoch(annealing, epoch=Annealing.epoch):
        annealing._chunk = 190
        epoch(annealing)

    monkeypatch.setattr(Annealing, "epoch", short_epoch)
    stops = {"umbrella": [], "field": [("pilot 2", 0)]}.get(name, [("pilot 1", 0), ("pilot 1", 150), ("pilot 1", 151)])
    for stop in (*stops, ("sampling", 50), ("sampling", 300)):
        assert not run(CASES[name], tmp_path / "run.h5", watch=at(*stop)).complete
    assert run(CASES[name], tmp_path / "run.h5").complete
    assert_same_run(unbroken / f"{name}.h5", tmp_path / "run.h5")
