"""A failure on one rank ends all of them with one message, wherever it comes."""

import subprocess
from pathlib import Path

import pytest

from mpt.parallel.launch import ranks_of
from tests.support import ising, mpt_command, write_input

pytestmark = pytest.mark.mpi

MODEL = """
import os, sys
import mpt
from mpt.parallel.environment import launcher_rank

class Odd(BaseException):
    def __str__(self):
        raise ValueError

class Unsendable(mpt.InputError):
    def __init__(self, first, second):
        super().__init__(f"{first} {second}")

def trip(place):
    '''BREAK holds a rank, a place, how many calls pass first, and what to do then.'''
    rank, where, passes, action = os.environ["BREAK"].split(maxsplit=3)
    if (int(rank), where) == (launcher_rank(), place):
        os.environ["BREAK"] = f"{rank} {where} {int(passes) - 1} {action}"
        if int(passes) <= 0:
            exec(action)

trip("import")

class Spring(mpt.Model):
    sites, observables = 1, ["position"]

    def __init__(self):
        trip("constructor")

    def initial(self, rng):
        trip("initial")
        return rng.normal(size=1)

    def energy(self, state):
        trip("energy")
        return state[0] ** 2 / 2

    def position(self, state):
        trip("position")
        return state[0]

    def sweep(self, state, beta, rng):
        trip("sweep")
        before = state[0] ** 2 / 2
        state[0] = rng.normal() / beta**0.5
        return state[0] ** 2 / 2 - before
"""

PILOTED = {"t_min": 1.0, "t_max": 2.0, "count": 3}


@pytest.fixture(autouse=True)
def model_and_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{Path(__file__).parents[2]}")
    Path("spring.py").write_text(MODEL)
    write_input(Path("run.toml"), ising(ladder=PILOTED) | {"model": {"kind": "spring.py:Spring"}})


def on_ranks(count, module, *arguments, **variables):
    with ranks_of(count, module, *arguments, stderr=subprocess.PIPE, **variables) as launcher:
        output, errors = launcher.communicate(timeout=120)
    return launcher.returncode, output.decode(), errors.decode()


def script_on_ranks(count, text, **variables):
    Path("script.py").write_text(text)
    return on_ranks(count, "script", **variables)


EVERY_CALL = """
import os
import mpt
from mpt.config import load_input
from mpt.driver.job import Options, run_job
from mpt.driver.ladder import build_ladder
from mpt.driver.preview import preview
from mpt.parallel.team import world

short = ["run.sweeps=20", "run.warmup=0"]
jobs = {
    "run": lambda: run_job("run.toml", Options(overrides=[*short, "ladder.method=linear"], overwrite=True)),
    "pilot": lambda: build_ladder(load_input("run.toml")),
    "dry run": lambda: preview("run.toml", Options(overwrite=True), 1),
}
places = {"import": 1, "constructor": 1, "initial": 16, "energy": 6, "sweep": 6, "position": 2}
for name, job in jobs.items():
    for rank in range(world().size):
        for place, calls in places.items():
            for passes in range(calls):
                os.environ["BREAK"] = f"{rank} {place} {passes} raise OSError('snapped')"
                try:
                    said = job() and ""
                except (mpt.InputError, mpt.RunError) as error:
                    said = str(error)
                tripped = world().broadcast(int(os.environ["BREAK"].split()[2]) < 0, rank)
                assert world().gather(bool(said and "OSError: snapped" in said)) == [tripped] * world().size
                if not tripped:
                    break
                if world().root:
                    print(name, rank, place, flush=True)
"""


def test_every_early_call_of_a_model_may_fail_on_any_one_rank():
    status, output, errors = script_on_ranks(2, EVERY_CALL)
    assert status == 0, errors
    for job in "run", "pilot":
        for place in "import", "constructor", "initial", "energy", "sweep", "position":
            assert f"{job} 0 {place}" in output and f"{job} 1 {place}" in output
    assert "dry run 1 initial" in output and "dry run 0 sweep" in output


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("1 initial 0 1 / 0", 2, "ZeroDivisionError"),
        ("1 initial 0 raise Unsendable('no', 'good')", 2, "no good"),
        ("1 sweep 3 sys.exit(0)", 1, "SystemExit: 0"),
        ("0 position 3 raise Odd", 1, "Odd"),
        ("1 sweep 3 os._exit(0)", 1, "a rank was killed"),
    ],
)
def test_the_command_says_it_once(fault, status, words):
    done = mpt_command("run", "run.toml", "-n", 2, env={"BREAK": fault})
    usual = "    ", "mpt: H = "
    said = [line for line in done.stderr.splitlines() if not line.startswith(usual) and "% done" not in line]
    assert (done.returncode, done.stdout, len(said)) == (status, "", 1), done.stderr
    assert words in said[0]


