"""Whole Ising runs of one replica on one core, beside the fastest peer, in updates a nanosecond.

Graphs are averaged over five temperatures from 0.3 to 1.1 √degree, by their total time.
"""

import numpy as np

from benchmarks.rates import COLUMNS, compared, fresh, graph, lattice

HEADERS = COLUMNS


def cases():
    gaussian = [("cubic", 8), ("cubic", 9), ("cubic", 16), ("square", 23), ("triangular", 23), ("honeycomb", 16)]
    for name, size in [*gaussian, ("cubic", fresh(8, 40)), ("square", fresh(23, 400))]:
        yield *lattice(name, size, coupling="gaussian"), [[1.2]], 8
    for size in 20, 21, 23, 64, fresh(20, 400):
        yield *lattice("square", size), [[2.3]], 10
    for size in 8, 9, 16, fresh(8, 40):
        yield *lattice("cubic", size, coupling="bimodal"), [[1.2]], 10
    sparse = [(2000, 3), (2000, 6), (800, 48), (2000, 100), (2000, 220), (1000, 130), (fresh(500, 5000), fresh(3, 300))]
    for sites, degree in [*sparse, (1000, 999), (2000, 1999)]:
        ladders, complete = np.linspace(0.3, 1.1, 5)[:, None] * np.sqrt(degree), degree == sites - 1
        for weights in ["gaussian", *["±1"] * (complete or degree in (6, 48))]:
            yield *graph(sites, degree, weights), ladders, 8 if complete else 3


def rows(only=""):
    return sorted((compared(*case) for case in cases() if only in case[0]), key=lambda row: row[4] / row[5])
