"""Metropolis–Hastings and over-relaxation for unit vectors, with vector lanes across the sites of one replica.

Spins are in single precision, and are often brought back to unit length. An empty site's spin stays zero.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words, aligned_zeros
from mpt.kernels.cache import inline
from mpt.kernels.random import load_state, sfc, store_state
from mpt.kernels.step import Known, Step
from mpt.kernels.vector import Vector, fused, load, splat, store, view
from mpt.models.base import Move, Rates, Replicas
from mpt.models.vector.draws import direction, passes
from mpt.models.vector.fields import bond_field, fetch, members, put
from mpt.models.vector.layout import GROUP_SITES, POSITION, SLOT, Bonds, Segments
from mpt.models.vector.proposals import boosted, focus, over_relaxed, turned
from mpt.models.vector.triples import (
    Lanes,
    Triple,
    chosen,
    dot_onto,
    load_triple,
    minus,
    plus,
    scaled_onto,
    square,
    store_triple,
)

_U, _F = np.uint64, np.float32
_SITES, _STREAMS = 16, 8
_LANES, _ROOM = (0,) * _SITES, GROUP_SITES + _SITES
_NORMALISE_EVERY = 8  # sweeps of over-relaxation


class Terms(NamedTuple):
    """One sample's Hamiltonian as the kernels take it, in units of `unit`."""

    n: Known
    segments: Segments
    bonds: Bonds
    fields: Array  # (component, slot)
    has_fields: Known
    rung_fields: Array  # (rung, 3)
    has_rung_fields: Known
    anisotropy: float
    anisotropic: Known
    diluted: bool
    unit: float


class _Held(NamedTuple):
    spins: Array  # (replica, component, position)
    streams: Words  # (replica, 4, stream)
    betas: Floats
    rungs: Ints
    own: Array  # room for a group: its spins, their fields, what they may become, and numbers on the way to that
    fields: Array
    new: Array
    spare: Array
    offers: Array  # for each of its sites, 32 random bits for the proposal and as many for the test
    tests: Array


def metropolis(terms: Terms, spins: Array, replicas: Replicas) -> Move:
    held = _held(terms, spins, replicas)
    return Move(Step(_local, terms=terms, held=held), lambda replica: list(held.streams[replica].T))


def over_relaxation(terms: Terms, spins: Array, replicas: Replicas, rates: Rates) -> Move:
    held = _held(terms, spins, replicas)
    step = Step(_relax, terms=terms, held=held, rates=rates.per_round)
    return Move(step, lambda replica: list(held.streams[replica].T) if terms.anisotropic else [], rates)


def _held(terms: Terms, spins: Array, replicas: Replicas) -> _Held:
    room = *aligned_zeros((4, terms.n, _ROOM), _F), *aligned_zeros((2, _ROOM), np.int32)
    return _Held(spins, aligned_zeros((len(spins), 4, _STREAMS), _U), replicas.betas, replicas.rungs, *room)


@inline
def _at_rung(terms: Terms, held: _Held, replica: int) -> tuple[float, Any]:
    """Its β, and its own field."""
    rung = _U(held.rungs[replica])
    field = terms.rung_fields[rung]
    return held.betas[rung] * terms.unit, (field[0], field[1], field[2])


@inline
def _local(count: int, terms: Terms, held: _Held) -> None:
    for replica in range(len(held.rungs)):
        for _ in range(count):
            for group in range(len(terms.segments.groups) - 1):
                _move_group(terms, held, replica, group, _at_rung(terms, held, replica))


