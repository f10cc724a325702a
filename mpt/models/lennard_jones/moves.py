"""The energy and single-atom Metropolis moves, with eight atoms to a vector."""

import math
from typing import Any

import numpy as np

from mpt.kernels.arrays import Floats
from mpt.kernels.cache import inline
from mpt.kernels.vector import Vector, lane, lane_sum, load, scratch, select, splat, store, to_bits
from mpt.models.lennard_jones import MAX_ATOMS

WIDTH = 8  # of a vector, in atoms
LANE_NUMBERS = np.arange(float(WIDTH))
# From one axis to the next in a table of coordinates. Not a multiple of the page size, which would
# make loads wait for stores to another axis.
AXIS = MAX_ATOMS + 168
TABLE = 3 * AXIS
_MOVES, _PAIRS = 3 * WIDTH, WIDTH * WIDTH
_FAR = 1e18  # where the lanes past the last atom are, too far to interact

Point = tuple[Any, Any, Any]


@inline
def tabulate(positions: Floats, table: Floats) -> None:
    """Write all x, all y and all z, each padded to whole vectors."""
    atoms = len(positions)
    for axis in range(3):
        store(table, axis * AXIS + (atoms - 1) // WIDTH * WIDTH, splat(_FAR, WIDTH))
    for atom in range(np.uint64(atoms)):
        for axis in range(3):
            table[np.uint64(axis * AXIS) + atom] = positions[atom, axis]


@inline
def offsets(table: Floats, first: int, point: Point) -> Point:
    """From `point` to each of the atoms from `first` on."""
    x, y, z = (load(table, first, WIDTH), load(table, AXIS + first, WIDTH), load(table, 2 * AXIS + first, WIDTH))
    return x - point[0], y - point[1], z - point[2]


@inline
def squared_length(offset: Point) -> Vector:
    return offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2]


@inline
def numbers(first: int) -> Vector:
    """The atoms' numbers."""
    return load(LANE_NUMBERS, 0, WIDTH) + float(first)


@inline
def position(positions: Floats, atom: int) -> Point:
    return positions[atom, 0], positions[atom, 1], positions[atom, 2]


@inline
def energy(positions: Floats) -> float:
    table = scratch(np.float64, TABLE)
    tabulate(positions, table)
    total = splat(0.0, WIDTH)
    for atom in range(1, len(positions)):
        point = position(positions, atom)
        for first in range(0, atom, WIDTH):
            r2 = squared_length(offsets(table, first, point))
            sixth = 1.0 / (r2 * r2 * r2)
            total += select(numbers(first) < float(atom), sixth * (sixth - 1.0), 0.0)
    return 4 * lane_sum(total)


@inline
def _entry(table: Floats, index: int, stride: int = AXIS) -> Point:
    at = np.uint64(index)  # unsigned, to spare the test for a negative index
    return table[at], table[at + np.uint64(stride)], table[at + np.uint64(2 * stride)]


@inline
def _entries(table: Floats, first: int, stride: int = AXIS) -> Point:
    return (load(table, first, WIDTH), load(table, first + stride, WIDTH), load(table, first + 2 * stride, WIDTH))


@inline
def _added(point: Point, weight: float, other: Point) -> Point:
    return point[0] + weight * other[0], point[1] + weight * other[1], point[2] + weight * other[2]


@inline
def _pair_costs(old: Point, new: Point, partner: Point) -> Vector:
    """A quarter of the change in each lane's energy with `partner`, if it moves from `old` to `new`."""
    before, after = squared_length(_added(old, -1.0, partner)), squared_length(_added(new, -1.0, partner))
    before, after = before * before * before, after * after * after
    # With a = 1/after and b = 1/before, a² − a − (b² − b) = (a − b)(a + b − 1): one division.
    both = 1.0 / (before * after)
    return ((before - after) * both) * ((before + after) * both - 1.0)


@inline
def _fits(table: Floats, atoms: int, atom: int, new: Point, centre: Point, radius: float) -> bool:
    """A move shifts the centre of mass, which can leave any atom outside the sphere."""
    outside = np.int64(squared_length(_added(new, -1.0, centre)) > radius * radius)
    for first in range(0, atoms, WIDTH):
        others = (numbers(first) != float(atom)) & (numbers(first) < float(atoms))
        outside |= to_bits(others & (squared_length(offsets(table, first, centre)) > radius * radius))
    return outside == 0


@inline
def sweep(positions: Floats, radius: float, beta: float, rng: Any, step: float) -> tuple[float, int]:
    """Try to move each atom in turn within a cube, then put the centre of mass back at the origin.

    An atom's proposal does not depend on the moves before it, so eight atoms share a vector. Their costs
    with all others are summed together, and those among them are worked out for either outcome of each
    move. The decisions then follow one by one, with no branch to mispredict and no division to wait for.
    """
    atoms = len(positions)
    table = scratch(np.float64, TABLE)
    tabulate(positions, table)
    moves, allowed = scratch(np.float64, _MOVES), scratch(np.float64, WIDTH)
    if_unmoved = scratch(np.float64, _PAIRS)
    for axis in range(3):
        store(moves, axis * WIDTH, splat(0.0, WIDTH))  # for lanes past the last atom
    centre, extent = (0.0, 0.0, 0.0), 0.0
    for atom in range(atoms):
        centre = _added(centre, 1 / atoms, position(positions, atom))
        extent = max(extent, squared_length(position(positions, atom)))
    # In one sweep neither an atom nor the centre of mass moves further than √3 steps.
    near_wall = math.sqrt(extent) + math.sqrt(squared_length(centre)) + 3.5 * step > radius
    change, accepted = 0.0, 0
    for first in range(0, atoms, WIDTH):
        movers = min(WIDTH, atoms - first)
        for mover in range(movers):
            for axis in range(3):
                moves[axis * WIDTH + mover] = step * (2 * rng.random() - 1)
            allowed[mover] = rng.exponential()
        old = _entries(table, first)
        new = _added(old, 1.0, _entries(moves, 0, WIDTH))
        costs = splat(0.0, WIDTH)
        for other in range(first):
            costs += _pair_costs(old, new, _entry(table, other))
        for other in range(first + movers, atoms):
            costs += _pair_costs(old, new, _entry(table, other))
        for mover in range(movers):
            pairs = _pair_costs(old, new, _entry(table, first + mover))
            store(if_unmoved, mover * WIDTH, pairs)
            costs += select(numbers(0) < float(mover), pairs, 0.0)
        for mover in range(movers):
            atom, move = first + mover, _entry(moves, mover, WIDTH)
            target = _added(_entry(table, atom), 1.0, move)
            limit = allowed[mover]
            if near_wall and not _fits(table, atoms, atom, target, _added(centre, 1 / atoms, move), radius):
                limit = -np.inf
            cost = splat(4 * lane(costs, mover), WIDTH)
            taken = beta * cost < limit  # false for a cost that is not a number
            costs += select(taken, _pair_costs(old, new, target), load(if_unmoved, mover * WIDTH, WIDTH))
            weight = lane(select(taken, 1.0, 0.0), 0)
            table[atom], table[AXIS + atom], table[2 * AXIS + atom] = _added(_entry(table, atom), weight, move)
            centre = _added(centre, weight * (1 / atoms), move)
            change += lane(select(taken, cost, 0.0), 0)
            accepted += int(weight)
    for atom in range(atoms):
        positions[atom, 0], positions[atom, 1], positions[atom, 2] = _added(_entry(table, atom), -1.0, centre)
    return change, accepted
