"""Seconds to a 1% error in the heat capacity at the worst rung, for each setting of `run.clusters`.

Each is the mean over several seeds. `auto` should take at most 1.3 times the best of the others.
"""

import numpy as np
from scipy import sparse

import benchmarks.timing  # noqa: F401, which silences the ladders' warnings
from benchmarks.critical import CRITICAL, time_to_error
from mpt.lattices.cells import hypercubic
from mpt.lattices.lattice import Lattice

SETTINGS = ("auto", "none", "wolff", "swendsen-wang")
HEADERS = ("case", *SETTINGS, "auto over the best")
SEEDS = range(1, 7)


def lattice(name, size, temperatures, sweeps, **model):
    shown = f"{name} {size}{', ±J' * bool(model)}, T = {', '.join(f'{value:.4g}' for value in temperatures[:3])}"
    values = {"model": {"lattice": name, "size": size} | model, "ladder": {"temperatures": temperatures}}
    return shown + ", …" * (len(temperatures) > 3), values, sweeps, slice(None)


def graph(size, temperatures, sweeps):
    edges = np.sort(Lattice(hypercubic(2), (size, size)).edges())
    matrix = sparse.coo_array((np.ones(len(edges)), edges.T), shape=(size**2,) * 2)
    values = {"model": {"graph": matrix, "sign": -1}, "ladder": {"temperatures": temperatures}}
    return f"square {size} as a graph, {len(temperatures)} rung(s) near T_c", values, sweeps, slice(None)


DEMO = {"model": {"lattice": "square", "size": 20}, "ladder": {"t_min": 0.1, "t_max": 10.0, "count": 21}}
CASES = [
    lattice("square", 32, [CRITICAL["square"]], 2_000_000),
    lattice("square", 64, [CRITICAL["square"]], 1_000_000),
    lattice("square", 128, [CRITICAL["square"]], 400_000),
    lattice("square", 256, [CRITICAL["square"]], 200_000),
    lattice("square", 128, [2.0], 200_000),
    lattice("square", 128, [2.32], 400_000),
    lattice("square", 128, [3.0], 200_000),
    lattice("cubic", 40, [CRITICAL["cubic"]], 200_000),
    graph(48, [CRITICAL["square"]], 50_000),
    lattice("cubic", 6, np.geomspace(1.0, 2.0, 8).tolist(), 400_000, coupling="bimodal", disorder_seed=1),
    ("the demo", DEMO, 300_000, slice(1, None)),
]


def seconds(values, sweeps, rungs, clusters):
    """Infinite if most runs are too short for error bars."""
    slow = 4 if clusters == "swendsen-wang" else 1
    found = [
        time_to_error(values | {"seed": seed, "run": {"clusters": clusters}}, sweeps // slow, rungs, ["heat_capacity"])[
            1
        ][0]
        for seed in SEEDS
    ]
    return np.nanmean(found) if np.isfinite(found).mean() > 0.5 else np.inf


def row(name, values, sweeps, rungs):
    found = [seconds(values, sweeps, rungs, clusters) for clusters in SETTINGS]
    return name, *found, found[0] / min(found[1:])


def rows():
    return [row(*case) for case in CASES]
