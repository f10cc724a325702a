"""The warning that fewer ranks would be faster: its rule on numbers, and the whole under a launcher."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from mpt.driver.fewer_ranks import Layout, Usage, advise, computing, warning
from mpt.parallel.cores import Clocks, Machine, machines
from mpt.parallel.launch import ranks_of
from tests.driver.jobs import ENDLESS, glass, started, toy
from tests.support import ising, write_input
from tests.tempering.test_ranks import launch_script

MICRO = 1e-6
SHORT, FEW_CORES, BUSY = "too short", "they have only", "other programs"


def usage(ranks, cores, round_time, work, others=0.0, replicas=21):
    """Times are in microseconds."""
    return Usage(ranks, replicas, round_time * MICRO, work * MICRO, cores, others)


@pytest.mark.parametrize(
    ("layout", "measured", "ranks", "causes"),
    [
        (Layout(2, 2), usage(2, 2, 2.4, 0.9), 1, [SHORT]),
        (Layout(21, 21), usage(21, 64, 30, 12), 1, [SHORT]),
        (Layout(3, 2), usage(3, 2, 40, 8), 1, [FEW_CORES, SHORT]),
        (Layout(3, 2), usage(3, 2, 410, 520), 2, [FEW_CORES]),
        (Layout(21, 8), usage(21, 8, 2000, 5000), 7, [FEW_CORES]),  # eight would leave three replicas on some rank too
        (Layout(4, 1), usage(4, 1, 7000, 5000), 1, [FEW_CORES]),
        (Layout(3, 2), usage(3, 2, 400, 20, others=2), 1, [FEW_CORES, BUSY]),
        (Layout(3, 2), usage(3, 2, 900, 520, others=2), 2, [FEW_CORES, BUSY]),
        (Layout(4, 4), usage(4, 4, 3000, 5000, others=1), 3, [BUSY]),
        (Layout(12, 12, teams=4), usage(3, 3, 5, 1), 4, [SHORT]),
    ],
)
def test_slow_runs_get_the_better_number_and_the_cause(layout, measured, ranks, causes):
    advice = advise(layout, measured)
    assert advice.ranks == ranks
    assert len(advice.causes) == len(causes) and all(map(str.__contains__, advice.causes, causes))


@pytest.mark.parametrize(
    ("layout", "measured"),
    [
        pytest.param(Layout(2, 2), usage(2, 2, 280, 520), id="large lattices"),
        pytest.param(Layout(2, 2), usage(2, 2, 7.5, 8), id="no gain and no loss"),
        pytest.param(Layout(16, 16), usage(16, 16, 1000, 1500), id="one hot rung does most of the work"),
        pytest.param(Layout(2, 2), usage(2, 2, 5e6, 5e6), id="one rank compiles"),
        pytest.param(Layout(64, 64), usage(64, 64, 60, 100, replicas=64), id="a slow network, but faster than one"),
        pytest.param(Layout(2, 2), usage(2, 2, 700, 520, others=2), id="busy cores, where one would be slower"),
        pytest.param(Layout(4, 4), usage(4, 64, 160, 520, others=40), id="a busy machine with cores to spare"),
        pytest.param(Layout(3, 2), usage(3, 2, 2e5, 3e5, replicas=3), id="three replicas on two cores"),
    ],
)
def test_ranks_that_pay_get_no_warning(layout, measured):
    assert advise(layout, measured) is None


def test_the_words():
    layout = Layout(3, 2)
    assert warning(layout, advise(layout, usage(3, 2, 1200, 20, others=2))) == (
        "3 ranks make this run slower: they have only 2 cores; other programs are using their cores. "
        "On 1 rank it would go about 30 times as fast. If you stop it, it can continue on any number of ranks"
    )


@pytest.mark.parametrize(
    ("running", "queued", "messaging", "expected"),
    [(10, 0, 6, 4), (5, 5, 0, 5), (0, 0, 1, 9)],
    ids=["spinning", "without a core", "a model that sleeps"],
)
def test_work_is_neither_waiting_nor_queueing(running, queued, messaging, expected):
    assert computing(Clocks(10, running, queued, 0), messaging) == expected


def test_a_machines_cores_are_those_of_its_working_ranks():
    class Pinned:
        def gather(self, _):
            return [("a", {0}), ("a", {1}), ("b", {4, 5}), None, ("b", {4, 5}), ("b", {4, 5})]

    assert machines(Pinned()) == {"a": Machine(2, {0, 1}), "b": Machine(3, {4, 5})}


@pytest.fixture
def one_core(tmp_path, monkeypatch):
    """Whatever else the machine does, ranks that share one core cannot pay."""
    if not hasattr(os, "sched_setaffinity"):
        pytest.skip("needs affinity masks")
    monkeypatch.chdir(tmp_path)
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


SMALL = ising(run=ENDLESS | {"sweeps_per_round": 1, "warmup": 0})
WARNED = "3 ranks make this run slower: they have only 1 core"


def first_warning(stream):
    """`--max-time` ends the stream if none comes."""
    return next((line for line in stream if "warning" in str(line)), "none")


@pytest.mark.mpi
def test_the_command_warns_as_it_runs(one_core):
    with started("run", write_input(Path("in.toml"), SMALL), "-n", 3, "--max-time", "150s") as job:
        said = first_warning(job.process.stderr)
        job.process.send_signal(signal.SIGINT)
        assert job.finish(60)[0] == 0
    assert said.startswith(f"mpt: warning: {WARNED}") and "On 1 rank " in said


@pytest.mark.mpi
def test_so_it_does_under_a_launcher(one_core):
    arguments = "run", str(write_input(Path("in.toml"), SMALL)), "--max-time", "150s"
    with ranks_of(3, "mpt", *arguments, stderr=subprocess.PIPE) as launcher:
        assert WARNED in str(first_warning(launcher.stderr))


# Each run lasts for enough epochs, and enough time, to be reviewed several times.
SCRIPT = """
import json, logging, os, signal, sys, time
from mpt.driver import fewer_ranks
from mpt.driver.job import Options, run_job

fewer_ranks._FIRST_SECONDS = 0.02
for name, values in json.loads(sys.argv[1]).items():
    logging.basicConfig(stream=sys.stdout, format=name + ": %(message)s", force=True)
    os.environ["TOY_PAUSE"], times = "0.02", []

    def watch(_):
        times.append(time.monotonic())
        if len(times) > 10 and times[-1] > times[0] + 0.8:
            signal.raise_signal(signal.SIGUSR1)

    run_job(values, Options(False if name == "small" else None, overwrite=True, watch=watch))
"""


@pytest.mark.mpi
def test_a_script_is_warned_once_and_only_where_ranks_cost(one_core):
    pilot = {"t_min": 1, "t_max": 3, "count": 4, "pilot_sweeps": 10**9}
    cases = {
        "small": SMALL,
        "campaign": glass(3, **ENDLESS),
        "pilot": ising(size=3, coupling=-1, ladder=pilot),
        "sleeping": toy(run=SMALL["run"]),
    }
    said = launch_script(3, SCRIPT, Path.cwd(), json.dumps(cases)).decode()
    (line,) = (line for line in said.splitlines() if "slower" in line)
    assert line.startswith(f"small: {WARNED}")
