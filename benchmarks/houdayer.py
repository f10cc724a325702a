"""Seconds for the square ±J glass of L = 32 to reach equilibrium at T = 0.3, with and without Houdayer moves.

Runs start from random spins, with two copies of 16 geometric rungs up to T = 1.5. A quantity at time t is its mean from
t/2 to t, over all samples and seeds. It is in equilibrium from the time after which it stays this near its true value.
That is exact for the energy of the whole lattice, whose gap is 4. For q² it comes from a far longer run of each sample.
The gains' ranges are from resampling the samples.
"""

import time

import numpy as np

from benchmarks.pfaffian import energy
from mpt.config import load_input
from mpt.parallel.team import Team
from mpt.runfile.records import to_sample
from mpt.tempering.budget import Budget
from mpt.tempering.pairs import is_paired
from mpt.tempering.plan import Plan
from mpt.tempering.simulation import Simulation
from mpt.tempering.tally import COUNT, ENERGY, OBSERVABLES

HEADERS = ("within", "none", "houdayer", "auto", "gain of houdayer", "gain of auto")
SIZE, LADDER, BLOCKS = 32, np.geomspace(0.3, 1.5, 16), 1024
SWEEPS = {"none": 640 * BLOCKS, "houdayer": 160 * BLOCKS, "auto": 160 * BLOCKS}
SAMPLES, SEEDS = range(101, 117), range(4)
CRITERIA = [("energy", 0, 1.0), ("energy", 0, 0.25), ("q²", 1, 0.05), ("q²", 1, 0.02)]


def start(sample, seed, clusters, sweeps):
    values = {
        "seed": seed,
        "model": {"lattice": "square", "size": SIZE, "coupling": "bimodal", "disorder_seed": sample},
        "ladder": {"temperatures": LADDER.tolist()},
        "run": {"clusters": clusters, "copies": 2, "warmup": 0, "sweeps": sweeps},
    }
    given = load_input(values).resolved(0)
    model = given.model.build()
    plan = Plan(model, model.system, given.run, LADDER, None, seed, paired=is_paired(model, given.run, given.ladder))
    return Simulation(plan, Team(), 0, model.disorder(0), Budget(BLOCKS, 2, 2, 0))


def series(simulation):
    """The run's seconds, and the energy and q² at the coldest rung in each block."""
    began = time.process_time()
    while not simulation.finished:
        simulation.epoch()
    seconds, plan = time.process_time() - began, simulation.plan
    tallies = to_sample(0, {name: share.values for name, share in simulation.save().items()}, plan.run).tallies
    own, pairs = tallies["measured"].sums[0], tallies["overlap"].sums[0]
    squared = pairs[:, OBSERVABLES + list(plan.system.overlaps).index("overlap_squared")] / pairs[:, COUNT]
    return seconds, np.array([own[:, ENERGY] / own[:, COUNT] + tallies["measured"].centre[0], squared])


def measure(sample):
    """For each setting: the mean seconds, and the mean series less the true values."""
    long = start(sample, len(SEEDS), "houdayer", SWEEPS["none"])
    couplings = long.plan.model.disorder(0)["couplings"].reshape(SIZE, SIZE, 2).astype(float)
    true = np.array([[energy(couplings, LADDER[0])], [series(long)[1][1, BLOCKS // 8 :].mean()]])
    found = []
    for clusters, sweeps in SWEEPS.items():
        seconds, values = zip(*(series(start(sample, seed, clusters, sweeps)) for seed in SEEDS), strict=True)
        found.append((np.mean(seconds), np.mean(values, axis=0) - true))
    return found


def settled(excess, tolerance):
    """The share of the run after which the mean of the later half stays within the tolerance; infinite if never."""
    sums, ends = np.r_[0, excess.cumsum()], np.arange(1, len(excess) + 1)
    outside = abs(sums[ends] - sums[ends // 2]) > tolerance * (ends - ends // 2)
    return np.inf if outside[-1] else (ends[outside].max(initial=0) + 1) / len(excess)


def gains(times, resampled):
    """Over the first setting, for each of the others, with the range that holds two thirds of the resampled gains."""
    with np.errstate(invalid="ignore"):
        ranges = np.nanpercentile(resampled[:, :1] / resampled[:, 1:], [16, 84], axis=0, method="nearest").T
    return [
        f"{times[0] / own:.3g} ({low:.2g} to {high:.2g})" for own, (low, high) in zip(times[1:], ranges, strict=True)
    ]


def table(found):
    seconds = np.array([[each for each, _ in sample] for sample in found])
    excess = np.array([[each for _, each in sample] for sample in found])  # (sample, setting, quantity, block)
    draws = [np.arange(len(found)), *np.random.default_rng(0).integers(len(found), size=(200, len(found)))]
    for name, quantity, tolerance in CRITERIA:
        shares = [[settled(each, tolerance) for each in excess[draw, :, quantity].mean(axis=0)] for draw in draws]
        times = np.array(shares) * seconds.mean(axis=0)
        yield f"{tolerance:g} in {name}", *times[0], *gains(times[0], times[1:])
    own = seconds * [[settled(each[0], 1.0) for each in sample] for sample in excess]
    medians = np.median(own[np.array(draws)], axis=1)
    yield "1 in energy, for the median sample", *medians[0], *gains(medians[0], medians[1:])


def rows():
    return list(table([measure(sample) for sample in SAMPLES]))
