"""A replica's energy and order parameters, as `Observed` names them; and then what only vectors have."""

import math
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints
from mpt.kernels.cache import inline
from mpt.kernels.step import Step, call
from mpt.kernels.vector import astype, lane_sum, load, select, store
from mpt.lattices.lattice import Lattice
from mpt.lattices.waves import WAVE_SCALE, Wave
from mpt.models.vector.fields import bond_sum, copy_out, is_site
from mpt.models.vector.layout import COUNT, POSITION, SEGMENT, Bonds, Layout, Segments
from mpt.models.vector.moves import Terms
from mpt.models.vector.sums import dot

_U, _LANES = np.uint64, (0,) * SEGMENT


class Observer(NamedTuple):
    sites: int
    waves: Array  # (row, slot): ones, and then each wave's cosine and sine
    plain: int  # so many of the waves make the order parameter; the rest are for ξ
    axis: Floats  # the field's; empty without one
    mean_vector: Floats  # as in `Symmetry`
    mean_squares: Floats
    magnetization: Floats  # room for it


def wave_rows(layout: Layout, lattice: Lattice | None, waves: list[Wave]) -> Array:
    rows = [np.ones(len(layout.order), np.float32)]
    for wave in waves if lattice else ():
        assert lattice
        table, row_of = wave.values(lattice)
        row_of = np.broadcast_to(row_of, (*lattice.lengths, lattice.basis)).ravel()
        rows += [part[row_of] for part in (table.T / WAVE_SCALE).astype(np.float32)]
    return layout.by_slot(np.array(rows))


@inline
def measure(
    everything: int,
    terms: Terms,
    spins: Array,
    rows: Array,
    once: tuple[Segments, Bonds],
    observer: Observer,
    extras: Ints,
    shared: int,
    values: Floats,
) -> None:
    """Each of `extras` takes a replica whose row is filled. The last `shared` words of `values` get a copy of that."""
    for replica in range(len(values)):
        row, raw = rows[replica], values[replica].view(np.uint64)
        if everything or terms.has_fields or terms.anisotropic:
            copy_out(terms.segments, terms.n, spins[replica], row)
        energy = -bond_sum(once[0], once[1], terms.n, spins[replica], False)
        if terms.has_fields:
            energy -= dot(row, terms.fields)
        if terms.anisotropic:
            energy -= terms.anisotropy * dot(row[2], row[2])
        values[replica, 0] = energy * terms.unit
        if everything:
            _observe(row, observer, values[replica])
            for extra in range(len(extras)):
                call((extras[extra, 0], extras[extra, 1]), replica)
            for word in range(0, shared, SEGMENT):
                store(raw, len(raw) - shared + word, load(row.view(np.uint64), word, SEGMENT))


@inline
def _observe(row: Array, observer: Observer, values: Floats) -> None:
    m, n, column, square = observer.magnetization, len(row), 1, 0.0
    for a in range(n):
        m[a] = dot(row[a], observer.waves[0]) / observer.sites
        square += m[a] * m[a]
    along = _inner(observer.axis, m)
    if len(observer.axis):
        values[column], column = along, column + 1
    column, square = moments(square, values, column), 0.0
    for index in range(1, len(observer.waves)):
        for a in range(n):
            square += (dot(row[a], observer.waves[index]) / observer.sites) ** 2
        if index == 2 * observer.plain:
            column, square = moments(square, values, column), 0.0
    if len(observer.waves) > 1 + 2 * observer.plain:
        values[column], column = square, column + 1
    for a in range(n):
        values[column + a] = 0.0
        for b in range(n):
            values[column + a] += m[b] * _inner(observer.mean_squares[a, n * b : n * b + n], m)
    if len(observer.axis):
        values[column + n] = along * along
        for a in range(n):
            values[column + n + 1 + a] = _inner(observer.mean_vector[a], m)


@inline
def _inner(first: Floats, second: Floats) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@inline
def moments(square: float, values: Floats, column: int) -> int:
    values[column], values[column + 1], values[column + 2] = math.sqrt(square), square, square * square
    return column + 3


def sublattices(layout: Layout, lattice: Lattice, rows: Array, values: Floats, column: int) -> Step:
    """|m| of the sites at each place in the cell."""
    positions, counts = layout.segments.table[:, [POSITION, COUNT]].T
    sums, cells = np.zeros((lattice.basis, rows.shape[1], SEGMENT)), lattice.sites // lattice.basis
    segments = {"places": (layout.site_at[positions] % lattice.basis).astype(np.int32), "counts": counts.copy()}
    return Step(_sublattices, rows=rows, sums=sums, cells=cells, values=values, column=column, **segments)


@inline
def _sublattices(
    replica: int, rows: Array, places: Array, counts: Array, sums: Floats, cells: int, values: Floats, column: int
) -> None:
    row, slot, n = rows[replica], 0, rows.shape[1]
    sums[:] = 0.0
    for segment in range(len(places)):
        inside = is_site(counts[segment], _LANES)
        for a in range(n):
            at, spins = (places[segment] * n + a) * SEGMENT, load(row, a * row.shape[1] + slot, SEGMENT)
            store(sums, at, load(sums, at, SEGMENT) + astype(select(inside, spins, 0.0), np.float64))
        slot += counts[segment]
    for place in range(len(sums)):
        square = 0.0
        for a in range(n):
            square += lane_sum(load(sums, (place * n + a) * SEGMENT, SEGMENT)) ** 2
        values[replica, _U(column + place)] = math.sqrt(square) / cells
