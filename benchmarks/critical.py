"""Seconds to a 1% error at the critical point, on one core, beside the best move of the best peer.

Each is a run's CPU time times the square of its relative error in percent, without start-up or warm-up.
The number in brackets is the ratio's own uncertainty. A peer's move counts only if its answer is right.
"""

import random
import time

import mcising
import numpy as np
import peapods

import mpt
from mpt.analysis.jackknife import correlation_factor, jackknife, leave_one_out, merged

HEADERS = ("lattice", "mpt, C", "peer", "its move", "ratio", "mpt, χ", "peer", "its move", "ratio")
CRITICAL = {"square": 2.269185, "cubic": 4.511523}
SECONDS = 12  # for each move of each peer, on a lattice of 10⁵ sites; less on smaller ones
_BLOCKS, _RUNS = 2048, 4


def time_to_error(values, sweeps, rungs=slice(None), names=("heat_capacity", "susceptibility")):
    """The result of a run, and for each name the seconds to 1% at the worst of these rungs."""
    seconds = []
    for length in 10, 10, sweeps:  # the first may compile, and the second has the same start-up and warm-up
        began = time.process_time()
        result = mpt.run(values | {"run": values.get("run", {}) | {"sweeps": length}}, output=False)
        seconds.append((time.process_time() - began, result.timing["seconds"]))
    # The analysis is in the CPU time and not on the run's clock, which other work may slow.
    spent = min(long - short for short, long in zip(*seconds[1:], strict=True))
    errors = (result[name].error[rungs] / result[name].mean[rungs] for name in names)
    return result, [spent * (100 * error.max()) ** 2 for error in errors]


def mcising_move(lattice, size, spins, algorithm):
    simulation = mcising.IsingSimulation(size, 1.0, 0.0, 0.0, 0.0, 1, algorithm, lattice)
    simulation.set_spins(spins.reshape(simulation.get_spins().shape))
    # Single clusters change too little to measure after each.
    interval = max(1, size // 8 if lattice == "cubic" else 2) if algorithm == "wolff" else 1

    def run(count):
        found = simulation.production_sweeps(count, interval, temperature=CRITICAL[lattice], store_configs=False)
        return np.column_stack([found["energies"], np.abs(found["magnetizations"])]), 1.0

    return run


def peapods_move(lattice, size, spins, mode):
    """It gives only averages, so it is called for each sweep, and charged only what a long call costs."""
    model = peapods.Ising(spins.shape, temperatures=np.array([CRITICAL[lattice]]))
    options = {"cluster_update_interval": 1, "cluster_mode": mode, "warmup_ratio": 0, "sequential": True}
    model.sample(100, **options | {"cluster_mode": "sw"})

    @np.errstate(invalid="ignore")  # its Binder ratio of one sweep
    def run(count):
        rows, began = np.empty((count, 2)), time.process_time()
        for row in rows:
            model.sample(1, **options)
            row[:] = model.energies_avg[0], np.sqrt(model.mags2[0])
        middle = time.process_time()
        model.sample(count // 8 + 1, **options)
        end = time.process_time()
        return rows, (end - middle) * count / (count // 8 + 1) / (end - began)

    return run


def peer_times(run, seconds, scales, answers):
    """For C and χ: the seconds to 1%, or infinity if the answer is off; and the independent blocks behind that."""
    parts, spent, count = [], 0.0, 8
    deadline = time.process_time() + seconds
    while (began := time.process_time()) < deadline:
        rows, share = run(count)
        parts.append(rows)
        spent += share * (time.process_time() - began)
        count *= 2 if time.process_time() - began < seconds / 20 else 1
    series = np.concatenate(parts)
    series -= series.mean(axis=0)
    sums = merged(np.stack([np.ones_like(series), series, series**2]).swapaxes(0, 1), _BLOCKS)
    means = leave_one_out(sums)
    found = jackknife(scales * (means[:, 2] / means[:, 0] - (means[:, 1] / means[:, 0]) ** 2))
    independent = len(sums) / correlation_factor(sums[:, 1] - sums[:, 0] * means[0, 1] / means[0, 0]).max()
    right = (
        abs(found.mean - [each.mean[0] for each in answers]) < 4 * np.hypot(found.error, [e.error[0] for e in answers])
    ).all()
    # Its error is taken relative to the right answer, which a short series would underestimate along with it.
    times = spent * (100 * found.error / [each.mean[0] for each in answers]) ** 2
    return times if right and independent > 32 else np.full(2, np.inf), independent


def row(lattice, size):
    temperature, sites = CRITICAL[lattice], size ** (2 if lattice == "square" else 3)
    values = {"model": {"lattice": lattice, "size": size}}
    values |= {"ladder": {"temperatures": [temperature]}, "run": {"snapshots": 1}}
    sweeps = int(np.clip(2e10 / sites, 2e5, 1e7))
    runs = [time_to_error(values | {"seed": random.randrange(10**6)}, sweeps) for _ in range(_RUNS)]
    assert not any(result.warnings for result, _ in runs)
    result, ours = runs[0][0], np.mean([seconds for _, seconds in runs], axis=0)
    answers, spins = (result["heat_capacity"], result["susceptibility"]), result.snapshots["spins"][0, 0]
    moves = {f"mcising {name}": (mcising_move, name) for name in ("wolff", "swendsen_wang", "metropolis")}
    moves |= {f"peapods {name}": (peapods_move, name) for name in ("wolff", "sw")}
    scales, seconds = sites / np.array([temperature**2, temperature]), SECONDS * max(0.2, (sites / 1e5) ** 0.6)
    theirs = {
        name: peer_times(make(lattice, size, spins, move), seconds, scales, answers)
        for name, (make, move) in moves.items()
    }
    cells = [f"{lattice} {size}"]
    for column, mine in enumerate(ours):
        best = min(theirs, key=lambda name: theirs[name][0][column])
        times, independent = theirs[best]
        # A squared error from n independent blocks is known to about 2/√n, since the terms of a variance are skewed.
        ratio = times[column] / mine
        cells += [
            mine,
            times[column],
            best,
            f"{ratio:.0f} ({2 * ratio * (1 / independent + 1 / (128 * _RUNS)) ** 0.5:.0f})",
        ]
    return cells


def rows():
    sizes = [16, 64, 256, 512, round(20 * 20 ** random.random())]
    return [*(row("square", size) for size in sizes), *(row("cubic", size) for size in (16, 48))]
