"""Seconds on one core to reach a 1% error in the heat capacity at T_c, beside the peers' cluster updates.

Every program runs the one temperature for about the same time, from 12 seeds. The error is the root mean
square deviation from Kaufman's exact value, and the time is scaled by its square; so each figure is good
to about 40%. Warm-up and start-up are not counted. At L = 16 mpt runs 8 walkers, to fill its vectors.
"""

from functools import partial

import mcising
import numpy as np
import peapods

import mpt
from benchmarks.timing import sampling_seconds, sweep_rates, timed
from mpt.ladders import exact

HEADERS = ("L", "mpt Metropolis", "mcising Wolff", "mcising Swendsen-Wang", "peapods Swendsen-Wang", "mpt's lead")
CRITICAL = 2 / np.log(1 + np.sqrt(2))
SEEDS, SECONDS_PER_SEED, WARMUP_SHARE = 12, 1.5, 0.2


def _input(size, seed):
    run = {"method": "simulated-tempering", "walkers": 8 if size < 32 else 1}
    return {
        "seed": seed,
        "model": {"lattice": "square", "size": size},
        "ladder": {"temperatures": [CRITICAL]},
        "run": run,
    }


def by_mpt(size, seed, sweeps, warmup=0):
    values = _input(size, seed)
    values["run"] |= {"sweeps": sweeps, "warmup": warmup}
    return mpt.run(values, output=False)["heat_capacity"].mean[0]


def by_mcising(algorithm, size, seed, sweeps, warmup=0):
    config = mcising.SimulationConfig(
        lattice=mcising.LatticeConfig(size=size),
        algorithm=algorithm,
        seed=seed,
        temperatures=(CRITICAL,),
        n_sweeps=sweeps,
        n_thermalization=warmup,
        measurement_interval=5 if algorithm is mcising.Algorithm.WOLFF else 1,
        store_configs=False,
        mode=mcising.ExecutionMode.INDEPENDENT,
    )
    return mcising.Simulation(config).run(show_progress=False).specific_heat(CRITICAL)


def by_peapods(size, seed, sweeps, warmup=0):
    model = peapods.Ising((size, size), temperatures=np.array([CRITICAL]))
    model._sim.reset(seed)
    model.sample(sweeps + warmup, cluster_update_interval=1, warmup_ratio=warmup / (sweeps + warmup), sequential=True)
    return model.heat_capacity[0]


def seconds_to_one_percent(estimate, size, timer=None):
    (rate,) = sweep_rates(timer or timed(partial(estimate, size, 1)))
    sweeps = round(rate * SECONDS_PER_SEED / 10) * 10
    right = exact.square((size, size), 1.0).heat_capacity(np.array([CRITICAL]))[0] / size**2
    found = np.array([estimate(size, seed, sweeps, round(WARMUP_SHARE * sweeps)) for seed in range(1, SEEDS + 1)])
    return SECONDS_PER_SEED * np.mean((found / right - 1) ** 2) / 0.01**2


def rows():
    clusters = [partial(by_mcising, mcising.Algorithm.WOLFF), partial(by_mcising, mcising.Algorithm.SWENDSEN_WANG)]
    for size in 16, 64, 128:
        values = _input(size, 1)
        ours = seconds_to_one_percent(by_mpt, size, lambda n, v=values: sampling_seconds(v, sweeps=n, warmup=0))
        theirs = [seconds_to_one_percent(peer, size) for peer in (*clusters, by_peapods)]
        yield size, ours, *theirs, np.min(theirs) / ours
