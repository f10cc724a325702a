"""XY and Heisenberg spins: seconds to a 1% error in C at T_c on one core, beside spinmc's best move.

Each is CPU time times the square of the relative error in percent, without start-up or warm-up. spinmc gives no errors,
so its own come from the spread of independent runs, to 10% in the time. A move counts only if its answer is right.
"""

import time

import numpy as np

from benchmarks import spinmc_peer
from benchmarks.critical import time_to_error
from mpt.models.vector.spec import VectorSpec

HEADERS = ("model", "mpt", "spinmc's Wolff", "its Metropolis", "ratio")
CASES = [("xy", "square", 64, 1 / 1.1199), ("heisenberg", "cubic", 16, 1 / 0.693003)]
RUNS = 200


def peer_seconds(spec, temperature, answer, algorithm, steps, interval):
    began = time.process_time()
    _, found = spinmc_peer.run(spec, [temperature] * RUNS, steps, steps // 4, algorithm, interval)
    spent, error = 0.8 * (time.process_time() - began), found.std(ddof=1) / RUNS**0.5
    # Runs this short are a little low, by twice the correlation time over their length.
    right = abs(found.mean() - answer) < 4 * error + answer * (found.std() / answer) ** 2
    return spent * (100 * error / answer) ** 2 if right else np.inf


def row(kind, lattice, size, temperature):
    table = {"kind": kind, "lattice": lattice, "size": size}
    values = {"model": table, "ladder": {"temperatures": [temperature]}}
    runs = [time_to_error(values | {"seed": seed}, 200_000, names=["heat_capacity"]) for seed in range(8)]
    result, ours = runs[0][0], np.mean([seconds for _, seconds in runs])
    spec, answer = VectorSpec.from_table(table).resolved(1), result["heat_capacity"].mean[0]
    wolff = peer_seconds(
        spec, temperature, answer, "wolff", 1200 if lattice == "square" else 8000, 2 if lattice == "square" else 10
    )
    local = peer_seconds(spec, temperature, answer, "metropolis", 600, 2)
    return f"{kind}, {lattice} {size}", ours, wolff, local, min(wolff, local) / ours


def rows(only=""):
    return [row(*case) for case in CASES if only in case[0]]
