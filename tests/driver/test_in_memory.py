"""`output=False` writes nothing, and gives what a run with a file gives."""

import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest

import mpt
from mpt.parallel.launch import ranks_of
from tests.driver.jobs import ENDLESS, files, glass, toy
from tests.support import ising

PILOT = {"t_min": 1.5, "t_max": 4, "count": 4, "pilot_sweeps": 1000}
INPUTS = {
    "single": ising(run={"snapshots": 2}),
    "campaign": glass(5),
    "pilot": ising(lattice="triangular", ladder=PILOT),
    "simulated": ising(run={"method": "simulated-tempering", "walkers": 3}),
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def numbers(result):
    middle = result.at([result.temperatures[1:3].mean()])
    estimates = {name: (result[name].mean, result[name].error) for name in result.observables}
    first = dataclasses.asdict(result.runs[0].first)
    return result.temperatures, estimates, middle["energy"].mean, middle["energy"].error, first, result.warnings


@pytest.mark.parametrize("name", INPUTS)
def test_it_equals_the_run_with_a_file(name):
    result = mpt.run(INPUTS[name], output=False)
    assert files() == []
    np.testing.assert_equal(numbers(result), numbers(mpt.run(INPUTS[name])))
    assert result.complete


def test_a_run_file_in_the_folder_is_neither_continued_nor_replaced(tmp_path):
    mpt.run(ising(seed=2))
    before = (tmp_path / "run.h5").read_bytes()
    assert mpt.run(ising(seed=3), output=False, overwrite=True).runs[0].header.input.seed == 3
    assert (tmp_path / "run.h5").read_bytes() == before


@pytest.mark.mpi
def test_every_rank_gets_the_result_of_one_rank(tmp_path, monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    with ranks_of(2, __spec__.name) as launcher:
        launcher.communicate(timeout=180)
    assert (launcher.returncode, files()) == (0, ["0", "1"])
    alone = [numbers(mpt.run(values, output=False)) for values in INPUTS.values()]
    for rank in "01":
        np.testing.assert_equal(pickle.loads((tmp_path / rank).read_bytes()), alone)


@pytest.mark.parametrize(
    "values",
    [ising(run=ENDLESS), glass(3, **ENDLESS), toy(ladder=PILOT | {"pilot_sweeps": 10**12})],
    ids=["single", "campaign", "pilot"],
)
def test_max_time_gives_the_result_so_far(values):
    result = mpt.run(values, output=False, max_time=0.5)
    assert files() == []
    assert not result.complete
    assert np.isfinite(result["energy"].mean).all()


@pytest.mark.parametrize("name", ["single", "campaign"])
def test_it_has_a_report(name, tmp_path):
    mpt.run(INPUTS[name], output=False).report("report.html")
    assert files() == ["report.html"]
    assert "<img" in (tmp_path / "report.html").read_text()


if __name__ == "__main__":
    from mpt.parallel.team import world

    found = [numbers(mpt.run(values, output=False)) for values in INPUTS.values()]
    Path(str(world().rank)).write_bytes(pickle.dumps(found))
