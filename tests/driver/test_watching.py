import json
import os
import re
import resource
import subprocess
import tomllib
import tracemalloc
from pathlib import Path
from unittest.mock import MagicMock

import pytest

import mpt
from mpt.cli import main
from mpt.driver import teams
from mpt.driver.job import Options
from mpt.driver.preview import preview
from mpt.kernels import cache
from tests.driver.jobs import ENDLESS, Killed, at, files, glass, kill, run
from tests.sampling import simulation
from tests.support import assert_same_run, command, ising, mpt_command, write_input


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mpt.driver.preview._TIMED_SECONDS", 0.02)


def test_status_and_analysis_of_a_run_in_progress(capsys):
    def look():
        assert main(["status", "run.h5"]) == 0
        assert main(["status", "run.h5", "--require-complete"]) == 3
        assert main(["analyze", "run.h5"]) == 0
        kill()

    with pytest.raises(Killed):
        run(ising(run=ENDLESS), Path("run.h5"), watch=at("sampling", 1000, look), checkpoint_interval=1e-9)
    text = capsys.readouterr().out
    for words in "unfinished (measurement), running", "of 1,000,000,000,200 sweeps", "sweeps/s", "time left":
        assert words in text


def test_status_of_a_finished_run(capsys):
    run(ising(), Path("run.h5"))
    assert main(["status", "run.h5", "--require-complete", "--json"]) == 0
    status = json.loads(capsys.readouterr().out)
    assert (status["complete"], status["sweeps_done"], status["seconds_left"]) == (True, 2200, 0)
    assert status["sweeps_per_second"] == pytest.approx(2200 / status["seconds"])


def test_status_of_a_job_before_its_first_checkpoint(capsys):
    def look():
        assert main(["status", "run.h5", "--require-complete"]) == 3
        kill()

    with pytest.raises(Killed):
        run(ising(), Path("run.h5"), watch=at("sampling", 1, look))
    assert "starting" in capsys.readouterr().out
    assert main(["status", "run.h5"]) == 2


def test_a_dry_run_prints_an_input_that_runs_and_writes_nothing(tmp_path, capsys):
    write_input(tmp_path / "in.toml", glass(3))
    assert main(["run", "in.toml", "--dry-run", "-n", "4", "--set", "model.size=6"]) == 0
    assert files() == ["in.toml"]
    text = capsys.readouterr().out
    resolved = tomllib.loads(text)
    assert (resolved["model"]["size"], resolved["run"]["exchange"]) == (6, "lifted")
    assert re.search(r"ranks +4 of the 24", text)
    run(resolved, tmp_path / "printed.h5")
    run(glass(3), tmp_path / "given.h5", overrides=["model.size=6"])
    assert_same_run("printed.h5", "given.h5")
    assert Path("given.h5").stat().st_size < preview(resolved, Options(), 1).needs.file_bytes


def test_a_dry_run_runs_no_pilot_and_draws_no_seed(tmp_path, capsys):
    ladder = {"t_min": 1.0, "t_max": 3.0, "count": 7, "heat_capacity": "pilot"}
    write_input(tmp_path / "in.toml", ising(seed=None, ladder=ladder))
    assert main(["run", "in.toml", "--dry-run"]) == 0
    output = capsys.readouterr()
    assert "seed" not in tomllib.loads(output.out) and not output.err
    assert "7 rungs, which pilots will place" in output.out


def test_a_dry_run_of_a_finished_run_has_no_time_left():
    run(ising(), Path("run.h5"))
    assert preview(ising(), Options(), 1).seconds == 0
    assert preview(ising(run=ENDLESS), Options(), 1).seconds > 3600


def test_a_ranks_memory_does_not_grow_with_the_other_ranks_replicas():
    few, many = (ising(size=64, ladder=[1 + rung / 100 for rung in range(rungs)]) for rungs in (4, 400))
    assert preview(few, Options(), 2).needs.rank_bytes == preview(many, Options(), 200).needs.rank_bytes


HUGE = ising(size=16384, coupling="gaussian", ladder={"t_min": 1.0, "t_max": 3.0, "count": 999}, run={"copies": 64})


@pytest.mark.parametrize("arguments", [["run"], ["run", "--dry-run"], ["ladder"]])
def test_what_cannot_fit_is_refused_with_the_estimate(tmp_path, capsys, monkeypatch, arguments):
    monkeypatch.setattr("mpt.driver.estimate.machine_bytes", lambda: 2**34)
    write_input(tmp_path / "in.toml", HUGE)
    assert main([*arguments, "in.toml"]) == 2
    assert re.search(r"needs about [\d,.]+ GiB .* has 16.0 GiB", capsys.readouterr().err)
    assert files() == ["in.toml"]


def test_what_cannot_fit_under_ulimit_is_refused_before_numba_loads(tmp_path):
    write_input(tmp_path / "in.toml", ising(size=8192))
    done = subprocess.run(
        command("run", "in.toml"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 2
    assert "ulimit -v allows 1.0 GiB" in done.stderr
    assert "numba" not in done.stderr


def test_doctor_names_each_problem_with_its_cure(tmp_path):
    (tmp_path / "file").touch()
    broken = {"MPI4PY_LIBMPI": str(tmp_path / "libmpi.so"), "MPT_CACHE_DIR": str(tmp_path / "file" / "cache")}
    done = mpt_command("doctor", "-o", "nowhere", env=broken)
    assert (done.returncode, done.stderr) == (1, "")
    for words in "no MPI library", "mpich extra", "set MPT_CACHE_DIR", "nowhere: cannot write", " bits ":
        assert words in done.stdout


def test_the_templates_are_listed_and_parse(capsys):
    main(["example"])
    listed = capsys.readouterr().out
    for name in "one-node", "several-nodes", "requeue", "array":
        assert re.search(rf"^{name} +Slurm: ", listed, re.MULTILINE)
        subprocess.run(["bash", "-n", Path(mpt.__file__).parents[1] / "jobs" / f"{name}.sbatch"], check=True)


def test_code_compiles_though_the_cache_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MPT_CACHE_DIR", str(tmp_path / "file" / "cache"))
    monkeypatch.setattr(cache, "_folder", cache._folder.__wrapped__)
    assert cache.jit(lambda x: x + 1)(1) == 2
    assert files() == ["file"]


@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc"])
def test_a_full_or_damaged_cache_only_costs_a_compilation(tmp_path, monkeypatch, damaged):
    def found_in_cache():
        compiled = cache.jit(lambda x: x + 1)
        assert compiled(1) == 2
        return bool(compiled.stats.cache_hits)

    monkeypatch.setattr(cache, "_folder", lambda: tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        found_in_cache()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not found_in_cache()
    next(tmp_path.rglob(damaged)).write_bytes(b"")
    assert [found_in_cache(), found_in_cache()] == [False, True]


def test_compiling_for_a_node_needs_few_replicas(monkeypatch):
    plans, two_ranks = [], MagicMock(size=2)
    monkeypatch.setattr(teams, "Simulation", lambda plan, *_: plans.append(plan) or MagicMock())
    teams.compile_once(two_ranks, simulation(glass(1, copies=64)).plan)
    assert [plan.replicas for plan in plans] == [4]


@pytest.mark.parametrize("shape", [{"lattice": "chain", "size": 2**18}, {"size": 512}])
def test_a_lattices_memory_is_near_its_estimate(shape):
    simulation(ising(**shape | {"size": 6}))  # which compiles
    tracemalloc.start()
    try:
        model = simulation(ising(**shape)).plan.model
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0.5 < peak / model.memory(4) < 1.3
