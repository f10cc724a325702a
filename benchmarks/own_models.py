"""Time a user's model beside its own sweep in a bare numba loop, and Lennard-Jones beside plain numba loops.

mpt's side is the whole round loop on one rank: sweeps, all observables, exchanges and tallies.
The other side only sweeps, at the same temperatures and step sizes.
"""

import math
import tempfile
import time
from collections import namedtuple
from pathlib import Path

import numba
import numpy as np

from mpt.driver.job import Options, run_job
from mpt.kernels.stream import Stream
from mpt.models.lennard_jones.model import LennardJones
from mpt.models.user.spec import UserSpec
from mpt.runfile import open_run

POTTS = f"{Path(__file__).resolve().parents[1] / 'inputs' / 'potts.py'}:Potts"
HEADERS = ("model", "replicas", "mpt, ns a move", "numba loop, ns a move", "speed ratio")
REPEATS = 3


def seconds(function, *args):
    start = time.process_time()
    function(*args)
    return time.process_time() - start


def whole_runs(model, temperatures, sweeps):
    """A function that times what these sweeps add to a short run, and the tuned step sizes."""

    def run(sweeps):
        values = {"seed": 1, "model": model, "ladder": {"temperatures": temperatures.tolist()}}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "run.h5")
            taken = seconds(run_job, values | {"run": {"sweeps": sweeps, "warmup": 1000}}, Options(path))
            with open_run(path) as file:
                return taken, next(file.samples()).step_sizes

    _, steps = run(10)  # compiles
    return lambda: run(sweeps + sweeps // 10)[0] - run(sweeps // 10)[0], steps


def compare(name, sites, temperatures, sweeps, ours, theirs):
    """The best of a few turns each, since other work on the machine only ever adds time."""
    turns = [(ours(), theirs()) for _ in range(REPEATS)]
    ours, theirs = np.min(turns, axis=0) * 1e9 / (sweeps * sites * len(temperatures))
    return name, len(temperatures), ours, theirs, theirs / ours


def potts(size, temperatures, sweeps):
    model = UserSpec(kind=POTTS, parameters={"size": size}).resolved(1).loaded
    sweep = type(model).sweep.compiled
    names = "sites", "q", "coupling", "neighbours", "degrees"
    parameters = namedtuple("Parameters", names)(*(getattr(model, name) for name in names))

    @numba.njit
    def loop(parameters, states, betas, rng, sweeps):
        for replica in range(len(betas)):
            for _ in range(sweeps):
                sweep(parameters, states[replica], betas[replica], rng)

    states = np.zeros((len(temperatures), size**2), np.uint8)
    arguments = parameters, states, 1 / temperatures, Stream.seeded(1)
    loop(*arguments, 1000)
    ours, _ = whole_runs({"kind": POTTS, "size": size}, temperatures, sweeps)
    name = f"Potts {size}×{size}"
    return compare(name, size**2, temperatures, sweeps, ours, lambda: seconds(loop, *arguments, sweeps))


@numba.njit
def atom_energy(positions, atom, x, y, z):
    total = 0.0
    for other in range(len(positions)):
        if other != atom:
            dx, dy, dz = positions[other, 0] - x, positions[other, 1] - y, positions[other, 2] - z
            sixth = 1 / (dx * dx + dy * dy + dz * dz) ** 3
            total += 4 * sixth * (sixth - 1)
    return total


@numba.njit
def is_inside(positions, radius):
    x, y, z = positions[:, 0].mean(), positions[:, 1].mean(), positions[:, 2].mean()
    for atom in range(len(positions)):
        if (positions[atom, 0] - x) ** 2 + (positions[atom, 1] - y) ** 2 + (positions[atom, 2] - z) ** 2 > radius**2:
            return False
    return True


@numba.njit
def plain_sweeps(states, radius, betas, steps, rng, sweeps):
    for replica in range(len(betas)):
        positions, step = states[replica], steps[replica]
        for _ in range(sweeps):
            for atom in range(len(positions)):
                old = positions[atom, 0], positions[atom, 1], positions[atom, 2]
                x = old[0] + rng.uniform(-step, step)
                y = old[1] + rng.uniform(-step, step)
                z = old[2] + rng.uniform(-step, step)
                cost = atom_energy(positions, atom, x, y, z) - atom_energy(positions, atom, *old)
                if cost <= 0 or rng.random() < math.exp(-betas[replica] * cost):
                    positions[atom, 0], positions[atom, 1], positions[atom, 2] = x, y, z
                    if not is_inside(positions, radius):
                        positions[atom, 0], positions[atom, 1], positions[atom, 2] = old


def cluster(atoms, radius, temperatures, sweeps):
    ours, steps = whole_runs({"kind": "lennard-jones", "atoms": atoms, "radius": radius}, temperatures, sweeps)
    start = LennardJones(atoms, radius).initial(np.random.default_rng(1))["positions"]
    # The plain loops get mpt's random numbers, which are faster than numba's own.
    arguments = np.array([start] * len(temperatures)), radius, 1 / temperatures, steps, Stream.seeded(1)
    plain_sweeps(*arguments, 1000)
    name = f"Lennard-Jones, {atoms} atoms"
    return compare(name, atoms, temperatures, sweeps, ours, lambda: seconds(plain_sweeps, *arguments, sweeps))


def rows():
    """A row for each comparison, with the columns of HEADERS."""
    warm = np.geomspace(0.1, 0.4, 21)
    return [
        potts(32, np.geomspace(0.7, 1.5, 21), 20_000),
        cluster(13, 2.5, warm, 80_000),
        cluster(13, 2.5, np.array([0.285]), 1_000_000),
        cluster(55, 3.5, warm, 10_000),
        cluster(309, 6.0, warm, 500),
    ]
