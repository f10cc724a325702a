"""Metropolis and over-relaxation for unit vectors, on 16 sites of one replica at a time.

Spins are in single precision, and every move brings them back to unit length. An empty site's spin stays zero.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words, aligned_zeros
from mpt.kernels.cache import inline
from mpt.kernels.random import load_state, sfc, store_state
from mpt.kernels.step import Known, Step
from mpt.kernels.vector import Vector, astype, fused, load, select, splat, store, view
from mpt.models.base import Move, Rates, Replicas
from mpt.models.vector.fields import fetch, put
from mpt.models.vector.layout import GROUP_SITES, Bonds, Segments
from mpt.models.vector.triples import (
    Triple,
    chosen,
    cross,
    dot_onto,
    load_triple,
    minus,
    plus,
    scaled_onto,
    store_triple,
)

_U, _F = np.uint64, np.float32
_SITES, _STREAMS = 16, 8
_LANES, _ROOM = (0,) * _SITES, GROUP_SITES + _SITES
# Each component of a turn is uniform up to about this over √(β|h|). These change the energy fastest.
_XY_STEP, _HEISENBERG_STEP, _HOT = 2.1, 1.45, 1.3
_XY_BITS, _HEISENBERG_BITS = (int((1.25 * 127 - 31 + math.log2(a)) * 2**23) for a in (_XY_STEP, _HEISENBERG_STEP))
_ROUNDER = 1.5 * 2**23 + 31  # adding it rounds a float to a whole number, and leaves that plus 31 in the low bits
_TAYLOR = tuple(math.log(2) ** power / math.factorial(power) for power in range(5, -1, -1))
_LAST_TERM = math.log(2) ** 6 / math.factorial(6)


class Terms(NamedTuple):
    """One sample's Hamiltonian as the kernels take it, in units of `unit`."""

    n: Known
    segments: Segments
    bonds: Bonds
    fields: Array  # (component, slot)
    has_fields: Known
    anisotropy: float
    easy: Known  # the sign of the anisotropy: 1 for an axis, and -1 for a plane
    unit: float


class _Held(NamedTuple):
    spins: Array  # (replica, component, position)
    streams: Words  # (replica, 4, stream)
    betas: Floats
    rungs: Ints
    own: Array  # room for a group's spins, their fields, and a random word for each
    fields: Array
    random: Array


def metropolis(terms: Terms, spins: Array, replicas: Replicas) -> Move:
    held = _held(terms, spins, replicas)
    return Move(Step(_local, terms=terms, held=held), lambda replica: list(held.streams[replica].T))


def over_relaxation(terms: Terms, spins: Array, replicas: Replicas, rates: Rates) -> Move:
    held = _held(terms, spins, replicas)
    step = Step(_relax, terms=terms, held=held, rates=rates.per_round)
    return Move(step, lambda replica: list(held.streams[replica].T) if terms.easy else [], rates)


def _held(terms: Terms, spins: Array, replicas: Replicas) -> _Held:
    own, fields = aligned_zeros((2, terms.n, _ROOM), _F)
    streams, random = aligned_zeros((len(spins), 4, _STREAMS), _U), aligned_zeros((2 * _ROOM,), np.int32)
    return _Held(spins, streams, replicas.betas, replicas.rungs, own, fields, random)


@inline
def _local(count: int, terms: Terms, held: _Held) -> None:
    for replica in range(len(held.rungs)):
        _sweep(count, terms, held, replica, False)


@inline
def _relax(now: int, terms: Terms, held: _Held, rates: Floats) -> None:
    for replica in range(len(held.rungs)):
        _sweep(int(rates[_U(held.rungs[replica])]), terms, held, replica, True)


