"""Frustrated and disordered lattices on one core, with one replica and with 16, beside the fastest peer.

A uniform lattice has couplings of one magnitude.
Rates are those of whole runs, in updates a nanosecond. The last rows give the seconds to set up a million sites.
"""

import numpy as np

from benchmarks.rates import COLUMNS, built, compared, fresh, lattice
from benchmarks.timing import seconds
from mpt.driver.job import Options, run_job

HEADERS = COLUMNS
ANTI = {"coupling": -1.0}
_BONDS = [(0, 1, [0, 0]), (0, 2, [0, 0]), (1, 2, [0, 0]), (1, 0, [1, 0]), (2, 0, [0, 1]), (1, 2, [1, -1])]
KAGOME = {
    "vectors": [[1, 0], [0.5, 0.75**0.5]],
    "sites": [[0, 0], [0.5, 0], [0, 0.5]],
    "bonds": [{"from": first, "to": second, "offset": offset} | ANTI for first, second, offset in _BONDS],
}
UNIFORM = [
    lattice("kagome", 37, **ANTI),
    ("kagome 37 as a cell", {"cell": KAGOME, "size": 37}),
    lattice("bcc", 13),
    lattice("fcc", 11, **ANTI),
    lattice("diamond", 8),
    lattice("pyrochlore", 7, **ANTI),
    lattice("square", 65, boundary="open"),
    lattice("cubic", 16, boundary="open", field=0.3),
    lattice("square", 66, coupling=[1.0, -1.0]),
    lattice("pyrochlore", fresh(7, 16), **ANTI),
]
OTHERS = [
    lattice("kagome", 12, **ANTI),
    lattice("pyrochlore", 3, **ANTI),
    lattice("fcc", 5, coupling="gaussian"),
    lattice("diamond", 4, coupling="bimodal"),
    lattice("square", 20, dilution=0.2),
    lattice("cubic", 8, random_field=2.0),
    lattice("square", 21, coupling=[1.0, -0.5]),
    lattice("square", 64, coupling=[1.0, -0.5]),
    lattice("cubic", 16, coupling=[1.0, -0.3]),
    lattice("kagome", fresh(12, 60), coupling="gaussian", dilution=0.1, boundary="open"),
    lattice("complete", 400, coupling="gaussian"),
    lattice("complete", 400),
]
MILLIONS = [
    lattice("kagome", 578),
    lattice("fcc", 63),
    lattice("pyrochlore", 40, **ANTI),
    lattice("square", 1000, coupling=[1.0, -0.5], boundary="open"),
    lattice("cubic", 100, dilution=0.2, random_field=1.0),
    lattice("fcc", 63, coupling="gaussian"),
]


def ladder(table):
    """From 0.3 to 1.1 times the local field of random spins; or on a complete lattice, times its T_c of 1."""
    spread = 1.0 if table.get("lattice") == "complete" else np.sqrt(built(table).spec.geometry.degree)
    return np.linspace(0.3, 1.1, 16) * spread


def set_up(table):
    """All of a run of one round, but for loading the libraries and the compiled code, and for its analysis."""
    values = {"model": table, "ladder": {"temperatures": [5.0]}, "run": {"sweeps": 10, "warmup": 0, "clusters": "none"}}
    return min(seconds(run_job, values, Options(False)) for _ in range(2))


def rows(only=""):
    found = []
    for cases, target in (UNIFORM, 20), (OTHERS, 5):
        for name, table in (case for case in cases if only in case[0]):
            temperatures = ladder(table)
            found.append(compared(f"{name}; one replica", table, temperatures[[3, 12], None], target))
            found.append(compared(f"{name}; 16", table, [temperatures], target))
    found.sort(key=lambda row: row[4] / row[5])
    return found + [
        (f"{name}: seconds", set_up(table), None, None, None, 3) for name, table in MILLIONS if only in name
    ]
