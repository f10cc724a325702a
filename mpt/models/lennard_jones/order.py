"""Steinhardt's bond-order parameters of a whole cluster."""

import math

import numpy as np

from mpt.kernels.arrays import Floats
from mpt.kernels.cache import inline
from mpt.kernels.vector import lane_sum, load, popcount, scratch, select, splat, store, to_bits
from mpt.models.lennard_jones.moves import TABLE, WIDTH, numbers, offsets, position, squared_length, tabulate

# Atoms nearer than this are bonded: 1.24 times the distance of the pair potential's minimum.
BOND_LENGTH = 1.391
_MAX_DEGREE = 6
_SUMS = 2 * (_MAX_DEGREE + 1) * WIDTH
_ROOM = 128  # bonds wait in a list of this length, so that the harmonics are worked out on full vectors
_BONDS = 3 * _ROOM


def _weight(degree: int, m: int) -> float:
    """What turns the square of the sum that `_add_harmonics` keeps for m into that for Y_lm and Y_l,-m."""
    if m > degree:
        return 0.0
    start = math.prod(range(1, 2 * m, 2))
    return (2 if m else 1) * start**2 / (math.factorial(degree + m) * math.factorial(degree - m))


_WEIGHTS = np.array([[_weight(degree, m) for m in range(_MAX_DEGREE + 1)] for degree in range(_MAX_DEGREE + 1)])


@inline
def _add_harmonics(bonds: Floats, count: int, degree: int, sums: Floats) -> None:
    """Add the bonds' spherical harmonics, short of their constant factors, to `sums`."""
    for first in range(0, count, WIDTH):
        x, y, z = (load(bonds, first, WIDTH), load(bonds, _ROOM + first, WIDTH), load(bonds, 2 * _ROOM + first, WIDTH))
        used = numbers(first) < float(count)
        x, y, z = select(used, x, 1.0), select(used, y, 0.0), select(used, z, 0.0)
        r2 = squared_length((x, y, z))
        power = r2
        for _ in range(degree // 2 - 1):
            power *= r2
        real, imaginary = select(used, 1.0 / power, 0.0), splat(0.0, WIDTH)  # of (x + iy)^m / r^degree
        for m in range(degree + 1):
            lower, legendre = splat(0.0, WIDTH), splat(1.0, WIDTH)  # times (l − m)!, to save divisions
            for l in range(m + 1, degree + 1):  # noqa: E741
                lower, legendre = (legendre, (2 * l - 1) * z * legendre - (l + m - 1) * (l - m - 1) * r2 * lower)
            at = 2 * m * WIDTH
            store(sums, at, load(sums, at, WIDTH) + legendre * real)
            store(sums, at + WIDTH, load(sums, at + WIDTH, WIDTH) + legendre * imaginary)
            real, imaginary = real * x - imaginary * y, real * y + imaginary * x


@inline
def bond_order(positions: Floats, degree: int) -> float:
    """Q_l for an even l up to 6, averaged over all bonds; 0 if there are none."""
    table, bonds, sums = scratch(np.float64, TABLE), scratch(np.float64, _BONDS), np.zeros(_SUMS)
    tabulate(positions, table)
    waiting = total = 0
    for atom in range(1, len(positions)):
        point = position(positions, atom)
        for first in range(0, atom, WIDTH):
            near = squared_length(offsets(table, first, point)) < BOND_LENGTH**2
            lanes = np.int64(to_bits(near & (numbers(first) < float(atom))))
            while lanes:
                other = first + popcount((lanes & -lanes) - 1)
                lanes &= lanes - 1
                for axis in range(3):
                    bonds[axis * _ROOM + waiting] = positions[other, axis] - point[axis]
                waiting += 1
            if waiting > _ROOM - WIDTH:
                _add_harmonics(bonds, waiting, degree, sums)
                waiting, total = 0, total + waiting
    _add_harmonics(bonds, waiting, degree, sums)
    power = 0.0
    for m in range(degree + 1):
        real, imaginary = (lane_sum(load(sums, 2 * m * WIDTH, WIDTH)), lane_sum(load(sums, (2 * m + 1) * WIDTH, WIDTH)))
        power += _WEIGHTS[degree, m] * (real * real + imaginary * imaginary)
    return math.sqrt(power) / max(total + waiting, 1)