@inline
def _sweep(count: int, terms: Terms, held: _Held, replica: int, relaxes: bool) -> None:
    n, segments, spins = terms.n, terms.segments, held.spins[replica]
    beta, tested = held.betas[_U(held.rungs[replica])] * terms.unit, terms.easy != 0 or not relaxes
    for _ in range(count):
        for group in range(len(segments.groups) - 1):
            first = np.int64(segments.slots[_U(group)])
            size = segments.slots[_U(group + 1)] - first
            fetch(segments, terms.bonds, n, spins, group, held.own, held.fields, 0)
            if tested:
                _draw(held.streams[replica], held.random, size)
            for at in range(0, size, _SITES):
                spin, field = load_triple(held.own, at, _LANES, n), load_triple(held.fields, at, _LANES, n)
                if terms.has_fields:
                    field = plus(field, load_triple(terms.fields, first + at, _LANES, n))
                if relaxes:
                    new, gain = _half_turn(spin, field, n), splat(_F(0), _SITES)
                else:
                    new = _turn(spin, field, load(held.random, 2 * at + _SITES, _SITES), beta, terms)
                    gain = dot_onto(minus(new, spin), field, 0.0, n)
                if terms.easy:
                    gain = fused((new[2] - spin[2]) * terms.anisotropy, new[2] + spin[2], gain)
                if tested:
                    new = chosen(_accepts(gain * (beta / math.log(2)), load(held.random, 2 * at, _SITES)), new, spin)
                store_triple(held.own, at, scaled_onto(dot_onto(new, new, -1.0, n) * -0.5, new, new), n)
            put(segments, n, spins, group, held.own)


@inline
def _draw(streams: Words, random: Array, sites: int) -> None:
    state = load_state(streams, 0, _STREAMS)
    for at in range(0, sites, _SITES):
        for half in range(2):
            bits, state = sfc(state)
            store(random, 2 * at + half * _SITES, view(bits, np.int32))
    store_state(streams, 0, state)


@inline
def _half_turn(spin: Triple, field: Triple, n: int) -> Triple:
    """About the field. A field too weak for single precision counts as none, and the spin is reversed."""
    square = dot_onto(field, field, 0.0, n)
    factor = select(square > 1e-30, dot_onto(spin, field, 0.0, n) * 2.0 / square, 0.0)
    return scaled_onto(factor, field, (spin[0] * -1.0, spin[1] * -1.0, spin[2] * -1.0))


@inline
def _turn(spin: Triple, field: Triple, bits: Vector, beta: float, terms: Terms) -> Triple:
    """A rotation about a random vector w, by the angle 2 atan|w| (Cayley). Its inverse, by -w, is as likely.

    Its size follows the local field, which the spin's own move leaves as it was. So nothing needs tuning.
    """
    n = terms.n
    stiffness = fused(dot_onto(field, field, 0.0, n), beta * beta, _HOT)
    step = tilt = _step(stiffness, n)
    if terms.easy:  # the anisotropy resists no turn about z
        tilt = _step(stiffness + (2 * beta * terms.anisotropy) ** 2, n)
    w = _signed(bits << 20) * tilt, _signed(bits << 10) * tilt, _signed(bits) * step
    once = cross(w, spin, n)
    square = dot_onto(w, w, 1.0, n) if n == 3 else fused(w[2], w[2], 1.0)
    x, y, z = scaled_onto(2.0 / square, plus(once, cross(w, once, n)), spin)
    if terms.easy > 0:  # no small turn crosses an easy axis's barrier, so some jump it where the field allows
        jumps = ~((bits & 3) != 0) & (field[2] * field[2] * (beta * beta) < 16.0)
        z = select(jumps, z * -1.0, z)
    return x, y, z


@inline
def _step(stiffness: Vector, n: int) -> Vector:
    """About its inverse fourth root, from the float's exponent, in the unit of `_signed`."""
    return view((_HEISENBERG_BITS if n == 3 else _XY_BITS) - (view(stiffness, np.int32) >> 2), np.float32)


@inline
def _signed(bits: Vector) -> Vector:
    """The top ten bits, as one of 1024 numbers that lie evenly about zero, up to 2³¹."""
    return astype(bits & -(2**22) | 2**21, np.float32)


@inline
def _accepts(exponent: Vector, bits: Vector) -> Any:
    """With the probability 2^exponent, to a part in 10⁷ or to 2⁻³¹."""
    exponent = select(exponent > -40.0, exponent, -40.0)
    exponent = select(exponent < 1.0, exponent, 1.0)
    whole = exponent + _ROUNDER
    rest, power = exponent - (whole - _ROUNDER), splat(_F(_LAST_TERM), _SITES)
    for term in _TAYLOR:
        power = fused(power, rest, term)
    return astype(bits >> 1 | 1, np.float32) < view(view(power, np.int32) + (view(whole, np.int32) << 23), np.float32)
