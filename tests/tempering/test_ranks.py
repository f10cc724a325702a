"""The same bits on any number of ranks, under a real launcher."""

import json
from pathlib import Path

import pytest

import mpt
from mpt.parallel.launch import ranks_of
from tests.support import assert_same_run, ising, mpt_command, write_input

pytestmark = pytest.mark.mpi

CASES = {
    "lifted": ising(size=20, ladder={"t_min": 0.1, "t_max": 10, "count": 21}, run={"snapshots": 2}),
    "reversible": ising(size=5, field=0.2, run={"exchange": "reversible"}),
    "random-pair": ising(coupling="gaussian", run={"exchange": "random-pair", "copies": 2}),
    "connected": ising(coupling="gaussian", field=0.5, run={"copies": 5}),
    "auto": ising(size=48, ladder=[2.2, 2.27, 2.3, 2.35], run={"warmup": 1000}),
    "swendsen-wang": ising(size=9, field=0.1, run={"clusters": "swendsen-wang"}),
    "wolff": ising(coupling="gaussian", run={"clusters": "wolff", "warmup": 400}),
    "target-error": ising(run={"target_error": 0.05, "sweeps": 10**9}),
    "campaign": ising(coupling="bimodal", samples=2, run={"copies": 3}),
    "pilot": ising(size=3, coupling=-1, ladder={"t_min": 1, "t_max": 3, "count": 4, "pilot_sweeps": 2000}),
    "simulated": ising(run={"method": "simulated-tempering", "walkers": 7, "snapshots": 2}),
    "sabo2008": ising(run={"protocol": "sabo2008", "exchange": "random-pair"}),
    "target": ising(size=8, coupling="bimodal", run={"target_energy": -70, "sweeps": 10**9}),
}
RUN_ALL = "import json, sys, mpt\nfor name, case in json.loads(sys.argv[1]).items(): mpt.run(case, name + '.h5')"


def launch_script(ranks, text, folder, *arguments):
    """Run a script in `folder` on several ranks, and return what it printed."""
    (folder / "script.py").write_text(f"import os\nos.chdir({str(folder)!r})\n{text}")
    with ranks_of(ranks, "script", *arguments, PYTHONPATH=f"{folder}:{Path(mpt.__file__).parents[1]}") as launcher:
        output, _ = launcher.communicate(timeout=200)
    assert launcher.returncode == 0
    return output


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    for name, case in CASES.items():
        mpt.run(case, folder / f"{name}.h5")
    return folder


@pytest.mark.parametrize("ranks", [2, 3])
def test_every_kind_of_run(ranks, alone, tmp_path):
    launch_script(ranks, RUN_ALL, tmp_path, json.dumps(CASES))
    for name in CASES:
        assert_same_run(alone / f"{name}.h5", tmp_path / f"{name}.h5")


def test_one_replica_a_rank_and_an_idle_rank(alone, tmp_path):
    done = mpt_command("run", write_input(tmp_path / "in.toml", CASES["lifted"]), "-n", 22, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("21 of the 22 ranks") == 1
    assert_same_run(alone / "lifted.h5", tmp_path / "in.h5")


TRAFFIC = """
import numpy as np
from mpt.models.ising.spec import IsingSpec
from mpt.tempering.spec import RunSpec
from mpt.parallel.post import BYTES, MESSAGES
from mpt.parallel.team import world
from mpt.tempering.budget import PILOT
from mpt.tempering.plan import Plan
from mpt.tempering.simulation import Simulation

team, found = world(), []
for size in 4, 256:
    model = IsingSpec(lattice="square", size=size, coupling=0.0).build()
    plan = Plan(model, model.system, RunSpec(600, 0, 1), np.array([1.0, 2, 3]), None, 1)
    simulation = Simulation(plan, team, 0, {}, PILOT)
    while not simulation.finished:
        simulation.epoch()
    found.append(team.total(simulation.method.post.counts[[MESSAGES, BYTES]]).tolist())
if team.root:
    print(found)
"""


def test_messages_do_not_grow_with_the_lattice(tmp_path):
    """In each round of three replicas one pair swaps: two energies, one piece of news, one handover."""
    assert json.loads(launch_script(3, TRAFFIC, tmp_path)) == [[4 * 600, 16 * 4 * 600]] * 2
