"""spinmc, the fastest installable peer for XY and Heisenberg spins, on any periodic lattice of mpt's."""

import os
import tempfile
from pathlib import Path

import numpy as np
import tomli_w
from spinmc._spinmc import run_from_py


def run(spec, temperatures, steps, warmup=0, algorithm="metropolis", interval=10, swaps=False):
    """The energy and heat capacity per site, at each temperature. A step is a sweep, or one cluster."""
    lattice, flat, exchange = spec.geometry, 3 - len(spec.lengths), {}
    for place, links in enumerate(lattice.links):  # it wants each bond from both ends
        for other, kind, _, *offset in links:
            exchange.setdefault((place, other, spec.kinds[kind].strength), []).append([*offset, *[0] * flat])
    grid = {"dimensions": [*spec.lengths, *[1] * flat], "periodic_boundary": [*lattice.periodic, *[False] * flat]}
    simulation = {"model": spec.kind, "algorithm": algorithm, "initial_state": "x", "boltzmann_constant": 1}
    simulation |= {"equilibration_steps": warmup, "measurement_steps": steps, "num_threads": 1}
    simulation |= {"temperatures": [*map(float, temperatures)], "pt_interval": interval * swaps}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "result.txt")
        config = {
            "grid": grid | {"sublattices": lattice.basis, "spin_magnitudes": [1.0] * lattice.basis},
            "simulation": simulation,
            "output": {"savefile": str(path), "energy": True, "heat_capacity": True, "stats_interval": interval},
            "exchange": [
                {"from_sublattice": place, "to_sublattice": other, "offsets": offsets, "strength": strength}
                for (place, other, strength), offsets in exchange.items()
            ],
        }
        _quietly(tomli_w.dumps(config))
        return np.loadtxt(path, ndmin=2)[:, 1:3].T


def _quietly(config):
    kept = [os.dup(stream) for stream in (1, 2)]
    with Path(os.devnull).open("w") as nowhere:
        try:
            for stream in 1, 2:
                os.dup2(nowhere.fileno(), stream)
            run_from_py(config)
        finally:
            for stream, old in zip((1, 2), kept, strict=True):
                os.dup2(old, stream)
                os.close(old)
