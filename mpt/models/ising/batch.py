"""A rank's Ising replicas, and their overlaps, on any kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.seeds import ReplicaPart, part_of
from mpt.kernels.step import Handle, Step, call
from mpt.models.base import LOCAL, Arrays, Batch, Move, Replicas, Start
from mpt.models.ising import cluster_choice, pair_clusters
from mpt.models.ising.kernel import Kernel
from mpt.models.ising.observer import Observer, observe, without_empty

# A round's moves, in order. Each is made for a kernel's spins, or is None where it does not apply.
MOVES: dict[str, Callable[[Kernel, Replicas], Move | None]] = {
    LOCAL: lambda kernel, replicas: Move(kernel.metropolis(replicas), kernel.stream_states),
    "wolff": cluster_choice.wolff,
    "swendsen_wang": cluster_choice.swendsen_wang,
    "stiff_bonds": cluster_choice.stiff_bonds,
    "houdayer": pair_clusters.houdayer,
}


class IsingBatch(Batch):
    def __init__(
        self,
        kernel: Kernel,
        replicas: Replicas,
        observer: Observer,
        shape: tuple[int, ...],
        start: Callable[[np.random.BitGenerator, Start, float], Array],
    ) -> None:
        """`start` gives a replica's first bits, by site, for its rung's field."""
        self._kernel, self._shape, self.rows = kernel, shape, kernel.rows
        self._present = kernel.to_bits(observer.present).view(np.int8) if len(observer.present) else 1
        self._row, self._kept = np.zeros((2, kernel.words), np.uint64)
        self._read, self._write = (kernel.copier(self._row, 0, 0, outward) for outward in (True, False))
        self.keep = kernel.copier(self._kept, 0, 0, outward=True)
        self.moves = {name: move for name, make in MOVES.items() if (move := make(kernel, replicas))}
        found = {"measure": kernel.measure, "energies": kernel.energies, "rows": kernel.rows, "observer": observer}
        shared = kernel.words * replicas.compared
        self.measure = Step(_measure, shared=shared, values=replicas.values, **found)
        self.seed_streams(replicas.seeds)
        for replica, seed in enumerate(replicas.seeds):
            source = np.random.PCG64(part_of(seed, ReplicaPart.START))
            kind = replicas.starts[replica] if replicas.starts else Start.USUAL
            self._set(replica, start(source, kind, replicas.fields[replicas.rungs[replica]]))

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

    def spins(self, rows: Words) -> Array:
        bits = np.unpackbits(rows.view(np.uint8), axis=1, bitorder="little").take(self._kernel.position, axis=1)
        return ((1 - 2 * bits.view(np.int8)) * self._present)[:, None]

    def _spins(self, row: Words) -> Arrays:
        return {"spins": self.spins(row[None]).reshape(self._shape)}


@inline
def _measure(
    everything: int, measure: Handle, energies: Floats, rows: Words, observer: Observer, shared: int, values: Floats
) -> None:
    call(measure, everything)
    for replica in range(len(values)):
        values[replica, 0] = energies[replica]
        if everything:
            row, raw = without_empty(rows[replica], observer), values[replica].view(np.uint64)
            observe(row, observer, values[replica], 1)
            for word in range(shared):
                raw[np.uint64(len(raw) - shared + word)] = row[word]


class Comparer:
    """Overlaps are the magnetisation and energy of the product of two configurations, as a ferromagnet."""

    PAIRS = 16

    def __init__(self, ferromagnet: Kernel, observer: Observer, columns: int, bonds: int, bins: int) -> None:
        self.words, self._columns = ferromagnet.words, columns
        rows = np.zeros((self.PAIRS, self.words), np.uint64)
        write = ferromagnet.copier(rows, 0, self.words, outward=False)
        bound = {"write": write, "measure": ferromagnet.measure, "observer": observer}
        products, (values, levels, q) = (rows, ferromagnet.energies, max(bonds, 1), bins), self._room(0)
        self._step = Step(
            _compare, first=rows, second=rows, values=values, levels=levels, q=q, products=products, **bound
        )

    def __call__(self, first: Words, second: Words) -> tuple[Floats, Ints, Floats]:
        values, levels, q = self._room(len(first))
        self._step.on(first, second, values, levels, q)()
        return values, levels, q[..., None, None]

    def _room(self, pairs: int) -> tuple[Floats, Ints, Floats]:
        return np.empty((pairs, self._columns)), np.empty(pairs, np.int64), np.empty((pairs, 3))


@inline
def _compare(
    _: int,
    first: Words,
    second: Words,
    values: Floats,
    levels: Ints,
    q: Floats,
    write: Handle,
    measure: Handle,
    observer: Observer,
    products: Any,
) -> None:
    """The configurations come with the bits of empty sites cleared."""
    rows, energies, bonds, bins = products
    sites = observer.sites
    for start in range(0, len(first), len(rows)):
        pairs = min(len(rows), len(first) - start)
        for pair in range(pairs):
            product, a, b = rows[pair], first[start + pair], second[start + pair]
            for word in range(len(product)):
                product[word] = a[word] ^ b[word]
            call(write, pair)
        call(measure, 0)
        for pair in range(pairs):
            row = start + pair
            values[row, 0] = -energies[pair] / bonds
            total, q[row, 1], q[row, 2] = observe(rows[pair], observer, values[row], 1)
            levels[row], q[row, 0] = (sites - total) // 2 * bins // (sites + 1), total / sites
