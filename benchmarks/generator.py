"""The random numbers, as the Ising kernels use them.

Energy and heat capacity are of the square lattice at T_c, by local moves alone, against Kaufman's solution. Errors come
from the spread of 128 independent replicas. If `dieharder` is installed, it gets the words of the bit-packed kernel.
"""

import math
import shutil
import subprocess
from collections import Counter
from contextlib import suppress

import numpy as np

from mpt.kernels.seeds import Purpose, seed_for
from mpt.models.ising.coins import _FIRST_STREAM_PLANES, _PLANES
from mpt.models.ising.spec import IsingSpec

HEADERS = ("case", "amount", "result")
CRITICAL = np.array([2 / math.log(1 + math.sqrt(2))])
REPLICAS = 128
# The ferromagnet with every other row turned over. Its couplings differ just enough to need the weighted kernel.
STRIPED = {
    "vectors": [[1, 0], [0, 1]],
    "sites": [[0, 0]],
    "bonds": [
        {"from": 0, "to": 0, "offset": [1, 0], "coupling": -1 - 1e-12},
        {"from": 0, "to": 0, "offset": [0, 1], "coupling": 1.0},
    ],
}
SQUARE, GENERAL = {"lattice": "square"}, {"lattice": "square", "kernel": "general"}
# The kernel, its model, the length, and the updates in all. The general kernel's two forms give the same bits.
CASES = [
    ("bit-packed", SQUARE, 16, 3e11),
    ("bit-packed", SQUARE, 64, 6e11),
    ("weighted", {"cell": STRIPED}, 16, 3e10),
    ("general", GENERAL, 16, 3e10),
]
# By dieharder's numbers: the quicker ones of those that it rates as good.
BATTERY = (0, 1, 3, 4, 8, 9, 10, 11, 12, 15, 16, 100, 101, 102, 204, 205, 206, 208, 209)


def batch_of(table, length, numbers, seed):
    """These replicas at T_c, seeded as in a run, and the array that their energies go to."""
    model = IsingSpec.from_table(table | {"size": length}).resolved(seed).build()
    seeds = [seed_for(seed, Purpose.REPLICA, 0, model.sites, 0, 0, number) for number in numbers]
    replicas = model.replicas(seeds, {}, CRITICAL, np.zeros(len(seeds), np.int64))
    return model.batch(replicas), replicas.values[:, 0]


def energy_series(batch, energies, length, sweeps):
    """(measurement, replica), about once in a correlation time."""
    between = length**2 // 16
    series = np.empty((int(sweeps / between), len(energies)))
    batch.local(100 * length**2)
    for row in series:
        batch.local(between)
        batch.measure(0)
        row[:] = energies
    return series


def against_kaufman(name, table, length, updates, seed=1):
    exact = IsingSpec.from_table(SQUARE | {"size": length}).resolved(seed).exact()
    energy, variance = exact.energy(CRITICAL), exact.heat_capacity(CRITICAL) * CRITICAL**2
    ratios = []
    for numbers in np.arange(REPLICAS).reshape(-1, 16).tolist():
        series = energy_series(*batch_of(table, length, numbers, seed), length, updates / REPLICAS / length**2)
        ratios.append([series.mean(0) / energy, np.square(series - energy).mean(0) / variance])
    for quantity, found in zip(("energy", "heat capacity"), np.hstack(ratios), strict=True):
        off, error = found.mean() - 1, found.std(ddof=1) / math.sqrt(REPLICAS)
        result = f"relative deviation {off:+.1e} ± {error:.1e}: {off / error:+.2f} errors"
        yield f"{name}, L = {length}: {quantity}", f"{updates:.0e} updates", result


def coin_words(replicas, lanes, seed):
    """The words that `coins.toss` draws for these lanes, by (toss, plane, replica, lane), less its rare extra ones."""
    batch, _ = batch_of(SQUARE, 128, range(replicas), seed)
    states = np.array([batch.state(replica)[1]["local"] for replica in range(replicas)]).reshape(replicas, 2, -1, 4)
    generators = {place: np.random.SFC64() for place in np.ndindex(replicas, 2, lanes)}
    for place, generator in generators.items():
        generator.state = generator.state | {"state": {"state": states[place]}}
    words = np.empty((2**14 // (replicas * lanes), _PLANES + 1, replicas, lanes), np.uint64)
    parts = np.split(words, [_FIRST_STREAM_PLANES], axis=1)
    while True:
        for (replica, stream, lane), generator in generators.items():
            parts[stream][:, :, replica, lane] = generator.random_raw(parts[stream].shape[:2])
        yield words


def dieharder(name, replicas, lanes, seed=1):
    source, size, results = coin_words(replicas, lanes, seed), 0, []
    for test in BATTERY:
        command = ["dieharder", "-g", "200", "-d", str(test), "-D", "pvalues", "-D", "assessment"]
        with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            with suppress(BrokenPipeError):  # it has read enough
                for words in source:
                    size += process.stdin.write(words)
            results += [line.split("|")[:2] for line in process.stdout.read().decode().splitlines()]
    verdicts = Counter(verdict.strip().lower() for _, verdict in results)
    values = [float(value) for value, _ in results]
    summary = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    return f"dieharder, {name}", f"{size:.1e} bytes", f"{summary}; p from {min(values):.4f} to {max(values):.4f}"


def rows():
    for case in CASES:
        yield from against_kaufman(*case)
    if shutil.which("dieharder"):
        yield dieharder("one lane's two streams", 1, 1)
        yield dieharder("one replica's lanes", 1, 8)
        yield dieharder("16 replicas in turn", 16, 8)
