"""What a spin is offered. It depends on the local field h, which its own move leaves as it was."""

import math

import numpy as np

from mpt.kernels.cache import inline
from mpt.kernels.vector import Vector, fused, select, square_root, view
from mpt.models.vector.draws import signed
from mpt.models.vector.triples import Triple, cross, dot_onto, minus, plus, scaled_onto, square

# These three change the energy fastest: the first two are κ, and the last a turn's size in units of 1/√(β|h|).
_XY_FOCUS, _HEISENBERG_FOCUS, _TURN = 5.5, 2.3, 1.45
_HALF_OF_ONE = 127 << 22  # of a float's bits
_TURN_BITS = int((1.25 * 127 - 31 + math.log2(_TURN)) * 2**23)


@inline
def focus(field: Triple, beta: float, n: int) -> Triple:
    """The point ρ for `boosted`. It lies along the field, at (λ - 1)/(λ + 1) with λ² = 1 + κβ|h|."""
    size = square_root(dot_onto(field, field, 1e-30, n))
    squared = fused(size, beta * (_HEISENBERG_FOCUS if n == 3 else _XY_FOCUS), 1.0)
    rough = view((view(squared, np.int32) >> 1) + _HALF_OF_ONE, np.float32)  # halving the exponent gives about λ
    factor = (rough - 1.0) / fused(rough, size, size)
    return field[0] * factor, field[1] * factor, field[2] * factor


@inline
def boosted(spin: Triple, anywhere: Triple, rho: Triple, n: int) -> tuple[Triple, Vector]:
    """A random direction, drawn towards ρ by a Möbius map; and Hastings's ratio, its density over the old spin's.

    That density goes as |S - ρ|^(2 - 2n) (Kato and McCullagh, 2020). It is so near to the heat bath's that the
    energy changes at least three quarters as fast, at any temperature.
    """
    towards, room = plus(anywhere, rho), dot_onto(rho, rho, -1.0, n) * -1.0
    factor = room / square(towards, n)
    ratio = square(minus(spin, rho), n) / (factor * room)
    return scaled_onto(factor, towards, rho), ratio * ratio if n == 3 else ratio


@inline
def turned(spin: Triple, field: Triple, bits: Vector, beta: float, anisotropy: float) -> Triple:
    """A rotation about a random vector w, by the angle 2 atan|w| (Cayley). Its inverse, by -w, is as likely.

    It is for spins with an anisotropy, which may rest far from their field.
    """
    stiffness = fused(square(field, 3), beta * beta, 1.3)
    # The anisotropy resists no turn about z.
    step, tilt = _step(stiffness), _step(stiffness + (2 * beta * anisotropy) ** 2)
    w = signed(bits << 16, 8) * tilt, signed(bits << 8, 8) * tilt, signed(bits, 8) * step
    once = cross(w, spin)
    x, y, z = scaled_onto(2.0 / dot_onto(w, w, 1.0, 3), plus(once, cross(w, once)), spin)
    # No small turn crosses an easy axis's barrier, so some jump it: 1 in 4 where the field is weak, or else 1 in 64.
    among = select(field[2] * field[2] * (beta * beta) < 16.0, np.int32(3), np.int32(63))
    jumps = (bits & among) < (1 if anisotropy > 0 else 0)
    return x, y, select(jumps, z * -1.0, z)


@inline
def _step(stiffness: Vector) -> Vector:
    """About its inverse fourth root, from the float's exponent, in the unit of `signed`."""
    return view(_TURN_BITS - (view(stiffness, np.int32) >> 2), np.float32)


@inline
def over_relaxed(spin: Triple, field: Triple, n: int) -> Triple:
    """Half a turn about the field. One too weak for single precision counts as none, and the spin is reversed."""
    size = square(field, n)
    factor = select(size > 1e-30, dot_onto(spin, field, -0.0, n) * 2.0 / size, 0.0)
    return scaled_onto(factor, field, (spin[0] * -1.0, spin[1] * -1.0, spin[2] * -1.0))
