"""The layout of a lattice, at any size.

Repeating one step from cell to cell leads round the lattice and back: a *ring* of sites. Their neighbours in one
direction are another ring, begun somewhere else. So each ring is stored in a row, and *closed* by repeating its first
eight sites at its end. Open edges count as periodic here, and their bonds as zero.
"""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mpt.kernels.arrays import Array, Ints
from mpt.lattices.lattice import Lattice
from mpt.models.spins.network import colour
from mpt.models.vector.layout import END_ENTRY, FIRST_ENTRY, NO_RING, SEGMENT, Layout, Segments

_MOST_TRIED, _LONGEST_CHUNK = 4096, 12
_LONE_SITE = 60  # the cost of moving a site on its own, in entries
_CLOSING = 0.2  # the cost of closing a ring, in segments


class RingLayout(Layout):
    def __init__(self, lattice: Lattice) -> None:
        self.lattice, basis = lattice, lattice.basis
        step, ring = best_step(lattice)
        cells = _rings(lattice.lengths, step, ring)
        stride, pieces = -(-ring // SEGMENT) * SEGMENT + SEGMENT, -(-ring // SEGMENT)
        # By (place in the cell, ring, position in its row).
        sites = cells[:, np.arange(stride) % ring] * basis + np.arange(basis, dtype=np.int32)[:, None, None]
        self.site_at = np.pad(sites.ravel(), (0, 16 + -sites.size % 32))  # so that components differ in the cache
        starts = np.arange(0, sites.size, stride, dtype=np.int32)[:, None]
        self.position = np.empty(lattice.sites, np.int32)
        self.position[sites[..., :ring].ravel()] = (starts + np.arange(ring, dtype=np.int32)).ravel()
        along = SEGMENT * np.arange(pieces)
        counts = np.minimum(ring - along, SEGMENT)
        # By (place, segment, lane). A short segment's spare lanes repeat its last site.
        self.cells = cells[:, along[:, None] + np.minimum(range(SEGMENT), counts[:, None] - 1)].reshape(-1, SEGMENT)
        self.counts = np.tile(counts, len(cells))

        chunk, entries = _in_chunks(lattice.degree)
        neighbours = np.repeat(self.cells[None, :, None] * basis, entries, 2) + np.arange(basis)[:, None, None, None]
        directions = np.full((basis, len(self.cells), entries), -1, np.int32)
        for place, links in enumerate(lattice.links):
            for entry, (other, kind, far, *offset) in enumerate(links):
                neighbours[place, :, entry], directions[place, :, entry] = self.sites_at(other, offset), 2 * kind + far
        self._neighbours, self.directions = neighbours.reshape(-1, SEGMENT), directions.ravel()
        positions = self.position[self._neighbours]
        beside = (positions // stride * pieces + positions % stride // SEGMENT).ravel()
        colours = colour(np.arange(0, beside.size + 1, entries * SEGMENT), beside.astype(np.int32))

        firsts = np.arange(0, len(positions), entries).reshape(-1, pieces)
        used = np.repeat([max(1, -(-len(links) // chunk)) * chunk for links in lattice.links], len(cells))[:, None]
        closes = np.where((along == 0) | (counts < SEGMENT), starts, NO_RING)
        table = np.stack(np.broadcast_arrays(starts + along, 0, counts, firsts, firsts + used, closes), -1)
        self._arrange(table.reshape(-1, 6), colours, positions[:, 0], (SEGMENT, SEGMENT, chunk), ring)

    def once(self, wanted: Array | None = None) -> tuple[Segments, Array, float]:
        """Each bond is left at its first end only."""
        segments, directions = self.segments, self.directions.reshape(len(self.segments.table), -1)
        kept = (directions % 2 == 0) & (True if wanted is None else wanted[directions >> 1])
        counts = kept.sum(1)
        chunk, length = _in_chunks(max(int(counts.max()), 1))
        entries = np.full((len(kept), length), -1)
        entries[np.arange(length) < counts[:, None]] = np.flatnonzero(kept)
        table, rows = segments.table.copy(), segments.table[:, FIRST_ENTRY] // directions.shape[1]
        table[:, FIRST_ENTRY], table[:, END_ENTRY] = rows * length, rows * length + counts[rows]
        fewer = segments._replace(table=table, sources=segments.sources[entries.ravel()], chunk=(0,) * chunk)
        return fewer, entries.ravel(), 1.0

    def sites_at(self, place: int, offset: Sequence[int]) -> Array:
        """(segment, lane): the site at this place, in the cell that is `offset` away from each of `cells`."""
        lengths = self.lattice.lengths
        grid = np.arange(place, self.lattice.sites, self.lattice.basis, dtype=np.int32).reshape(lengths)
        return np.roll(grid, np.negative(offset), range(len(lengths))).ravel()[self.cells]

    def scales(self, couplings: Array, entries: Array | slice) -> Array:
        bonds = (
            self.bond_of()
            if isinstance(entries, slice)
            else np.where(entries[:, None] < 0, -1, self.bond_of()[entries])
        )
        return np.append(couplings, 0).astype(np.float32)[bonds]

    def bond_of(self) -> Array:
        """(entry, lane): the bond, or -1 for none."""
        lattice, directions = self.lattice, self.directions[:, None]
        own = np.tile(np.repeat(self.cells, len(directions) // len(self.segments.table), 0), (lattice.basis, 1))
        owners = np.where(directions & 1, self._neighbours // lattice.basis, own)
        return np.where(directions < 0, -1, owners * len(lattice.cell.bonds) + (directions >> 1))

    @cached_property
    def edges(self) -> Array:  # type: ignore[override]
        return self.lattice.edges()


def is_crowded(lattice: Lattice) -> bool:
    """Whether bonds leave so few sites to move at once that a dense graph's layout is quicker."""
    ring = best_step(lattice)[1]
    return lattice.degree * math.ceil(ring / SEGMENT) / ring > lattice.sites / SEGMENT + _LONE_SITE


def _in_chunks(entries: int) -> tuple[int, int]:
    """The length of a chunk, and that of as many as hold these entries."""
    chunk = entries if entries <= _LONGEST_CHUNK else 8
    return chunk, -(-entries // chunk) * chunk


def best_step(lattice: Lattice) -> tuple[Ints, int]:
    """The shortest step whose segments are as full as any and hold no two neighbours; and the length of its rings."""
    lengths, reach = np.array(lattice.lengths), max(1, int(_MOST_TRIED ** (1 / len(lattice.lengths)) / 2))
    steps = np.array([*itertools.product(*(range(-min(reach, (n - 1) // 2), min(reach, n // 2) + 1) for n in lengths))])
    steps = steps[np.argsort(abs(steps).sum(1), kind="stable")]
    rings = np.lcm.reduce(lengths // np.gcd(steps, lengths), 1)
    apart = np.arange(1, SEGMENT)

    def cell(offsets: Array) -> Array:
        return np.ravel_multi_index(tuple(np.moveaxis(offsets, -1, 0)), lattice.lengths, mode="wrap")

    alike = np.reshape([offset for first, second, offset in lattice.cell.bonds if first == second], (-1, len(lengths)))
    bonded = np.isin(cell(apart[:, None, None] * steps), cell(np.vstack([alike, -alike]).astype(int)))
    works = ~(bonded & (apart[:, None] < rings)).any(0)
    best = np.argmax(works * np.minimum(rings / (np.ceil(rings / SEGMENT) + _CLOSING), 0.95 * SEGMENT))
    return steps[best], int(rings[best])


def _rings(lengths: tuple[int, ...], step: Ints, ring: int) -> Array:
    """(ring, member): the cells."""
    starts, turns = [], 1
    # Along each axis in turn, what is left of the step once the earlier axes have come round reaches only some cells.
    for along, length in zip(step.tolist(), lengths, strict=True):
        starts.append(math.gcd(along * turns, length))
        turns *= length // starts[-1]
    cells = np.indices(starts).reshape(len(starts), -1, 1) + step[:, None, None] * np.arange(ring)
    return np.ravel_multi_index(tuple(cells), lengths, mode="wrap").astype(np.int32)
