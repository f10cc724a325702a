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
        shape: tuple[int, ...],
        start: Callable[[np.random.BitGenerator, Start], Array],
    ) -> None:
        """`start` gives a replica's first bits, by site."""
        self._kernel, self._shape = kernel, shape
        self._row, self._kept = np.zeros((2, kernel.words), np.uint64)
        self._read, self._write = (kernel.copier(self._row, 0, 0, outward) for outward in (True, False))
        self.keep = kernel.copier(self._kept, 0, 0, outward=True)
        self.moves = {name: move for name, make in MOVES.items() if (move := make(kernel, replicas))}
        columns = replicas.values.shape[1]
        share = kernel.copier(replicas.values.view(np.uint64), columns - kernel.words, columns, True)
        counter = {"count": kernel.count, "totals": kernel.totals, "observed": observed, "sites": len(kernel.position)}
        self.measure = Step(_measure, share=share, compared=replicas.compared, values=replicas.values, **counter)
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
def _observe(totals: Array, observed: Observed, sites: int, row: Floats, column: int) -> None:
    """Write what `Observed.names` lists, from `column` on."""
    if observed.signed:
        row[column] = totals["magnetization"] / sites
        column += 1
    column = _moments(totals["magnetization"], sites, row, column)
    if observed.staggered:
        column = _moments(totals["order"], sites, row, column)
    if observed.waves:
        size = float(WAVE_SCALE * sites)
        row[column] = (totals["cosine"] * totals["cosine"] + totals["sine"] * totals["sine"]) / (size * size)


@inline
def _measure(
    everything: int,
    count: Handle,
    share: Handle,
    compared: bool,
    totals: Array,
    observed: Observed,
    sites: int,
    values: Floats,
) -> None:
    call(count, everything)
    for replica in range(len(values)):
        values[replica, 0] = totals[replica]["energy"]
        if everything:
            _observe(totals[replica], observed, sites, values[replica], 1)
            if compared:
                call(share, replica)


class Comparer:
    """Overlaps are the magnetisation and energy of the product of two configurations, as a ferromagnet."""

    PAIRS = 16

    def __init__(self, ferromagnet: Kernel, observed: Observed, bonds: int, bins: int) -> None:
        self.words, self._columns = ferromagnet.words, len(observed.overlap_names())
        rows = np.zeros((self.PAIRS, self.words), np.uint64)
        self._steps = {"write": ferromagnet.copier(rows, 0, self.words, outward=False), "count": ferromagnet.count}
        self._products = _Products(rows, ferromagnet.totals, observed, len(ferromagnet.position), max(bonds, 1), bins)

    def __call__(self, first: Words, second: Words) -> tuple[Floats, Ints, Floats]:
        results = np.empty((len(first), self._columns)), np.empty(len(first), np.int64), np.empty((len(first), 3))
        Step(_compare, first=first, second=second, products=self._products, results=results, **self._steps)()
        return results


class _Products(NamedTuple):
    rows: Words
    totals: Array
    observed: Observed
    sites: int
    bonds: int
    bins: int


@inline
def _compare(
    _: int, first: Words, second: Words, write: Handle, count: Handle, products: _Products, results: Any
) -> None:
    rows, totals, observed, sites, bonds, bins = products
    values, levels, q = results
    for start in range(0, len(first), len(rows)):
        pairs = min(len(rows), len(first) - start)
        for pair in range(pairs):
            product, a, b = rows[pair], first[start + pair], second[start + pair]
            for word in range(len(product)):
                product[word] = a[word] ^ b[word]
            call(write, pair)
        call(count, 1)
        for pair in range(pairs):
            total, row = totals[pair], start + pair
            values[row, 0] = -total["energy"] / bonds
            _observe(total, observed, sites, values[row], 1)
            levels[row] = (sites - np.int64(total["magnetization"])) // 2 * bins // (sites + 1)
            q[row, 0] = total["magnetization"] / sites
            q[row, 1], q[row, 2] = total["cosine"] / (WAVE_SCALE * sites), total["sine"] / (WAVE_SCALE * sites)
