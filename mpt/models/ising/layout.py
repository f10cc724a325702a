"""How a lattice is packed, one bit a spin, so that neighbours lie a few fixed distances apart.

Sites are sorted by the phase of a plane wave that is nearly opposite at neighbouring sites. That gives
the checkerboard on even lattices, and diagonal layers on odd ones. The sorted sites are cut into
*spans* that hold no two neighbours, so a span can be updated at once. A span's neighbours come as
*terms*: each is a shifted copy of the spins, with a mask of the sites that have a neighbour there.

A span is 1, 2, 4 or 8 words. Short spans of several replicas are interleaved to fill a vector.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mpt.arrays import Array, Ints, Words
from mpt.kernels.cache import inline, jit
from mpt.models.ising.kernel import aligned_zeros
from mpt.models.ising.lattice import Lattice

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
    steps: Ints  # (site in cell, direction, axis)
    # (site in cell, direction, 3): the neighbour's site in its cell, the bond's kind, 1 if that cell owns it
    links: Ints
    kinds: int


class Terms(NamedTuple):
    starts: Array  # (span + 1,): each span's first term
    forward: Array  # (span,): its first term that looks ahead; those hold each bond once
    table: Array  # (term, SOURCE, SHIFT, MASK or LAST)
    active: Array  # (span,): the first lane of the mask of its bits that are sites
    masks: Words  # (distinct mask, lane)


class Waves(NamedTuple):
    """The plane wave at each bit. Words that see the same values share a pattern."""

    pattern: Array  # (word,)
    values: Array  # (pattern, cosine or sine, bit)
    flat: Array  # (pattern,): whether all bits see one value


class Layout:
    def __init__(self, lattice: Lattice) -> None:
        self.lattice = lattice
        self._geometry = _geometry(lattice)
        order = _sorted_sites(self._geometry, *_phase_steps(lattice))
        choices = _SPAN_PENALTY if lattice.sites <= _SMALL_LATTICE else [LANES]
        positions = {span: _place(self._geometry, order, 64 * span) for span in choices}
        words = {span: (int(bits.max()) // (64 * span) + 1) * span for span, bits in positions.items()}
        self.span = min(words, key=lambda span: words[span] * _SPAN_PENALTY[span])
        self.words = words[self.span]  # per replica
        self.group = LANES // self.span  # replicas in a vector
        self.position: Array = positions[self.span]  # each site's bit
        del order
        self._site_at = np.full(64 * self.words, -1, np.int32)
        self._site_at[self.position] = np.arange(lattice.sites, dtype=np.int32)
        self._capacity = 3 * lattice.degree * self.words // self.span

    def spread(self, words: Words) -> Words:
        """Rows of words, repeated for each replica of a vector."""
        rows = aligned_zeros((words.size // self.span, self.span, self.group), np.uint64)
        rows[:] = words.reshape(-1, self.span, 1)
        return rows.reshape(-1, LANES)

    @cached_property
    def terms(self) -> Terms:
        starts, forward, offsets, masks, _ = self._find_terms(np.zeros(0, np.int8))
        bits = np.repeat(np.arange(len(forward)) * self.span + MARGIN, np.diff(starts)) * 64 + offsets
        last = np.zeros(len(bits), bool)
        last[starts[1:] - 1] = True
        active = np.packbits(self._site_at >= 0, bitorder="little").view(np.uint64)
        masks = np.concatenate([masks, active.reshape(-1, self.span)])
        first, index = _distinct(masks)
        lanes = (index * LANES).astype(np.uint32)
        return Terms(
            starts.astype(np.uint32),
            forward.astype(np.uint32),
            np.stack([(bits >> 6) * self.group, bits & 63, lanes[: len(bits)], last], 1).astype(np.uint32),
            lanes[len(offsets) :],
            self.spread(masks[first]),
        )

    def negative_bonds(self, couplings: Array) -> Words:
        """For each term, the mask of its bonds whose coupling is negative."""
        return self.spread(self._find_terms(couplings)[-1])

    def _find_terms(self, couplings: Array) -> tuple[Array, ...]:
        while True:
            masks = np.zeros((self._capacity, self.span), np.uint64)
            negative = np.zeros(masks.shape, np.uint64)
            found = _terms(self._geometry, self._site_at, self.position, couplings, masks, negative)
            count = found[0][-1]
            if count <= self._capacity:
                return *found[:2], found[2][:count], masks[:count], negative[:count]
            self._capacity = count

    @cached_property
    def waves(self) -> Waves:
        table = np.vstack([self.lattice.wave(), [0, 0]]).astype(np.int32)
        planes = self.lattice.plane(self._site_at)
        planes[self._site_at < 0] = -1
        planes = planes.reshape(-1, 64)
        first, pattern = _distinct(planes)
        values = np.ascontiguousarray(table[planes[first]].transpose(0, 2, 1))
        return Waves(pattern.astype(np.uint32), values, (values == values[..., :1]).all((1, 2)))


def _distinct(rows: Array) -> tuple[Array, Array]:
    """Where each distinct row first stands, and which of them each row is."""
    seen: dict[bytes, int] = {}
    index = np.fromiter((seen.setdefault(row.tobytes(), len(seen)) for row in rows), np.int64, len(rows))
    return np.unique(index, return_index=True)[1], index


def _geometry(lattice: Lattice) -> Geometry:
    steps: list[list[Any]] = [[] for _ in range(lattice.basis)]
    links: list[list[Any]] = [[] for _ in range(lattice.basis)]
    for kind, (first, second, step) in enumerate(lattice.bond_kinds):
        steps[first].append(step)
        links[first].append((second, kind, 0))
        steps[second].append([-along for along in step])
        links[second].append((first, kind, 1))
    return Geometry(np.array(lattice.lengths), np.array(steps), np.array(links), len(lattice.bond_kinds))


def _phase_steps(lattice: Lattice) -> tuple[Ints, int]:
    """What a step along each axis, and last within the cell, adds to the phase; and a full turn."""
    if lattice.basis == 2:
        return np.array([0, 0, 1]), 2
    colours = 3 if lattice.name == "triangular" else 2
    turns = [(length + colours - 2) // colours for length in lattice.lengths]
    period = math.lcm(*(n // math.gcd(n, k) for n, k in zip(lattice.lengths, turns, strict=True)))
    return np.array([k * period // n for n, k in zip(lattice.lengths, turns, strict=True)] + [0]), period


@inline
def _locate(geometry: Geometry, site: int, cell: Ints) -> int:
    """Write the site's cell coordinates to `cell`, and return its place in the cell."""
    rest, place = divmod(site, len(geometry.steps))
    for axis in range(len(cell) - 1, -1, -1):
        rest, cell[axis] = divmod(rest, geometry.lengths[axis])
    return place


