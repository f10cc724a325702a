"""How a whole run's rate on one core follows the number of replicas, in updates a nanosecond.

The last column is the worst loss from one more replica, among the steps where a vector or a group begins.
"""

import numpy as np

from benchmarks.rates import built, graph, lattice, run_timer
from benchmarks.timing import sweep_rates

STEPS = 4, 5, 6, 7, 8, 9, 16, 17, 18, 19, 32, 33
HEADERS = ("case", *map(str, STEPS), "worst step")
CASES = [
    (*lattice("square", 16), 2.6),
    (*lattice("square", 20), 2.6),
    (*lattice("square", 64), 2.6),
    (*lattice("cubic", 8, coupling="bimodal"), 2.0),
    (*lattice("cubic", 6, coupling="gaussian"), 2.0),
    (*lattice("cubic", 16, coupling="gaussian"), 2.0),
    (*graph(2000, 6), 1.1 * np.sqrt(6)),
    (*graph(800, 48), 1.1 * np.sqrt(48)),
    (*graph(1000, 999), 1.1 * np.sqrt(999)),
]


def row(name, table, hottest):
    timers = [run_timer(table, np.linspace(0.3 / 1.1, 1, count) * hottest) for count in STEPS]
    rates = sweep_rates(*timers) * STEPS * built(table).sites / 1e9
    return name, *rates, f"{(rates[1:] / rates[:-1])[np.diff(STEPS) == 1].min() - 1:+.0%}"


def rows(only=""):
    return [row(*case) for case in CASES if only in case[0]]
