"""The Metropolis test for any couplings: rough and quick where that leaves no doubt, and otherwise exact.

A move that costs βΔE is made if u < scale · min(1, exp(-βΔE)). The leading 16 bits of its random number u are its
*level*. Single precision settles all but about one move in 10,000 from the level alone. The rest are worked out in
double precision, and draw more bits only if their level ties. So no decision, and no random stream, depends on how
rough the first try was.
"""

import math
from typing import Any

import numpy as np

from mpt.kernels.arrays import Array, Floats, Words
from mpt.kernels.bits import lowest_bit
from mpt.kernels.cache import inline
from mpt.kernels.random import draw, to_uniform
from mpt.kernels.vector import Vector, astype, multiply_add, select, to_bits, view

LEVELS = 2**16
LOG_ERROR = 1e-4  # of the rough logarithm, with the roundings that follow it

_F, _I = np.float32, np.int32
_ONE = 127 << 23  # as a float's bits
# Read as an integer, a float is about its own logarithm. This polynomial in the mantissa mends the difference.
_MENDING = np.polynomial.Chebyshev.interpolate(lambda m: (m + 126) * math.log(2) - np.log(m), 4, [1, 2])
_C0, _C1, _C2, _C3, _C4 = _MENDING.convert(kind=np.polynomial.Polynomial).coef.tolist()


def single(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return values.astype(_F)


def sum_error(terms: int | Array, sizes: Floats) -> Array:
    """The most by which single precision can be off in a sum of so many terms, whose magnitudes add up to `sizes`.

    Each addition rounds once. Six more roundings cover the terms themselves, and the product with β.
    """
    return single(np.where(sizes < 1e37, (terms + 6) * (sizes * 2.0**-24 + 2.0**-126), np.inf))


@inline
def allowance(levels: Vector, scale: float) -> tuple[Vector, Vector]:
    """About the highest cost that each lane's level accepts, -ln(u / scale); and the most by which that can be off."""
    whole = astype(levels, np.int32)
    bits = view(astype(whole, np.float32), np.int32)
    m = view(bits & (2**23 - 1) | _ONE, np.float32)
    mending = multiply_add(multiply_add(multiply_add(m, _C4, _C3), m, _C2), m, _C1)
    mending = multiply_add(mending, m, _C0 + math.log(LEVELS * scale))
    allowed = multiply_add(astype(bits, np.float32), -math.log(2) * 2.0**-23, mending)
    # The unseen bits of u lower it by under 1/level, which in turn is under this mirror image of the float's bits.
    return select(whole < _I(LEVELS * scale), allowed, -np.inf), view(2 * _ONE - bits, np.float32) + LOG_ERROR


@inline
def in_field(allowed: Vector, doubt: Vector, down: Vector, cost: Vector) -> tuple[Vector, Vector]:
    """What a rung's own field leaves of an allowance, which is under 12. `cost` is 2βh."""
    return allowed + select(down, cost, 0 - cost), multiply_add(_size(cost) + 12, 2.0**-21, doubt)


@inline
def _size(values: Vector) -> Vector:
    return view(view(values, np.int32) & (2**31 - 1), np.float32)


@inline
def judge(room: Vector, doubt: Vector) -> tuple[Any, Any]:
    """The lanes whose cost leaves room under the allowance, and those where that is in doubt, as bits."""
    return np.int64(to_bits(room > 0)), np.int64(to_bits(~(_size(room) > doubt)))


@inline
def add_exactly(total: tuple[float, float], term: float) -> tuple[float, float]:
    """A sum and what rounding has dropped from it (Knuth), so that large couplings may cancel and leave small ones."""
    high = total[0] + term
    taken = high - total[0]
    return high, total[1] + ((total[0] - (high - taken)) + (term - taken))


@inline
def accepts_exactly(level: int, cost: float, scale: float, spare: Words, replica: int) -> bool:
    room = LEVELS * scale * math.exp(-max(cost, 0.0)) - level
    return room >= 1 or (room > 0 and to_uniform(draw(spare, replica)) < room)


@inline
def lowest_place(bits: int) -> int:
    return int(np.int64(lowest_bit(np.uint64(bits))))


@inline
def with_bit(bits: int, place: int, value: bool) -> int:
    return bits & ~(1 << place) | value << place
