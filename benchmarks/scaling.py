"""What more ranks gain and cost. Ranks beyond the machine's cores only show message counts and progress."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.rates import built, graph, kernel_timer, lattice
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
LATENCY, PROJECTED = 2.0, (16, 256, 4096)  # in microseconds, assumed; and the ranks that are projected
DEMO = Path(__file__).resolve().parents[1] / "inputs" / "ising20.toml"


def squares(ranks):
    return DEMO, "model.size=256", "ladder.count=22", f"run.sweeps={40_000 * ranks}"


def glasses(ranks):
    """One replica on each rank."""
    model = "model.lattice=cubic", "model.size=16", "model.coupling=gaussian"
    return None, *model, f"ladder.temperatures={[1.2, 1.23][:ranks]}", "run.sweeps=6e5"


def side_by_side(case, jobs, ranks):
    """The combined updates a nanosecond of whole runs of local moves, started together."""
    source, *settings = case(ranks)
    settings = [f"--set={setting}" for setting in (*settings, "run.warmup=0", "run.clusters=none")]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{job}.h5") for job in range(jobs)]
        (empty := Path(folder, "empty.toml")).write_text("seed = 1")
        command = mpt_command("run", source or empty, "-n", ranks, *settings, "-o")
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


def sweep_times(table, temperatures):
    """Microseconds for one replica's ten sweeps, at each temperature."""
    model = built(table)
    return 1e7 / sweep_rates(*(kernel_timer(model, np.array([each])) for each in temperatures))


def projection(name, table, temperatures):
    """With a replica a rank, a round takes the slowest rung's sweeps, three messages and a share of a meeting."""
    times = sweep_times(table, temperatures)
    rounds = min(1e5 / times.max(), 6500)  # between two meetings
    shares = (times.mean() / (times.max() + LATENCY * (3 + 2 * ranks / rounds)) for ranks in PROJECTED)
    found = ", ".join(f"{share:.0%}" for share in shares)
    return (
        f"{name}: µs a round; projected efficiency on {PROJECTED} ranks",
        f"{times.min():.3g} to {times.max():.3g}; {found}",
    )


def rows():
    for name, case in ("L = 256, 22 rungs", squares), ("Gaussian cubic, L = 16, a replica each", glasses):
        side_by_side(case, 1, 1)  # compiles
        shares = [side_by_side(case, 1, 2) / side_by_side(case, 2, 1) for _ in range(5)]
        yield f"{name}: two ranks over two independent runs, median of five", statistics.median(shares)
    alone, apart = (min(rounds_on(ranks, 2, 4, 1, 10**6)[0] for _ in range(2)) for ranks in (1, 2))
    yield "two replicas of 4×4, 1 sweep a round: µs a round on one rank", alone
    yield "the same on two ranks, where every other round is an exchange", apart
    yield ("µs that an exchange between two ranks adds, with its share of the epoch's sums", 2 * (apart - alone))
    for ranks in 4, 8, 21:
        taken, messages, size = rounds_on(ranks, ranks, 20, 10, 4000)
        yield f"{ranks} ranks, one 20×20 replica each: the busiest rank's messages a round", messages
        yield f"{ranks} ranks: its bytes a round", size
    yield "21 ranks on this machine's cores: rounds a second", 1e6 / taken
    for size in 64, 256, 1024:
        yield projection(*lattice("square", size), [1.5, 3.5])
    for size, coupling in (16, "bimodal"), (8, "gaussian"), (16, "gaussian"), (32, "gaussian"):
        yield projection(*lattice("cubic", size, coupling=coupling), [0.8, 2.0])
    for sites, degree in (2000, 6), (1000, 999):
        yield projection(*graph(sites, degree), np.linspace(0.3, 1.1, 5) * degree**0.5)


if __name__ == "__main__":
    _on_each_rank(*map(int, sys.argv[1:]))
