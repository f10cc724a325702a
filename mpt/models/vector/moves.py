"""Metropolis and over-relaxation for unit vectors, with vector lanes across the sites of one replica.

Spins are in single precision, and are often brought back to unit length. An empty site's spin stays zero.
"""

import math
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words, aligned_zeros
from mpt.kernels.cache import inline
from mpt.kernels.random import load_state, sfc, store_state
from mpt.kernels.step import Known, Step
from mpt.kernels.vector import Vector, astype, fused, load, select, store, view
from mpt.models.base import Move, Rates, Replicas
from mpt.models.vector.fields import bond_field, fetch, members, put
from mpt.models.vector.layout import GROUP_SITES, POSITION, SLOT, Bonds, Segments
from mpt.models.vector.triples import (
    Lanes,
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
_NORMALISE_EVERY = 8  # sweeps of over-relaxation
_ROOT_HALF = int(np.float32(0.5**0.5).view(np.int32))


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
    own: Array  # room for a group: its spins, their fields, and what they may become
    fields: Array
    new: Array
    bits: Array  # for each of its sites, 32 random bits for a turn, and the logarithm of another random number
    logs: Array


def metropolis(terms: Terms, spins: Array, replicas: Replicas) -> Move:
    held = _held(terms, spins, replicas)
    return Move(Step(_local, terms=terms, held=held), lambda replica: list(held.streams[replica].T))


def over_relaxation(terms: Terms, spins: Array, replicas: Replicas, rates: Rates) -> Move:
    held = _held(terms, spins, replicas)
    step = Step(_relax, terms=terms, held=held, rates=rates.per_round)
    return Move(step, lambda replica: list(held.streams[replica].T) if terms.easy else [], rates)


def _held(terms: Terms, spins: Array, replicas: Replicas) -> _Held:
    room = *aligned_zeros((3, terms.n, _ROOM), _F), aligned_zeros((_ROOM,), np.int32), aligned_zeros((_ROOM,), _F)
    return _Held(spins, aligned_zeros((len(spins), 4, _STREAMS), _U), replicas.betas, replicas.rungs, *room)


@inline
def _local(count: int, terms: Terms, held: _Held) -> None:
    for replica in range(len(held.rungs)):
        beta = held.betas[_U(held.rungs[replica])] * terms.unit
        for _ in range(count):
            for group in range(len(terms.segments.groups) - 1):
                _move_group(terms, held, replica, group, beta)


@inline
def _move_group(terms: Terms, held: _Held, replica: int, group: int, beta: float) -> None:
    """In several short loops, since the processor overlaps their turns better than those of one long loop."""
    n, segments, spins = terms.n, terms.segments, held.spins[replica]
    first, end = np.int64(segments.slots[_U(group)]), np.int64(segments.slots[_U(group + 1)])
    fetch(segments, terms.bonds, n, spins, group, held.own, held.fields, 0)
    _draw(held, replica, end - first)
    for at in range(0, end - first, _SITES):
        spin, field = load_triple(held.own, at, _LANES, n), _local_field(terms, held, first, at, _LANES)
        store_triple(held.new, at, _turn(spin, field, load(held.bits, at, _SITES), beta, terms), n)
    for at in range(0, end - first, _SITES):
        spin, new = load_triple(held.own, at, _LANES, n), load_triple(held.new, at, _LANES, n)
        gain = dot_onto(minus(new, spin), _local_field(terms, held, first, at, _LANES), -0.0, n)
        gain = _with_anisotropy(gain, spin, new, terms) if terms.easy else gain
        store_triple(held.own, at, _unit(chosen(gain * beta > load(held.logs, at, _SITES), new, spin), n), n)
    for segment in members(segments, group):
        slot = np.int64(segments.table[segment, SLOT])
        put(segments, n, spins, segment, load_triple(held.own, slot, segments.width, n))


@inline
def _relax(now: int, terms: Terms, held: _Held, rates: Floats) -> None:
    for replica in range(len(held.rungs)):
        rung = _U(held.rungs[replica])
        for left in range(int(rates[rung]) - 1, -1, -1):
            for group in range(len(terms.segments.groups) - 1):
                _relax_group(terms, held, replica, group, held.betas[rung] * terms.unit, left % _NORMALISE_EVERY == 0)


@inline
def _relax_group(terms: Terms, held: _Held, replica: int, group: int, beta: float, normalise: bool) -> None:
    n, segments, spins, lanes = terms.n, terms.segments, held.spins[replica], terms.segments.width
    first = np.int64(segments.slots[_U(group)])
    for segment in members(segments, group):
        field = bond_field(segments, terms.bonds, n, spins, segment)
        store_triple(held.fields, np.int64(segments.table[segment, SLOT]), field, n)
    if terms.easy:
        _draw(held, replica, segments.slots[_U(group + 1)] - first)
    for segment in members(segments, group):
        at, position = np.int64(segments.table[segment, SLOT]), np.int64(segments.table[segment, POSITION])
        spin = load_triple(spins, position, lanes, n)
        new = _half_turn(spin, _local_field(terms, held, first, at, lanes), n)
        if terms.easy:
            new = chosen(_with_anisotropy(-0.0, spin, new, terms) * beta > load(held.logs, at, lanes), new, spin)
        put(segments, n, spins, segment, _unit(new, n) if normalise else new)


@inline
def _local_field(terms: Terms, held: _Held, first: int, at: int, lanes: Lanes) -> Triple:
    field = load_triple(held.fields, at, lanes, terms.n)
    return plus(field, load_triple(terms.fields, first + at, lanes, terms.n)) if terms.has_fields else field


@inline
def _with_anisotropy(gain: Vector, spin: Triple, new: Triple, terms: Terms) -> Vector:
    return fused((new[2] - spin[2]) * terms.anisotropy, new[2] + spin[2], gain)


@inline
def _unit(spin: Triple, n: int) -> Triple:
    """One step of Newton's method, which is enough so near to unit length."""
    return scaled_onto(dot_onto(spin, spin, -1.0, n) * -0.5, spin, spin)


@inline
def _draw(held: _Held, replica: int, sites: int) -> None:
    state = load_state(held.streams[replica], 0, _STREAMS)
    for at in range(0, sites, _SITES):
        bits, state = sfc(state)
        store(held.bits, at, view(bits, np.int32))
        bits, state = sfc(state)
        store(held.logs, at, view(bits, np.float32))
    store_state(held.streams[replica], 0, state)
    for at in range(0, sites, _SITES):
        store(held.logs, at, log_uniform(view(load(held.logs, at, _SITES), np.int32)))


@inline
def log_uniform(bits: Vector) -> Vector:
    """ln u to seven digits, for u from 31 random bits. With u = 2^k m, ln m = 2 atanh((m - 1)/(m + 1))."""
    above = view(astype(bits >> 1 | 1, np.float32), np.int32) - _ROOT_HALF
    k, m = astype((above >> 23) - 31, np.float32), view((above & (2**23 - 1)) + _ROOT_HALF, np.float32)
    x = (m - 1.0) / (m + 1.0)
    square = x * x
    return fused(k, math.log(2), x * fused(fused(fused(square, 2 / 7, 2 / 5), square, 2 / 3), square, 2.0))


@inline
def _half_turn(spin: Triple, field: Triple, n: int) -> Triple:
    """About the field. A field too weak for single precision counts as none, and the spin is reversed."""
    square = dot_onto(field, field, -0.0, n)
    factor = select(square > 1e-30, dot_onto(spin, field, -0.0, n) * 2.0 / square, 0.0)
    return scaled_onto(factor, field, (spin[0] * -1.0, spin[1] * -1.0, spin[2] * -1.0))


@inline
def _turn(spin: Triple, field: Triple, bits: Vector, beta: float, terms: Terms) -> Triple:
    """A rotation about a random vector w, by the angle 2 atan|w| (Cayley). Its inverse, by -w, is as likely.

    Its size follows the local field, which the spin's own move leaves as it was. So nothing needs tuning.
    """
    n = terms.n
    stiffness = fused(dot_onto(field, field, -0.0, n), beta * beta, _HOT)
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
