"""Ladders of fields beside ladders of temperatures in a field; a slow likelihood on two ranks; a profile's errors."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import mpt
from benchmarks.rates import fresh, graph, lattice
from benchmarks.timing import mpt_command, run_command, sampling_seconds, seconds, sweep_rates
from mpt.cli.example import examples

HEADERS = ("case", "measure", "found", "target")
SLOW = """
import time, mpt
from scipy import stats

def log_likelihood(x):
    done = time.thread_time() + 0.001
    while time.thread_time() < done:
        pass
    return -0.5 * ((x[0] - 1) ** 2 + (x[1] - x[0]) ** 2 / 0.09)

posterior = mpt.Posterior(log_likelihood, [stats.uniform(-10, 20)] * 2)
"""


def magnets():
    yield from (lattice("kagome", 12, coupling=-1), lattice("square", 20), lattice("square", fresh(30, 300)))
    yield from (lattice("cubic", 12, coupling="gaussian"), graph(2000, 6))
    yield from (lattice("square", 32, kind="xy"), lattice("cubic", 12, kind="heisenberg"))


def field_rate(name, model, rungs):
    """The ladders are short, so that both meet the same acceptance."""
    fields, temperatures = (np.linspace(value, 1.01 * value, rungs).tolist() for value in (0.5, 2.0))
    inputs = (
        {"model": model, "ladder": {"parameter": "field", "temperature": 2.0, "values": fields}},
        {"model": model | {"field": 0.5}, "ladder": {"temperatures": temperatures}},
    )

    def timer(values, sweeps):
        return sampling_seconds(values | {"seed": 1}, sweeps=sweeps, warmup=0, clusters="none", overrelaxation=0)

    ours, usual = sweep_rates(*(partial(timer, values) for values in inputs))
    return f"{name}, {rungs} rung{'s' * (rungs > 1)}", "rate, over that of temperatures", ours / usual, "≥ 0.9"


def two_ranks():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "slow.py").write_text(SLOW)
        Path(folder, "slow.toml").write_text('seed = 1\n[model]\nkind = "slow.py:posterior"\n[run]\nsweeps = 5000\n')
        command = mpt_command("run", "slow.toml", "--overwrite")
        run_command([*command, "--set", "run.sweeps=1", "--set", "ladder.pilot_points=256", "-n", "2"], cwd=folder)
        one, two = (seconds(run_command, [*command, "-n", ranks], cwd=folder) for ranks in "12")
    return f"a likelihood of 1 ms, {one:.0f} s on one rank", "speed-up on two, with start-up", one / two, "≥ 1.8"


def double_well(sweeps):
    deviations, largest = [], 0.0
    for seed in range(20):
        profile = mpt.run(examples()["double-well"], False, overrides=[f"seed={seed}", f"run.sweeps={sweeps}"]).profile
        exact = 20 * ((profile.coordinate**2 - 1) ** 2 - (profile.reference**2 - 1) ** 2)
        known = profile.free_energy.error > 0
        deviations += list((profile.free_energy.mean - exact)[known] / profile.free_energy.error[known])
        largest = profile.free_energy.error[known].max(initial=largest)
    case = f"double well, {sweeps:,} sweeps, {len(deviations)} points with errors"
    yield case, "rms of deviation / error, 20 seeds", np.sqrt(np.mean(np.square(deviations or [np.nan]))), "about 1"
    yield case, "largest error, in kT", largest, "< 0.05" * (sweeps >= 1_000_000)


def rows():
    rates = sorted((field_rate(*case, rungs) for case in magnets() for rungs in (1, 16)), key=lambda row: row[2])
    return [*rates, two_ranks(), *(row for sweeps in (5_000, 50_000, 1_000_000) for row in double_well(sweeps))]
