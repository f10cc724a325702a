"""Vortices of XY spins: how many times they turn round a plaquette, each bond taking the shorter way."""

import numpy as np

from mpt.kernels.arrays import Array, Floats
from mpt.kernels.cache import inline
from mpt.kernels.step import Known, Step
from mpt.kernels.vector import Vector, astype, fused, lane_sum, load, select, splat, view
from mpt.lattices.plaquettes import Loop
from mpt.models.vector.layout import SEGMENT
from mpt.models.vector.rings import RingLayout
from mpt.models.vector.triples import load_triple

_U, _LANES = np.uint64, (0,) * SEGMENT


def vortices(
    layout: RingLayout, loops: list[Loop], sign: int, present: Array | None, spins: Array, values: Floats, column: int
) -> Step:
    """Their number per site, of either sense. With a `sign` of -1, every other spin is reversed first."""
    lattice, corners = layout.lattice, max(map(len, loops))
    cells = np.stack(np.unravel_index(layout.cells, lattice.lengths), -1)
    sources, counted = [], []
    for loop in loops:
        sites = np.array([layout.sites_at(place, offset) for place, *offset in loop])
        whole = np.arange(SEGMENT) < layout.counts[:, None]
        whole &= True if present is None else present[sites].all(0)
        for _, *offset in loop:
            whole &= (((cells + offset >= 0) & (cells + offset < lattice.lengths)) | lattice.periodic).all(-1)
        # A shorter loop is filled up by going back and forth along its first bond, or by resting there.
        more = np.arange(corners - len(loop)) % 2 * (sign < 0)
        sources.append(layout.position[sites[[*range(len(loop)), *more], :, 0]].T)
        counted.append(whole)
    tables = {
        "sources": np.ascontiguousarray(np.concatenate(sources)),
        "counted": np.concatenate(counted).view(np.int8),
    }
    results = {"sites": lattice.sites, "values": values, "column": column}
    return Step(_count, corners=(0,) * corners, sign=Known(sign), spins=spins, **tables, **results)


@inline
def _count(
    replica: int,
    sources: Array,
    counted: Array,
    corners: tuple[int, ...],
    sign: int,
    spins: Array,
    sites: int,
    values: Floats,
    column: int,
) -> None:
    """A turn takes the spin across the x axis twice, both times in the same sense."""
    own, total = spins[replica], splat(np.int32(0), SEGMENT)
    for loop in range(_U(len(sources))):
        crossings = backward = splat(np.int32(0), SEGMENT)
        x, y = _corner(own, sources[loop], len(corners) - 1, sign)
        for corner in range(len(corners)):
            (before_x, before_y), (x, y) = (x, y), _corner(own, sources[loop], corner, sign)
            crosses = (view(before_y, np.int32) ^ view(y, np.int32)) >> 31  # from the bits of their signs
            crossings += crosses
            backward += crosses & view(fused(before_x, y, before_y * x * -1.0), np.int32) >> 31
        crossings -= backward + backward
        weights = astype(load(counted, np.int64(loop) * SEGMENT, SEGMENT), np.int32)
        total += select(crossings < 0, 0 - crossings, crossings) * weights
    values[replica, column] = lane_sum(total) / 2 / sites


@inline
def _corner(spins: Array, sources: Array, corner: int, sign: int) -> tuple[Vector, Vector]:
    x, y, _ = load_triple(spins, np.int64(sources[corner]), _LANES, 2)
    return (x * -1.0, y * -1.0) if sign < 0 and corner % 2 else (x, y)
