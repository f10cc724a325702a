"""How a lattice is packed, one bit a spin, so that neighbours lie a few fixed distances apart.

Sites are sorted by the phase of a plane wave that is nearly opposite at neighbouring sites. That gives
the checkerboard on even lattices, and diagonal layers on odd ones. The sorted sites are cut into
*spans* that hold no two neighbours, so a span can be updated at once. A span's neighbours come as
*terms*: each is a shifted copy of the spins, with a mask of the sites that have a neighbour there.

A span is 1, 2, 4 or 8 words. Short spans of several replicas are interleaved to fill a vector.
"""

import itertools
import math
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Ints, Words
from mpt.kernels.cache import inline, jit
from mpt.lattices.lattice import Lattice
from mpt.models.ising.kernel import aligned_zeros
from mpt.models.ising.tiles import Tiles, cut_into_tiles

LANES = 8
MARGIN = 2 * LANES  # words before and after a replica's spins, which shifted loads may touch

# Short spans waste fewer bits, but more lanes when replicas are few. Past this size the bits don't matter.
_SMALL_LATTICE = 4096
_SPAN_PENALTY = {8: 1.0, 4: 1.05, 2: 1.15, 1: 1.3}


# A term's first lane in the spins, its shift in bits, its mask's first lane, and whether it ends its span.
SOURCE, SHIFT, MASK, LAST = range(4)


class Geometry(NamedTuple):
    """A lattice, for compiled code."""

    lengths: Ints
    links: Ints  # `Lattice.links`, as (site in cell, direction, 3 + axes)
    kinds: int


class Terms(NamedTuple):
    starts: Array  # (span + 1,): each span's first term
    forward: Array  # (span,): its first term that looks ahead; those hold each bond once
    table: Array  # (term, SOURCE, SHIFT, MASK or LAST)
    active: Array  # (span,): the first lane of the mask of its bits that are sites
    masks: Words  # (distinct mask, lane)


