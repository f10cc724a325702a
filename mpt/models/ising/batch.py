"""A rank's Ising replicas, and their overlaps, on either kernel."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.seeds import ReplicaPart, part_of
from mpt.kernels.step import Handle, Step, call
from mpt.lattices.lattice import WAVE_SCALE
from mpt.models.base import LOCAL, Arrays, Batch, Move, Replicas, Start
from mpt.models.ising import cluster_choice
from mpt.models.ising.kernel import Kernel
from mpt.models.ising.observables import Observed
from mpt.models.ising.sums import Weights, add_up

# A round's moves, in order. Each is made for a kernel's spins, or is None where it does not apply.
MOVES: dict[str, Callable[[Kernel, Replicas], Move | None]] = {
    LOCAL: lambda kernel, replicas: Move(kernel.metropolis(replicas), kernel.stream_states),
    "wolff": cluster_choice.wolff,
    "swendsen_wang": cluster_choice.swendsen_wang,
    "stiff_bonds": cluster_choice.stiff_bonds,
}


class IsingBatch(Batch):
    def __init__(
        self,
        kernel: Kernel,
        replicas: Replicas,
        observed: Observed,
        weights: Weights,
        shape: tuple[int, ...],
        start: Callable[[np.random.BitGenerator, Start], Array],
    ) -> None:
        """`start` gives a replica's first bits, by site."""
        self._kernel, self._shape = kernel, shape
        self._row, self._kept = np.zeros((2, kernel.words), np.uint64)
        self._read, self._write = (kernel.copier(self._row, 0, 0, outward) for outward in (True, False))
        self.keep = kernel.copier(self._kept, 0, 0, outward=True)
        self.moves = {name: move for name, make in MOVES.items() if (move := make(kernel, replicas))}
        found = {"measure": kernel.measure, "energies": kernel.energies, "rows": kernel.rows, "weights": weights}
        shared = kernel.words * replicas.compared
        self.measure = Step(_measure, observed=observed, shared=shared, values=replicas.values, **found)
        self.seed_streams(replicas.seeds)
        for replica, seed in enumerate(replicas.seeds):
            source = np.random.PCG64(part_of(seed, ReplicaPart.START))
            self._set(replica, start(source, replicas.starts[replica] if replicas.starts else Start.USUAL))

    def configuration(self, replica: int) -> Arrays:
        self._read(replica)
        return self._spins(self._row)

    def kept(self) -> Arrays:
        return self._spins(self._kept)

    def packed(self, replica: int) -> Arrays:
        self._read(replica)
        return {"down": np.packbits(self._kernel.to_bits(self._row))}

    def unpack(self, replica: int, packed: Arrays) -> None:
        self._set(replica, np.unpackbits(packed["down"], count=len(self._kernel.position)))

    def _set(self, replica: int, bits: Array) -> None:
        self._row[:] = self._kernel.to_row(bits)
        self._write(replica)

    def _spins(self, row: Words) -> Arrays:
        return {"spins": (1 - 2 * self._kernel.to_bits(row).view(np.int8)).reshape(self._shape)}


@inline
def _moments(total: float, sites: int, row: Floats, column: int) -> int:
    mean = total / sites
    row[column], row[column + 1], row[column + 2] = abs(mean), mean * mean, (mean * mean) * (mean * mean)
    return column + 3


@inline
def _observe(totals: tuple[int, int, int, int], observed: Observed, sites: int, row: Floats, column: int) -> None:
    """Write what `Observed.names` lists, from `column` on."""
    magnetization, order, cosine, sine = totals
    if observed.signed:
        row[column] = magnetization / sites
        column += 1
    column = _moments(magnetization, sites, row, column)
    if observed.staggered:
        column = _moments(order, sites, row, column)
    if observed.waves:
        size = float(WAVE_SCALE * sites)
        row[column] = (float(cosine) * cosine + float(sine) * sine) / (size * size)


@inline
def _measure(
    everything: int,
    measure: Handle,
    energies: Floats,
    rows: Words,
    weights: Weights,
    observed: Observed,
    shared: int,
    values: Floats,
) -> None:
    call(measure, everything)
    for replica in range(len(values)):
        values[replica, 0] = energies[replica]
        if everything:
            row, raw = rows[replica], values[replica, values.shape[1] - shared :].view(np.uint64)
            _observe(add_up(row, weights), observed, weights.sites, values[replica], 1)
            for word in range(shared):
                raw[word] = row[word]


class Comparer:
    """Overlaps are the magnetisation and energy of the product of two configurations, as a ferromagnet."""

    PAIRS = 16

    def __init__(self, ferromagnet: Kernel, observed: Observed, weights: Weights, bonds: int, bins: int) -> None:
        self.words, self._columns = ferromagnet.words, len(observed.overlap_names())
        rows = np.zeros((self.PAIRS, self.words), np.uint64)
        self._steps = {"write": ferromagnet.copier(rows, 0, self.words, outward=False), "count": ferromagnet.measure}
        self._products = _Products(rows, ferromagnet.energies, observed, weights, max(bonds, 1), bins)

    def __call__(self, first: Words, second: Words) -> tuple[Floats, Ints, Floats]:
        results = np.empty((len(first), self._columns)), np.empty(len(first), np.int64), np.empty((len(first), 3))
        Step(_compare, first=first, second=second, products=self._products, results=results, **self._steps)()
        return results


class _Products(NamedTuple):
    rows: Words
    energies: Floats
    observed: Observed
    weights: Weights
    bonds: int
    bins: int


@inline
def _compare(
    _: int, first: Words, second: Words, write: Handle, count: Handle, products: _Products, results: Any
) -> None:
    rows, energies, observed, weights, bonds, bins = products
    sites = weights.sites
    values, levels, q = results
    for start in range(0, len(first), len(rows)):
        pairs = min(len(rows), len(first) - start)
        for pair in range(pairs):
            product, a, b = rows[pair], first[start + pair], second[start + pair]
            for word in range(len(product)):
                product[word] = a[word] ^ b[word]
            call(write, pair)
        call(count, 0)
        for pair in range(pairs):
            total, row = add_up(rows[pair], weights), start + pair
            values[row, 0] = -energies[pair] / bonds
            _observe(total, observed, sites, values[row], 1)
            levels[row] = (sites - total[0]) // 2 * bins // (sites + 1)
            q[row, 0] = total[0] / sites
            q[row, 1], q[row, 2] = total[2] / (WAVE_SCALE * sites), total[3] / (WAVE_SCALE * sites)
