"""From a replica's memory to plain rows of slots: a group's spins and their local fields. And new spins back."""

import numpy as np

from mpt.kernels.arrays import Array
from mpt.kernels.cache import inline
from mpt.kernels.vector import Vector, astype, folded, fused, lane_sum, load, select, splat
from mpt.models.vector.layout import (
    COUNT,
    END_ENTRY,
    FIRST_ENTRY,
    NO_RING,
    POSITION,
    RING,
    SEGMENT,
    SLOT,
    Bonds,
    Segments,
)
from mpt.models.vector.triples import Lanes, Triple, cross, dot_onto, load_triple, plus, scaled_onto, store_triple

_U, _LANE_NUMBERS = np.uint64, np.arange(SEGMENT, dtype=np.int32)


@inline
def bond_field(segments: Segments, bonds: Bonds, n: int, spins: Array, segment: int) -> Triple:
    """What its bonds add to the local field of each site of a segment."""
    row, zero = segments.table[_U(segment)], splat(np.float32(-0.0), segments.fetched)
    entry, total = np.int64(row[FIRST_ENTRY]), (zero, zero, zero)
    while True:
        part = zero, zero, zero  # apart from the total, so that one chunk need not wait for the last
        for index in range(len(segments.chunk)):
            part = _add(segments, bonds, n, spins, entry + index, part)
        entry, total = entry + len(segments.chunk), plus(total, part)
        if entry >= row[END_ENTRY]:
            break
    x, y, z = total
    return folded(x, segments.width), folded(y, segments.width), folded(z, segments.width)


@inline
def members(segments: Segments, group: int) -> range:
    return range(_U(segments.groups[_U(group)]), _U(segments.groups[_U(group + 1)]))


@inline
def fetch(segments: Segments, bonds: Bonds, n: int, spins: Array, group: int, own: Array, fields: Array) -> None:
    """Write the group's spins to `own`, and their `bond_field` to `fields`.

    A short segment writes past its end, where the next one begins.
    """
    for segment in members(segments, group):
        slot, position = np.int64(segments.table[segment, SLOT]), np.int64(segments.table[segment, POSITION])
        store_triple(own, slot, load_triple(spins, position, segments.width, n), n)
        store_triple(fields, slot, bond_field(segments, bonds, n, spins, segment), n)


@inline
def _add(segments: Segments, bonds: Bonds, n: int, spins: Array, entry: int, total: Triple) -> Triple:
    lanes = segments.fetched
    others = load_triple(spins, np.int64(segments.sources[_U(entry)]), lanes, n)
    scale = load(bonds.scales, entry * len(lanes), lanes) if bonds.by_lane else splat(bonds.scales[_U(entry)], lanes)
    if bonds.has_matrices:
        at = 9 * np.int64(bonds.directions[_U(entry)])
        others = _row(bonds, at, others, n), _row(bonds, at + 3, others, n), _row(bonds, at + 6, others, n)
    return scaled_onto(scale, others, total)


@inline
def _row(bonds: Bonds, at: int, spins: Triple, n: int) -> Vector:
    plane = fused(spins[1], bonds.matrices[_U(at + 1)], spins[0] * bonds.matrices[_U(at)])
    return fused(spins[2], bonds.matrices[_U(at + 2)], plane) if n == 3 else plane


@inline
def put(segments: Segments, n: int, spins: Array, segment: int, new: Triple) -> None:
    row = segments.table[_U(segment)]
    store_triple(spins, np.int64(row[POSITION]), new, n)
    close(segments, n, spins, np.int64(row[RING]))


@inline
def close(segments: Segments, n: int, spins: Array, ring: int) -> None:
    if len(segments.width) > 1 and ring != NO_RING:
        store_triple(spins, ring + segments.ring, load_triple(spins, ring, segments.width, n), n)


@inline
def copy_out(segments: Segments, n: int, spins: Array, row: Array) -> None:
    """All spins, by slot."""
    slot, zero = 0, splat(np.float32(0), segments.width)
    for segment in range(_U(len(segments.table))):
        store_triple(row, slot, load_triple(spins, np.int64(segments.table[segment, POSITION]), segments.width, n), n)
        slot += segments.table[segment, COUNT]
    store_triple(row, slot, (zero, zero, zero), n)


@inline
def bond_sum(segments: Segments, bonds: Bonds, n: int, spins: Array, across: bool) -> float:
    """Σ S·h over the sites, where h is their `bond_field`; or if `across`, Σ (S × h)_z."""
    lanes = segments.width
    total, part = splat(0.0, lanes), splat(np.float32(0), lanes)
    for segment in range(_U(len(segments.table))):
        spin = load_triple(spins, np.int64(segments.table[segment, POSITION]), lanes, n)
        field, count = bond_field(segments, bonds, n, spins, segment), segments.table[segment, COUNT]
        terms = cross(spin, field)[2] if across else dot_onto(spin, field, -0.0, n)
        part += terms if count == len(lanes) else select(is_site(count, lanes), terms, 0.0)
        if segment & _U(3) == 3:  # only four terms meet in single precision
            total, part = total + astype(part, np.float64), splat(np.float32(0), lanes)
    total += astype(part, np.float64)
    return float(lane_sum(total))


@inline
def is_site(count: int, lanes: Lanes) -> Vector:
    """The lanes of a segment with so many sites."""
    return load(_LANE_NUMBERS, 0, lanes) < count
