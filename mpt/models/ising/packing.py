"""How a lattice is packed, one bit a spin, so that neighbours lie a few fixed distances apart.

Sites are sorted by the phase of a plane wave that is nearly opposite at neighbouring sites. That gives
the checkerboard on even lattices, and diagonal layers on odd ones. The sorted sites are cut into
*spans* that hold no two neighbours, so a span can be updated at once. A span's neighbours come as
*terms*: each is a shifted copy of the spins, with a mask of the sites that have a neighbour there.

A span is 1, 2, 4 or 8 words. Short spans of several replicas are interleaved to fill a register.
"""

import itertools
import math
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words, aligned_zeros
from mpt.kernels.cache import inline, jit
from mpt.kernels.processor import REGISTER_WORDS
from mpt.lattices.lattice import Lattice
from mpt.models.ising.tiles import Tiles, cut_into_tiles

LANES = 8
MARGIN = 2 * LANES  # words before and after a replica's spins, which shifted loads may touch

# Short spans waste fewer bits, but more lanes when replicas are few. Past this size the bits don't matter.
_SMALL_LATTICE = 4096
_SPAN_PENALTY = {8: 1.0, 4: 1.05, 2: 1.15, 1: 1.3}


# A term's first lane in the spins, its shift in bits, its mask's first lane, and whether it ends its span. Then the
# first lane of the mask of its negative bonds; or, among terms that keep directions apart, its direction.
SOURCE, SHIFT, MASK, LAST, NEGATIVE = range(5)
DIRECTION = NEGATIVE
_LONG_ROW = 20  # in cells


class Geometry(NamedTuple):
    """A lattice, for compiled code."""

    lengths: Ints
    periodic: Array
    links: Ints  # `Lattice.links`, as (site in cell, direction, 3 + axes), with -1 where a site has fewer
    kinds: int


class Terms(NamedTuple):
    starts: Array  # (span + 1,): each span's first term
    forward: Array  # (span,): its first term that looks ahead; those hold each bond once
    table: Array  # (term, column)
    active: Array  # (span,): the first lane of the mask of its bits that are sites
    masks: Words  # (distinct mask, lane)