@pytest.mark.parametrize(("command", "rank"), [("ladder", 1), ("check", 0)])
def test_other_commands_under_a_launcher_say_it_once(command, rank):
    status, _, errors = on_ranks(2, "mpt", command, "run.toml", BREAK=f"{rank} initial 0 1 / 0")
    assert status == 2
    assert errors.count("ZeroDivisionError") == 1 and "Traceback" not in errors


def test_a_script_says_it_once():
    status, _, errors = script_on_ranks(3, "import mpt\nmpt.run('run.toml')", BREAK="1 initial 0 1 / 0")
    assert status != 0
    assert errors.count("InputError: ") == 1 and "ZeroDivisionError" in errors


@pytest.mark.parametrize("ending", ["1 / 0", "MPI.Finalize(); sys.exit()"])
def test_a_script_that_ends_on_one_rank_ends_on_all(ending):
    text = "import sys, mpt\nfrom mpi4py import MPI\nfrom mpt.parallel.team import world\n"
    status, _, errors = script_on_ranks(2, f"{text}if world().rank: {ending}\nmpt.run('run.toml')")
    assert status != 0
    assert errors.count("RunError: the program ended on rank 1") == 1


TEAMS = """
from contextlib import suppress
import mpt
from mpt.parallel.team import world

def work(trip):
    with team.together():
        trip()
        with suppress(mpt.RunError), team.together():  # catching another rank's failure does not hide it
            team.gather(0)
        trip()
        with team.split(None if team.rank == 3 else team.rank % 2) as part:
            trip()
            if part:
                with part.together(), part.stream(0) as values:
                    trip()
                    list(values)
                trip()
                part.broadcast(0)
        trip()
        team.deal([0] * team.size)

team = world()
for rank in range(team.size):
    for passes in range(4 if rank == 3 else 6):
        calls = iter(range(9))
        def trip():
            if team.rank == rank and next(calls) == passes:
                raise mpt.RunError(f"{rank} {passes}")
        try:
            said = work(trip)
        except mpt.RunError as error:
            said = str(error)
        assert team.gather(said) == [f"{rank} {passes}"] * team.size
"""


def test_a_failure_reaches_ranks_that_wait_deeper_or_in_a_part_of_the_team():
    status, _, errors = script_on_ranks(4, TEAMS)
    assert status == 0, errors


ONE_TEAM_STOPS = """
import os, signal
import mpt
from mpt.parallel.team import world
from spring import Spring

class Random(Spring):
    def disorder(self, rng):
        return {"unused": rng.normal(size=1)}

def campaign(sweeps, output):
    tables = {"model": {"kind": Random(), "samples": 2}, "ladder": {"temperatures": [1.0]}}
    try:
        return mpt.run(tables | {"seed": 1, "run": {"sweeps": sweeps, "warmup": 0}}, output, overwrite=True).complete
    except mpt.RunError:
        return "failed"

for output in False, "run.h5":
    for action in "1 / 0", f"os.kill(os.getpid(), {signal.SIGUSR1:d})":
        os.environ["BREAK"] = f"1 sweep 500 os.environ['BREAK'] = '0 nowhere 0 pass'; {action}"
        found = world().gather((campaign(10**12, output), campaign(1000, output)))
        if world().root:
            print(*set(found))
"""


def test_one_team_stops_the_others_with_or_without_a_file_and_the_next_run_is_whole():
    status, output, errors = script_on_ranks(2, ONE_TEAM_STOPS, BREAK="0 nowhere 0 pass")
    assert (status, output.splitlines()) == (0, ["('failed', True)", "(False, True)"] * 2), errors
