"""The energy and single-atom Metropolis moves, with eight atoms to a vector."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, types
from numba.extending import intrinsic

from mpt.arrays import Floats
from mpt.config.model import MAX_ATOMS
from mpt.kernels.cache import inline
from mpt.kernels.vector import Vector, lane_sum, load, select, splat, store, to_bits

LANES = 8
LANE_NUMBERS = np.arange(float(LANES))
# From one axis to the next in a table of coordinates. Not a multiple of the page size, which would
# make loads wait for stores to another axis.
AXIS = MAX_ATOMS + 168
TABLE = 3 * AXIS
_FAR = 1e18  # where the lanes past the last atom are, too far to interact

Point = tuple[Any, Any, Any]


@intrinsic
def stack_space(_: Any) -> Any:
    """Room for a table in the caller's frame. `scratch` would clear it, which takes longer than a sweep."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            space = builder.alloca(ir.DoubleType(), TABLE)
        space.align = 64
        return space

    return types.CPointer(types.float64)(), build


@inline
def tabulate(positions: Floats, table: Floats) -> None:
    """Write all x, all y and all z, each padded to whole vectors."""
    atoms = len(positions)
    for axis in range(3):
        store(table, axis * AXIS + (atoms - 1) // LANES * LANES, splat(_FAR, LANES))
    for atom in range(np.uint64(atoms)):
        for axis in range(3):
            table[np.uint64(axis * AXIS) + atom] = positions[atom, axis]


@inline
def offsets(table: Floats, first: int, point: Point) -> Point:
    """From `point` to each of the atoms from `first` on."""
    x, y, z = (
        load(table, first, LANES),
        load(table, AXIS + first, LANES),
        load(table, 2 * AXIS + first, LANES),
    )
    return x - point[0], y - point[1], z - point[2]


@inline
def square(offset: Point) -> Vector:
    return offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2]


@inline
def numbers(first: int) -> Vector:
    """The atoms' numbers."""
    return load(LANE_NUMBERS, 0, LANES) + float(first)


@inline
def position(positions: Floats, atom: int) -> Point:
    return positions[atom, 0], positions[atom, 1], positions[atom, 2]


@inline
def energy(positions: Floats) -> float:
    table = carray(stack_space(), TABLE)
    tabulate(positions, table)
    total = splat(0.0, LANES)
    for atom in range(1, len(positions)):
        point = position(positions, atom)
        for first in range(0, atom, LANES):
            r2 = square(offsets(table, first, point))
            sixth = 1.0 / (r2 * r2 * r2)
            total += select(numbers(first) < float(atom), sixth * (sixth - 1.0), 0.0)
    return 4 * lane_sum(total)


@inline
def _cost(table: Floats, atoms: int, atom: int, old: Point, new: Point) -> float:
    """The change in energy if the atom moves."""
    total = splat(0.0, LANES)
    for first in range(0, atoms, LANES):
        before, after = square(offsets(table, first, old)), square(offsets(table, first, new))
        before, after = before * before * before, after * after * after
        # With a = 1/after and b = 1/before, a² − a − (b² − b) = (a − b)(a + b − 1): one division.
        both = 1.0 / (before * after)
        change = ((before - after) * both) * ((before + after) * both - 1.0)
        total += select(numbers(first) != float(atom), change, 0.0)
    return 4 * lane_sum(total)


@inline
def _others_outside(table: Floats, atoms: int, atom: int, centre: Point, radius: float) -> bool:
    outside = 0
    for first in range(0, atoms, LANES):
        others = (numbers(first) != float(atom)) & (numbers(first) < float(atoms))
        outside |= to_bits(others & (square(offsets(table, first, centre)) > radius * radius))
    return outside != 0


@inline
def _place(table: Floats, atom: int, point: Point) -> None:
    """Write whole vectors: a load that overlaps a narrower store must wait for it."""
    first = atom & -LANES
    others = numbers(first) != float(atom)
    store(table, first, select(others, load(table, first, LANES), point[0]))
    store(table, AXIS + first, select(others, load(table, AXIS + first, LANES), point[1]))
    store(table, 2 * AXIS + first, select(others, load(table, 2 * AXIS + first, LANES), point[2]))


@inline
def sweep(positions: Floats, radius: float, beta: float, rng: Any, step: float) -> tuple[float, int]:
    """Try to move each atom in turn within a cube, then put the centre of mass back at the origin."""
    atoms = len(positions)
    table = carray(stack_space(), TABLE)
    tabulate(positions, table)
    share = 1 / atoms
    cx = cy = cz = 0.0
    for atom in range(atoms):
        cx, cy, cz = cx + positions[atom, 0], cy + positions[atom, 1], cz + positions[atom, 2]
    centre = cx * share, cy * share, cz * share
    change, accepted = 0.0, 0
    for atom in range(atoms):
        dx, dy, dz = (
            step * (2 * rng.random() - 1),
            step * (2 * rng.random() - 1),
            step * (2 * rng.random() - 1),
        )
        allowed = rng.exponential()
        old = position(positions, atom)
        new = old[0] + dx, old[1] + dy, old[2] + dz
        cost = _cost(table, atoms, atom, old, new)
        if not beta * cost <= allowed:  # a cost that is not a number is refused too
            continue
        # The move shifts the centre of mass, which can leave any atom outside the sphere.
        moved = centre[0] + dx * share, centre[1] + dy * share, centre[2] + dz * share
        if square((new[0] - moved[0], new[1] - moved[1], new[2] - moved[2])) > radius * radius:
            continue
        if _others_outside(table, atoms, atom, moved, radius):
            continue
        _place(table, atom, new)
        positions[atom, 0], positions[atom, 1], positions[atom, 2] = new
        centre, change, accepted = moved, change + cost, accepted + 1
    for atom in range(atoms):
        for axis in range(3):
            positions[atom, axis] -= centre[axis]
    return change, accepted