@inline
def _neighbour(geometry: Geometry, cell: Ints, place: int, direction: int) -> int:
    index = 0
    for axis in range(len(cell)):
        length = geometry.lengths[axis]
        along = cell[axis] + geometry.steps[place, direction, axis]
        index = index * length + (length - 1 if along < 0 else 0 if along == length else along)
    return index * len(geometry.steps) + geometry.links[place, direction, 0]


@jit
def _sorted_sites(geometry: Geometry, phase_steps: Ints, period: int) -> Array:
    """The sites by phase, and within a phase by number: a counting sort."""
    sites = len(geometry.steps)
    for length in geometry.lengths:
        sites *= length
    cell = np.empty(len(geometry.lengths), np.int64)
    phases, order = np.empty(sites, np.int32), np.empty(sites, np.int32)
    slots = np.zeros(period + 1, np.int32)
    for site in range(sites):
        phase = _locate(geometry, site, cell) * phase_steps[-1]
        for axis in range(len(cell)):
            phase += cell[axis] * phase_steps[axis]
        phases[site] = phase % period
        slots[phases[site] + 1] += 1
    for phase in range(period):
        slots[phase + 1] += slots[phase]
    for site in range(sites):
        order[slots[phases[site]]] = site
        slots[phases[site]] += 1
    return order


@jit
def _place(geometry: Geometry, order: Array, span_bits: int) -> Array:
    """Give each site the next bit, or the first of a new span if it has a neighbour in this one."""
    position = np.zeros(len(order), np.int32)  # counts from 1 until the end, so that 0 is unplaced
    cell = np.empty(len(geometry.lengths), np.int64)
    bit = 0
    for site in order:
        place = _locate(geometry, site, cell)
        for direction in range(geometry.steps.shape[1]):
            if position[_neighbour(geometry, cell, place, direction)] > bit & -span_bits:
                bit = (bit & -span_bits) + span_bits
        bit += 1
        position[site] = bit
    for site in range(len(order)):
        position[site] -= 1
    return position


@jit
def _terms(
    geometry: Geometry, site_at: Array, position: Array, couplings: Array, masks: Words, negative: Words
) -> tuple[Ints, Ints, Ints]:
    """Each span's first term and first forward term, and each term's offset in bits. Fills in the masks.

    If `masks` is too short the terms are only counted.
    """
    span, degree, basis = masks.shape[1], geometry.steps.shape[1], len(geometry.steps)
    spans = len(site_at) // (64 * span)
    starts, forward = np.zeros(spans + 1, np.int64), np.zeros(spans, np.int64)
    offsets = np.zeros(len(masks), np.int64)
    cell = np.empty(len(geometry.lengths), np.int64)
    found = np.zeros(64 * span * degree, np.int64)
    found_masks = np.zeros((2, len(found), span), np.uint64)
    for index in range(spans):
        count = 0
        for bit in range(64 * span):
            site = site_at[64 * span * index + bit]
            if site < 0:
                break
            place = _locate(geometry, site, cell)
            word, flag = bit >> 6, np.uint64(1) << np.uint64(bit & 63)
            for direction in range(degree):
                other = _neighbour(geometry, cell, place, direction)
                offset = position[other] - position[site]
                term = 0
                # A double bond finds its bit taken, and gets a second term.
                while term < count and (found[term] != offset or found_masks[0, term, word] & flag):
                    term += 1
                count = max(count, term + 1)
                found[term] = offset
                found_masks[0, term, word] |= flag
                if len(couplings):
                    owner = other if geometry.links[place, direction, 2] else site
                    if couplings[owner // basis * geometry.kinds + geometry.links[place, direction, 1]] < 0:
                        found_masks[1, term, word] |= flag
        end = starts[index]
        for ahead in range(2):
            forward[index] = end
            for term in range(count):
                if (found[term] > 0) == ahead:
                    for word in range(span):
                        if end < len(masks):
                            offsets[end] = found[term]
                            masks[end, word] = found_masks[0, term, word]
                            negative[end, word] = found_masks[1, term, word]
                        found_masks[0, term, word] = found_masks[1, term, word] = 0
                    end += 1
        starts[index + 1] = end
    return starts, forward, offsets