class Packing:
    def __init__(self, lattice: Lattice) -> None:
        self.lattice = lattice
        links = np.full((lattice.basis, lattice.degree, 3 + len(lattice.lengths)), -1)
        for place, own in enumerate(lattice.links):
            links[place, : len(own)] = np.reshape(own, (-1, links.shape[2]))
        self._geometry = Geometry(np.array(lattice.lengths), np.array(lattice.periodic), links, len(lattice.cell.bonds))
        order = _by_phase(lattice)
        choices = _SPAN_PENALTY if lattice.sites <= _SMALL_LATTICE else [LANES]
        positions = {span: _place(self._geometry, order, 64 * span) for span in choices}
        words = {span: (int(bits.max()) // (64 * span) + 1) * span for span, bits in positions.items()}
        self.span = min(words, key=lambda span: words[span] * _SPAN_PENALTY[span])
        self.words = words[self.span]  # per replica
        self.group = max(REGISTER_WORDS // self.span, 1)  # replicas in a vector
        self.position: Array = positions[self.span]  # each site's bit
        self._tiles: dict[int, Tiles] = {}
        self._terms: dict[int, tuple[Terms, Array]] = {}
        del order
        self._site_at = np.full(64 * self.words, -1, np.int32)
        self._site_at[self.position] = np.arange(lattice.sites, dtype=np.int32)

    def spread(self, words: Words) -> Words:
        """Rows of words, repeated for each replica of a vector."""
        rows = aligned_zeros((words.size // self.span, LANES), np.uint64)
        rows[:, : self.span * self.group] = words.reshape(-1, self.span).repeat(self.group, 1)
        return rows

    def terms(self, signs: int | Array) -> tuple[Terms, Array]:
        """For couplings with these signs, of all bonds or of each; and the number of bonds at each bit."""
        if isinstance(signs, np.ndarray):
            return self._find_terms(signs, False)
        if signs not in self._terms:
            self._terms[signs] = self._find_terms(np.array([signs], np.int8), False)
        return self._terms[signs]

    @cached_property
    def directed_terms(self) -> Terms:
        """Each holds bonds of one direction only."""
        return self._find_terms(np.ones(1, np.int8), True)[0]

    def _find_terms(self, signs: Array, directed: bool) -> tuple[Terms, Array]:
        found = _terms(self._geometry, self._site_at, self.position, signs, directed, self.span)
        counts, keys, masks, degrees = found
        spans, (offsets, directions) = np.repeat(np.arange(len(counts)), counts), np.divmod(keys, self.lattice.degree)
        order = np.lexsort((offsets > 0, spans))  # in a span, those that look back come first
        offsets, directions, masks = offsets[order], directions[order], masks[order]
        bounds = np.searchsorted(2 * spans + (offsets > 0), range(2 * len(counts) + 1)).astype(np.uint32)
        active = np.packbits(self._site_at >= 0, bitorder="little").view(np.uint64)
        masks = np.concatenate([masks[:, 0], masks[:, 1], active.reshape(-1, self.span)])
        first, index = distinct(masks)
        own, negative, of_spans = np.split((index * LANES).astype(np.uint32), [len(spans), 2 * len(spans)])
        bits, last = (spans * self.span + MARGIN) * 64 + offsets, np.diff(spans, append=-1) != 0
        columns = (bits >> 6) * self.group, bits & 63, own, last, directions if directed else negative
        table = np.stack(columns, 1).astype(np.uint32)
        return Terms(bounds[::2].copy(), bounds[1::2].copy(), table, of_spans, self.spread(masks[first])), degrees

    def by_direction(self, couplings: Floats, fields: Floats) -> Floats:
        """From each bond's coupling and each site's field: (32 bits, each direction and then the field, bit)."""
        return _by_direction(self._geometry, self._site_at, couplings, fields)

    def tiles(self, signs: int | Array) -> Tiles:
        if isinstance(signs, np.ndarray):
            return cut_into_tiles(self.lattice, signs, self.position)
        if signs not in self._tiles:
            self._tiles[signs] = cut_into_tiles(self.lattice, signs, self.position)
        return self._tiles[signs]


def distinct(rows: Array) -> tuple[Array, Array]:
    """Where each distinct row first stands, and which of them each row is."""
    seen: dict[bytes, int] = {}
    index = np.fromiter((seen.setdefault(row.tobytes(), len(seen)) for row in rows), np.int64, len(rows))
    return np.unique(index, return_index=True)[1], index


def _by_phase(lattice: Lattice) -> Array:
    """The sites in the order of the wave that is nearest to a colouring, among those that fit the lattice."""
    colours, (steps, shifts) = next((n, found) for n in itertools.count(2) if (found := lattice.colouring(n)))
    # The phase that a step along each axis adds, and then that of each site of the cell, as parts of a turn.
    along = [
        Fraction((step * length + (colours - 1) // 2) // colours, length) if periodic else Fraction(step, colours)
        for step, length, periodic in zip(steps, lattice.lengths, lattice.periodic, strict=True)
    ]
    parts = [*along, *(Fraction(shift, colours) for shift in shifts)]
    period = math.lcm(*(part.denominator for part in parts))
    whole = [int(part * period) for part in parts]
    phases = lattice.phases(whole[: len(along)], whole[len(along) :], period).astype(np.int32)
    # Sites at one place in the cell stay together, since their neighbours lie alike.
    keys = phases.reshape(-1, lattice.basis) * lattice.basis + np.arange(lattice.basis, dtype=np.int32)
    # Each long row starts at the phase of the first. All rows then look alike, which saves a quarter of the terms.
    *others, length = lattice.lengths
    shears = [next((n for n in range(colours) if (step + n * steps[-1]) % colours == 0), 0) for step in steps[:-1]]
    starts = sum(map(np.multiply, shears, np.indices(others, sparse=True)), np.zeros(others, np.int64)) % length
    starts = np.ravel(starts) * lattice.basis * (period == colours and length >= _LONG_ROW)
    return _counting_sort(keys.reshape(len(starts), -1), starts, period * lattice.basis)


@jit
def _counting_sort(phases: Array, starts: Ints, period: int) -> Array:
    """A stable `argsort` in less time and memory, with each row read from its start on, and round."""
    order, slots, width = np.empty(phases.size, np.int32), np.zeros(period + 1, np.int32), phases.shape[1]
    for phase in phases.ravel():
        slots[phase + 1] += 1
    for phase in range(period):
        slots[phase + 1] += slots[phase]
    for row, start in enumerate(starts):
        for step in range(start, start + width):
            column = step - width * (step >= width)
            order[slots[phases[row, column]]] = row * width + column
            slots[phases[row, column]] += 1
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
    """Or -1 if there is none."""
    index, found = 0, geometry.links[place, direction, 0] >= 0
    for axis in range(len(cell)):
        length = geometry.lengths[axis]
        along = cell[axis] + geometry.links[place, direction, 3 + axis]
        if not 0 <= along < length:
            along, found = along % length, found and geometry.periodic[axis]
        index = index * length + along
    return int(index * len(geometry.links) + geometry.links[place, direction, 0]) if found else -1


@inline
def _bond(geometry: Geometry, site: int, other: int, place: int, direction: int) -> int:
    owner = other - geometry.links[place, direction, 0] if geometry.links[place, direction, 2] else site - place
    return int(
        np.uint32(owner) // np.uint32(len(geometry.links)) * geometry.kinds + geometry.links[place, direction, 1]
    )


@jit
def _place(geometry: Geometry, order: Array, span_bits: int) -> Array:
    """Give each site the next bit, or the first of a new span if it has a neighbour in this one."""
    position = np.zeros(len(order), np.int32)  # counts from 1 until the end, so that 0 is unplaced
    cell = np.empty(len(geometry.lengths), np.int64)
    bit = 0
    for site in order:
        place = _locate(geometry, site, cell)
        for direction in range(geometry.links.shape[1]):
            other = _neighbour(geometry, cell, place, direction)
            if other >= 0 and position[other] > bit & -span_bits:
                bit = (bit & -span_bits) + span_bits
        bit += 1
        position[site] = bit
    position -= 1
    return position


@jit
def _terms(
    geometry: Geometry, site_at: Array, position: Array, signs: Array, directed: bool, span: int
) -> tuple[Array, ...]:
    """The terms in each span; each one's key, and masks of all bonds and of negative ones; and the bonds at each bit.

    A key is the offset in bits times the degree, plus the direction if `directed`.
    """
    degree = geometry.links.shape[1]
    cell, most, start = np.empty(len(geometry.lengths), np.int64), 64 * span * degree, 0
    counts, degrees = np.zeros(len(site_at) // (64 * span), np.int64), np.zeros(len(site_at), np.uint8)
    keys, masks, latest = np.zeros(most, np.int64), np.zeros((most, 2, span), np.uint64), np.zeros(degree, np.int64)
    for index, sites in enumerate(site_at.reshape(-1, 64 * span)):
        if start + most > len(keys):
            keys, masks = np.concatenate((keys, keys)), np.concatenate((masks, np.zeros_like(masks)))
        found, found_masks, count = keys[start:], masks[start:], 0
        found[0] = latest[:] = 0
        for bit, site in enumerate(sites):
            if site < 0:
                break
            place = _locate(geometry, site, cell)
            word, flag = bit >> 6, np.uint64(1) << np.uint64(bit & 63)
            for direction in range(degree):
                other = _neighbour(geometry, cell, place, direction)
                if other < 0:
                    continue
                sign = signs[_bond(geometry, site, other, place, direction) if len(signs) > 1 else 0]
                if not sign:
                    continue
                key = (position[other] - position[site]) * degree + direction * directed
                term = latest[direction] if found[latest[direction]] == key else 0
                # A double bond finds its bit taken, and gets a second term.
                while term < count and (found[term] != key or found_masks[term, 0, word] & flag):
                    term += 1
                count, found[term], latest[direction] = max(count, term + 1), key, term
                found_masks[term, 0, word] |= flag
                found_masks[term, 1, word] |= flag * np.uint64(sign < 0)
                degrees[position[site]] += 1
        counts[index] = max(count, 1)  # a span without bonds has one empty term
        start += counts[index]
    return counts, keys[:start], masks[:start], degrees


@jit
def _by_direction(geometry: Geometry, site_at: Array, couplings: Floats, fields: Floats) -> Floats:
    degree, cell = geometry.links.shape[1], np.empty(len(geometry.lengths), np.int64)
    table = np.zeros((len(site_at) // 32, degree + 1, 32))
    for bit, site in enumerate(site_at):
        if site >= 0:
            place, table[bit >> 5, degree, bit & 31] = _locate(geometry, site, cell), fields[site]
            for direction in range(degree):
                other = _neighbour(geometry, cell, place, direction)
                if other >= 0:
                    table[bit >> 5, direction, bit & 31] = couplings[_bond(geometry, site, other, place, direction)]
    return table
