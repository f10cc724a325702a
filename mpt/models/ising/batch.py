"""A rank's Ising replicas, and their overlaps, on either kernel."""

from collections.abc import Callable

import numpy as np

from mpt.arrays import Array, Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.step import Handle, Step, call
from mpt.lattices.lattice import WAVE_SCALE
from mpt.models.base import Arrays, Batch, Replicas, Start
from mpt.models.ising.general import GeneralKernel
from mpt.models.ising.kernel import Kernel
from mpt.models.ising.observables import Observed
from mpt.seeds import ReplicaPart, part_of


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
        self.sweep = kernel.sweeper(replicas)
        if replicas.single_moves:
            assert isinstance(kernel, GeneralKernel)
            self.move = kernel.mover(replicas)
        columns = replicas.values.shape[1]
        self._share = kernel.copier(replicas.values.view(np.uint64), columns - kernel.words, columns, True)
        steps = (kernel.count.handle, self._share.handle, replicas.compared)
        self.measure = Step(_measure, *steps, kernel.totals, observed, len(kernel.position), replicas.values)
        for replica, seed in enumerate(replicas.seeds):
            streams = part_of(seed, ReplicaPart.MOVES).generate_state(4 * kernel.streams, np.uint64)
            source = np.random.PCG64(part_of(seed, ReplicaPart.START))
            bits = start(source, replicas.starts[replica] if replicas.starts else Start.USUAL)
            self._set(replica, bits, streams.reshape(-1, 4))

    def configuration(self, replica: int) -> Arrays:
        self._read(replica)
        return self._spins(self._row)

    def kept(self) -> Arrays:
        return self._spins(self._kept)

    def state(self, replica: int) -> Arrays:
        self._read(replica)
        streams = np.array(self._kernel.stream_states(replica))
        return {"down": np.packbits(self._kernel.to_bits(self._row)), "streams": streams}

    def restore(self, replica: int, state: Arrays) -> None:
        self._set(replica, np.unpackbits(state["down"], count=len(self._kernel.position)), state["streams"])

    def _set(self, replica: int, bits: Array, streams: Array) -> None:
        self._row[:] = self._kernel.to_row(bits)
        self._write(replica)
        for view, words in zip(self._kernel.stream_states(replica), streams, strict=True):
            view[:] = words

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

    LANES = 16

    def __init__(self, ferromagnet: Kernel, observed: Observed, bonds: int) -> None:
        self._kernel, self._observed, self._bonds = ferromagnet, observed, bonds
        self.words = ferromagnet.words
        self._rows = np.zeros((self.LANES, ferromagnet.words), np.uint64)
        self._write = ferromagnet.copier(self._rows, 0, ferromagnet.words, outward=False)

    def __call__(self, first: Words, second: Words, bins: int) -> tuple[Floats, Ints, Floats]:
        values = np.empty((len(first), len(self._observed.overlap_names())))
        levels, q = np.empty(len(first), np.int64), np.empty((len(first), 3))
        kernel = (self._write.handle, self._kernel.count.handle, self._rows, self._kernel.totals)
        system = (self._observed, len(self._kernel.position), max(self._bonds, 1), bins)
        Step(_compare, first, second, *kernel, *system, values, levels, q)()
        return values, levels, q


@inline
def _compare(
    _: int,
    first: Words,
    second: Words,
    write: Handle,
    count: Handle,
    rows: Words,
    totals: Array,
    observed: Observed,
    sites: int,
    bonds: int,
    bins: int,
    values: Floats,
    levels: Ints,
    q: Floats,
) -> None:
    for start in range(0, len(first), len(rows)):
        pairs = min(len(rows), len(first) - start)
        for pair in range(pairs):
            product, a, b = rows[pair], first[start + pair], second[start + pair]
            for word in range(len(product)):
                product[word] = a[word] ^ b[word]
            call(write, pair)
        call(count, 1)
        for pair in range(pairs):
            values[start + pair, 0] = -totals[pair]["energy"] / bonds
            _observe(totals[pair], observed, sites, values[start + pair], 1)
            levels[start + pair] = (sites - np.int64(totals[pair]["magnetization"])) // 2 * bins // (sites + 1)
            q[start + pair, 0] = totals[pair]["magnetization"] / sites
            q[start + pair, 1] = totals[pair]["cosine"] / (WAVE_SCALE * sites)
            q[start + pair, 2] = totals[pair]["sine"] / (WAVE_SCALE * sites)