class Packing:
    def __init__(self, lattice: Lattice) -> None:
        self.lattice = lattice
        self._geometry = Geometry(np.array(lattice.lengths), np.array(lattice.links), len(lattice.cell.bonds))
        order = _by_phase(lattice)
        choices = _SPAN_PENALTY if lattice.sites <= _SMALL_LATTICE else [LANES]
        positions = {span: _place(self._geometry, order, 64 * span) for span in choices}
        words = {span: (int(bits.max()) // (64 * span) + 1) * span for span, bits in positions.items()}
        self.span = min(words, key=lambda span: words[span] * _SPAN_PENALTY[span])
        self.words = words[self.span]  # per replica
        self.group = LANES // self.span  # replicas in a vector
        self.position: Array = positions[self.span]  # each site's bit
        self._tiles: dict[float, Tiles] = {}
        del order
        self._site_at = np.full(64 * self.words, -1, np.int32)
        self._site_at[self.position] = np.arange(lattice.sites, dtype=np.int32)

    def spread(self, words: Words) -> Words:
        """Rows of words, repeated for each replica of a vector."""
        rows = aligned_zeros((words.size // self.span, self.span, self.group), np.uint64)
        rows[:] = words.reshape(-1, self.span, 1)
        return rows.reshape(-1, LANES)

    @cached_property
    def terms(self) -> Terms:
        spans, offsets, masks, _ = self._find_terms(np.zeros(0, np.int8))
        bounds = np.searchsorted(2 * spans + (offsets > 0), range(2 * self.words // self.span + 1)).astype(np.uint32)
        active = np.packbits(self._site_at >= 0, bitorder="little").view(np.uint64)
        masks = np.concatenate([masks, active.reshape(-1, self.span)])
        first, index = _distinct(masks)
        own, of_spans = np.split((index * LANES).astype(np.uint32), [len(spans)])
        bits, last = (spans * self.span + MARGIN) * 64 + offsets, np.diff(spans, append=-1) != 0
        table = np.stack([(bits >> 6) * self.group, bits & 63, own, last], 1).astype(np.uint32)
        return Terms(bounds[::2].copy(), bounds[1::2].copy(), table, of_spans, self.spread(masks[first]))

    def negative_bonds(self, couplings: Array) -> Words:
        """For each term, the mask of its bonds whose coupling is negative."""
        return self.spread(self._find_terms(couplings)[-1])

    def _find_terms(self, couplings: Array) -> tuple[Array, ...]:
        """Each term's span, offset in bits, mask and negative bonds. In a span, those that look back come first."""
        counts, offsets, masks = _terms(self._geometry, self._site_at, self.position, couplings, self.span)
        spans = np.repeat(np.arange(len(counts)), counts)
        order = np.lexsort((offsets > 0, spans))
        return spans, offsets[order], masks[order, 0], masks[order, 1]

    def tiles(self, couplings: float | Array) -> Tiles:
        if isinstance(couplings, np.ndarray):
            return cut_into_tiles(self.lattice, couplings, self.position)
        if couplings not in self._tiles:
            self._tiles[couplings] = cut_into_tiles(self.lattice, couplings, self.position)
        return self._tiles[couplings]


def _distinct(rows: Array) -> tuple[Array, Array]:
    """Where each distinct row first stands, and which of them each row is."""
    seen: dict[bytes, int] = {}
    index = np.fromiter((seen.setdefault(row.tobytes(), len(seen)) for row in rows), np.int64, len(rows))
    return np.unique(index, return_index=True)[1], index


def _by_phase(lattice: Lattice) -> Array:
    """The sites in the order of the wave that is nearest to a colouring, among those that fit the lattice."""
    colours, (steps, shifts) = next((n, found) for n in itertools.count(2) if (found := lattice.colouring(n)))
    turns = [(step * n + (colours - 1) // 2) // colours for step, n in zip(steps, lattice.lengths, strict=True)]
    # The phase that a step along each axis adds, and then that of each site of the cell, as parts of a turn.
    parts = [*map(Fraction, turns, lattice.lengths), *(Fraction(shift, colours) for shift in shifts)]
    period = math.lcm(*(part.denominator for part in parts))
    whole = [int(part * period) for part in parts]
    return _counting_sort(lattice.phases(whole[: len(turns)], whole[len(turns) :], period).astype(np.int32), period)


@jit
def _counting_sort(phases: Array, period: int) -> Array:
    """A stable `argsort`, in less time and memory."""
    order, slots = np.empty(len(phases), np.int32), np.zeros(period + 1, np.int32)
    for phase in phases:
        slots[phase + 1] += 1
    for phase in range(period):
        slots[phase + 1] += slots[phase]
    for site, phase in enumerate(phases):
        order[slots[phase]] = site
        slots[phase] += 1
    return order


@inline
def _locate(geometry: Geometry, site: int, cell: Ints) -> int:
    """Write the site's cell coordinates to `cell`, and return its place in the cell."""
    rest, place = divmod(site, len(geometry.links))
    for axis in range(len(cell) - 1, -1, -1):
        rest, cell[axis] = divmod(rest, geometry.lengths[axis])
    return place


@inline
def _neighbour(geometry: Geometry, cell: Ints, place: int, direction: int) -> int:
    index = 0
    for axis in range(len(cell)):
        length = geometry.lengths[axis]
        along = cell[axis] + geometry.links[place, direction, 3 + axis]
        index = index * length + (length - 1 if along < 0 else 0 if along == length else along)
    return index * len(geometry.links) + geometry.links[place, direction, 0]


@jit
def _place(geometry: Geometry, order: Array, span_bits: int) -> Array:
    """Give each site the next bit, or the first of a new span if it has a neighbour in this one."""
    position = np.zeros(len(order), np.int32)  # counts from 1 until the end, so that 0 is unplaced
    cell = np.empty(len(geometry.lengths), np.int64)
    bit = 0
    for site in order:
        place = _locate(geometry, site, cell)
        for direction in range(geometry.links.shape[1]):
            if position[_neighbour(geometry, cell, place, direction)] > bit & -span_bits:
                bit = (bit & -span_bits) + span_bits
        bit += 1
        position[site] = bit
    position -= 1
    return position


@jit
def _terms(geometry: Geometry, site_at: Array, position: Array, couplings: Array, span: int) -> tuple[Array, ...]:
    """How many terms each span has; each term's offset, and its masks of all bonds and of negative ones."""
    basis, degree, _ = geometry.links.shape
    cell, most, start = np.empty(len(geometry.lengths), np.int64), 64 * span * degree, 0
    counts = np.zeros(len(site_at) // (64 * span), np.int64)
    offsets, masks = np.zeros(most, np.int64), np.zeros((most, 2, span), np.uint64)
    for index, sites in enumerate(site_at.reshape(-1, 64 * span)):
        if start + most > len(offsets):
            offsets, masks = np.concatenate((offsets, offsets)), np.concatenate((masks, np.zeros_like(masks)))
        found, found_masks, count = offsets[start:], masks[start:], 0
        for bit, site in enumerate(sites):
            if site < 0:
                break
            place = _locate(geometry, site, cell)
            word, flag = bit >> 6, np.uint64(1) << np.uint64(bit & 63)
            for direction in range(degree):
                other = _neighbour(geometry, cell, place, direction)
                term, offset = 0, position[other] - position[site]
                # A double bond finds its bit taken, and gets a second term.
                while term < count and (found[term] != offset or found_masks[term, 0, word] & flag):
                    term += 1
                count = max(count, term + 1)
                found[term] = offset
                found_masks[term, 0, word] |= flag
                if len(couplings):
                    owner = other if geometry.links[place, direction, 2] else site
                    if couplings[owner // basis * geometry.kinds + geometry.links[place, direction, 1]] < 0:
                        found_masks[term, 1, word] |= flag
        counts[index], start = count, start + count
    return counts, offsets[:start], masks[:start]
