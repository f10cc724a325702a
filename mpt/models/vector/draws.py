"""What 32 random bits give each site of a vector: a test, a turn or a direction."""

import math
from typing import Any

import numpy as np

from mpt.kernels.cache import inline
from mpt.kernels.vector import Vector, astype, fused, select, square_root, view
from mpt.models.vector.triples import Triple

# Taylor's series, from the highest power down. Each is good to seven digits where it is used.
_POWER_OF_TWO = tuple(math.log(2) ** n / math.factorial(n) for n in range(6, -1, -1))
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(5, -1, -1))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(6, -1, -1))
_ROUNDER = 1.5 * 2**23 + 31  # adding it rounds a float to a whole number, and leaves that plus 31 in the low bits


@inline
def _series(x: Vector, terms: tuple[float, ...]) -> Vector:
    total = fused(x, terms[0], terms[1])
    for index in range(2, len(terms)):
        total = fused(total, x, terms[index])
    return total


@inline
def signed(bits: Vector, count: int) -> Vector:
    """The top `count` bits, as one of so many numbers that lie evenly about zero, up to ±2³¹."""
    return astype(bits & -(1 << 32 - count) | 1 << 31 - count, np.float32)


@inline
def direction(bits: Vector, n: int) -> Triple:
    """A unit vector, with all as likely."""
    half = (signed(bits << 16, 16) if n == 3 else signed(bits, 23)) * (math.pi * 2.0**-32)
    sine, cosine = half * _series(half * half, _SINE), _series(half * half, _COSINE)
    x, y, z = fused(sine * -2.0, sine, 1.0), sine * 2.0 * cosine, signed(bits, 16) * 2.0**-31
    if n == 2:
        return x, y, z
    radius = square_root(fused(z * -1.0, z, 1.0))
    return x * radius, y * radius, z


@inline
def passes(bits: Vector, exponent: Vector, divisor: Any) -> Vector:
    """With the probability 2^exponent / divisor: to seven digits, or to 2⁻³¹."""
    exponent = select(exponent > -80.0, exponent, -80.0)
    exponent = select(exponent < 80.0, exponent, 80.0)
    whole = exponent + _ROUNDER
    power = view(_series(exponent - (whole - _ROUNDER), _POWER_OF_TWO), np.int32) + (view(whole, np.int32) << 23)
    return astype(bits >> 1 | 1, np.float32) * divisor < view(power, np.float32)
