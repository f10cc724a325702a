"""Whole runs of XY and Heisenberg spins on one core, local moves only, beside spinmc, in updates a nanosecond.

Both measure every ten sweeps. spinmc has no matrices, so its rate in that row is for a number as the coupling.
"""

import numpy as np

import mpt
from benchmarks import spinmc_peer
from benchmarks.rates import fresh, lattice
from benchmarks.timing import sampling_seconds, sweep_rates, timed
from mpt.models.vector.spec import VectorSpec

HEADERS = ("case", "one replica", "spinmc", "ratio", "16 replicas", "spinmc", "ratio")
CASES = [
    lattice("square", 64, kind="xy"),
    lattice("cubic", 16, kind="heisenberg"),
    lattice("cubic", 16, kind="heisenberg", coupling=[[1, 0.1, 0], [0.1, 1, 0.2], [0, 0.2, 0.9]]),
    *(lattice("square", size, kind="xy") for size in (33, fresh(16, 200))),
    *(lattice("cubic", size, kind="heisenberg") for size in (9, fresh(8, 40))),
    lattice("kagome", 21, kind="heisenberg", coupling=-1.0),
    lattice("pyrochlore", 5, kind="heisenberg", coupling=-1.0),
    ("bcc 9, heisenberg, 12 shells", lattice("bcc", 9, kind="heisenberg", coupling=[1.0, 0.5, *[0.02] * 10])[1]),
]
CASES += [(f"{name}; every two sweeps", table, 2) for name, table in CASES[:2]]


def row(name, table, interval=10):
    spec, cells = VectorSpec.from_table(table).resolved(1), [name]
    middle = sum(abs(kind.strength) for kind in spec.kinds) / spec.geometry.basis / 2
    values = {"seed": 1, "model": table, "run": {"clusters": "none", "overrelaxation": 0, "sweeps_per_round": interval}}
    if spec.matrices is None:
        ours = mpt.run(
            values | {"ladder": {"temperatures": [2 * middle]}}, False, overrides=["run.sweeps=3000", "run.warmup=100"]
        )
        theirs = spinmc_peer.run(spec, [2 * middle], 300, 50)[0]
        assert np.allclose(theirs, ours["energy"].mean / spec.energy_unit, 0.05), (name, theirs)
    for ladder in np.array([middle]), middle * np.linspace(0.7, 1.3, 16):

        def mine(sweeps, ladder=ladder):
            return sampling_seconds(values | {"ladder": {"temperatures": ladder}}, sweeps=sweeps, warmup=0)

        peer = timed(
            lambda sweeps, ladder=ladder: spinmc_peer.run(
                spec, ladder, sweeps, 0, "metropolis", interval, len(ladder) > 1
            )
        )
        ours, theirs = sweep_rates(mine, peer) * spec.geometry.sites * len(ladder) / 1e9
        cells += [ours, theirs, ours / theirs]
    return cells


def rows(only=""):
    return [row(*case) for case in CASES if only in case[0]]