@inline
def _move_group(terms: Terms, held: _Held, replica: int, group: int, rung: tuple[float, Any]) -> None:
    """In several short loops, since the processor overlaps their turns better than those of one long loop."""
    n, segments, spins, (beta, uniform) = terms.n, terms.segments, held.spins[replica], rung
    first, end = np.int64(segments.slots[_U(group)]), np.int64(segments.slots[_U(group + 1)])
    fetch(segments, terms.bonds, n, spins, group, held.own, held.fields)
    _draw(held, replica, end - first)
    for at in range(0, 0 if terms.anisotropic else end - first, _SITES):
        store_triple(held.new, at, direction(load(held.offers, at, _SITES), n), n)
        store_triple(held.spare, at, focus(_local_field(terms, held, first, at, uniform, _LANES), beta, n), n)
    for at in range(0, end - first, _SITES):
        spin, field = load_triple(held.own, at, _LANES, n), _local_field(terms, held, first, at, uniform, _LANES)
        if terms.anisotropic:
            new, ratio = (
                turned(spin, field, load(held.offers, at, _SITES), beta, terms.anisotropy),
                splat(_F(1), _SITES),
            )
            gain = _with_anisotropy(dot_onto(minus(new, spin), field, -0.0, n), spin, new, terms)
        else:
            new, ratio = boosted(spin, load_triple(held.new, at, _LANES, n), load_triple(held.spare, at, _LANES, n), n)
            gain = dot_onto(minus(new, spin), field, -0.0, n)
        store_triple(held.new, at, new, n)
        store_triple(held.spare, at, (gain * (beta / math.log(2)), ratio, ratio), 2)
    for at in range(0, end - first, _SITES):
        spin, new = load_triple(held.own, at, _LANES, n), load_triple(held.new, at, _LANES, n)
        exponent, ratio, _ = load_triple(held.spare, at, _LANES, 2)
        accepted = passes(load(held.tests, at, _SITES), exponent, ratio)
        if terms.diluted:
            accepted &= square(spin, n) > 0.5
        # Writing back to `own` would become a masked store, which is slow.
        store_triple(held.fields, at, chosen(accepted, _unit(new, n) if terms.anisotropic else new, spin), n)
    for segment in members(segments, group):
        slot = np.int64(segments.table[segment, SLOT])
        put(segments, n, spins, segment, load_triple(held.fields, slot, segments.width, n))


@inline
def _relax(now: int, terms: Terms, held: _Held, rates: Floats) -> None:
    for replica in range(len(held.rungs)):
        rung = _at_rung(terms, held, replica)
        for left in range(int(rates[_U(held.rungs[replica])]) - 1, -1, -1):
            for group in range(len(terms.segments.groups) - 1):
                _relax_group(terms, held, replica, group, rung, left % _NORMALISE_EVERY == 0)


@inline
def _relax_group(terms: Terms, held: _Held, replica: int, group: int, rung: tuple[float, Any], normalise: bool) -> None:
    n, segments, spins, lanes = terms.n, terms.segments, held.spins[replica], terms.segments.width
    first, (beta, uniform) = np.int64(segments.slots[_U(group)]), rung
    for segment in members(segments, group):
        field = bond_field(segments, terms.bonds, n, spins, segment)
        store_triple(held.fields, np.int64(segments.table[segment, SLOT]), field, n)
    if terms.anisotropic:
        _draw(held, replica, segments.slots[_U(group + 1)] - first)
    for segment in members(segments, group):
        at, position = np.int64(segments.table[segment, SLOT]), np.int64(segments.table[segment, POSITION])
        spin = load_triple(spins, position, lanes, n)
        new = over_relaxed(spin, _local_field(terms, held, first, at, uniform, lanes), n)
        if terms.anisotropic:
            exponent = _with_anisotropy(-0.0, spin, new, terms) * (beta / math.log(2))
            new = chosen(passes(load(held.tests, at, lanes), exponent, 1.0), new, spin)
        put(segments, n, spins, segment, _unit(new, n) if normalise else new)


@inline
def _local_field(terms: Terms, held: _Held, first: int, at: int, uniform: Any, lanes: Lanes) -> Triple:
    field = load_triple(held.fields, at, lanes, terms.n)
    if terms.has_rung_fields:
        field = plus(field, uniform)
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
        store(held.offers, at, view(bits, np.int32))
        bits, state = sfc(state)
        store(held.tests, at, view(bits, np.int32))
    store_state(held.streams[replica], 0, state)
