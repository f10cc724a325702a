"""What more ranks gain and cost. Ranks beyond the machine's cores only show message counts and progress."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.timing import mpt_command, sweep_rates
from mpt.models.ising.spec import IsingSpec
from mpt.parallel.launch import ranks_of
from mpt.parallel.post import BYTES, MESSAGES
from mpt.parallel.team import world
from mpt.runfile import open_run
from mpt.tempering.budget import FIRST_SAMPLE
from mpt.tempering.plan import Plan
from mpt.tempering.simulation import Simulation
from mpt.tempering.spec import RunSpec

HEADERS = ("measurement", "value")
DEMO = Path(__file__).resolve().parents[1] / "inputs" / "ising20.toml"


def side_by_side(jobs, ranks):
    """The combined updates a nanosecond of whole runs at L = 256 with 22 rungs, started together."""
    settings = ["--set=model.size=256", "--set=ladder.count=22", "--set=run.warmup=0"]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{job}.h5") for job in range(jobs)]
        command = mpt_command("run", DEMO, "-n", ranks, *settings, f"--set=run.sweeps={80_000 * ranks}", "-o")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        for process in [subprocess.Popen([*command, path], **quiet) for path in paths]:
            process.wait()
        total = 0.0
        for path in paths:
            with open_run(path) as run:
                total += run.timing["updates_per_second"] / 1e9
        return total


def rounds_on(ranks, rungs, size, sweeps_per_round, rounds):
    """Microseconds a round, and the busiest rank's messages and bytes a round."""
    with ranks_of(ranks, __name__, *map(str, (rungs, size, sweeps_per_round, rounds))) as launcher:
        return json.loads(launcher.communicate(timeout=600)[0])


def _on_each_rank(rungs, size, sweeps_per_round, rounds):
    team, model = world(), IsingSpec(lattice="square", size=size).resolved(1).build()
    run = RunSpec(rounds * sweeps_per_round, 0, sweeps_per_round)
    plan = Plan(model, model.system, run, np.geomspace(1.5, 4, rungs), None, 1)
    simulation = Simulation(plan, team, 0, {}, FIRST_SAMPLE)
    simulation.epoch()
    began = time.perf_counter()
    while not simulation.finished:
        simulation.epoch()
    costs = [1e6 * (time.perf_counter() - began), *simulation.method.post.counts[[MESSAGES, BYTES]]]
    costs = team.largest(np.array(costs)) / rounds
    if team.root:
        print(costs.tolist())


def cold_over_hot(**model):
    from benchmarks.rates import kernel_timer

    built = IsingSpec(lattice="square", **model).resolved(1).build()
    cold, hot = sweep_rates(*(kernel_timer(built, np.full(16, temperature), 1) for temperature in (0.1, 10)))
    return hot / cold


def rows():
    side_by_side(1, 1)  # compiles
    shares = [side_by_side(1, 2) / side_by_side(2, 1) for _ in range(5)]
    yield "L = 256, 22 rungs: two ranks over two independent runs, median of five", statistics.median(shares)
    alone, apart = (min(rounds_on(ranks, 2, 4, 1, 10**6)[0] for _ in range(2)) for ranks in (1, 2))
    yield "two replicas of 4×4, 1 sweep a round: µs a round on one rank", alone
    yield "the same on two ranks, where every other round is an exchange", apart
    yield ("µs that an exchange between two ranks adds, with its share of the epoch's sums", 2 * (apart - alone))
    for ranks in 4, 8, 21:
        taken, messages, size = rounds_on(ranks, ranks, 20, 10, 4000)
        yield f"{ranks} ranks, one 20×20 replica each: the busiest rank's messages a round", messages
        yield f"{ranks} ranks: its bytes a round", size
    yield "21 ranks on this machine's cores: rounds a second", 1e6 / taken
    yield "a sweep's time at T = 0.1 over that at T = 10, packed kernel", cold_over_hot(size=256)
    yield "the same, general kernel", cold_over_hot(size=32, coupling="gaussian")


if __name__ == "__main__":
    _on_each_rank(*map(int, sys.argv[1:]))
