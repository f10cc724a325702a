"""Metropolis over neighbour lists, for any graph and couplings, with vector lanes across 16 replicas.

A move is decided from 16 random bits, single precision and a rough exponential whenever those leave no
doubt. Otherwise, about once in 4,000 moves, it draws 53 more bits and works in double precision.
So every decision is the one that double precision would make.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.random import draw, load_state, store_state, to_uniform, xoshiro
from mpt.kernels.step import Step
from mpt.kernels.vector import Vector, astype, from_bits, lane, load, rarely, scratch, select, splat, store, to_bits
from mpt.models.base import SWEEP, Replicas
from mpt.models.ising.kernel import ACCEPTANCE_SCALE, Kernel, aligned_zeros
from mpt.models.ising.network import Couplings, Network

LANES = 16
LEVELS = 2**16
MAX_COST = 20.0  # past this the rough exponential stays at its last value, far under one level
DOUBT = 7.0  # in levels; the rough exponential is off by under 5, and the unseen bits add 1

_F, _U = np.float32, np.uint64
_TWO_VECTORS = 2 * LANES


class _LaneSpins(NamedTuple):
    bits: Array  # (group, position): a bit for each lane
    couplings: Couplings
    streams: Words  # (group, 4, lane): for the first 16 bits of each move
    spare: Words  # (replica, 4): for the rest


class _Rough(NamedTuple):
    """`Couplings` in single precision."""

    changes: Array
    all_up: Array
    field_error: float  # the most by which a local field summed from these can be off

    @classmethod
    def of(cls, couplings: Couplings) -> "_Rough":
        degrees = np.asarray(np.diff(couplings.starts), np.int64)
        sites = np.repeat(np.arange(len(degrees)), degrees)
        sizes = np.abs(couplings.all_up) + np.bincount(sites, np.abs(couplings.changes), len(degrees))
        error = float(((degrees + 4) * sizes).max()) * 2.0**-24  # a rounding for each term, and for the product
        with np.errstate(over="ignore"):
            return cls(
                couplings.changes.astype(_F), couplings.all_up.astype(_F), error if sizes.max() < 1e37 else math.inf
            )


class GeneralKernel(Kernel):
    def __init__(self, network: Network, count: int, couplings: Couplings) -> None:
        sites, groups = len(network.order), -(-count // LANES)
        self.words, self.position = -(-sites // 64), network.position
        bits, streams = aligned_zeros((groups, 64 * self.words), np.uint16), aligned_zeros((groups, 4, LANES), _U)
        self.spins = _LaneSpins(bits, couplings, streams, np.zeros((groups * LANES, 4), _U))
        self.energies, self.rows = np.zeros(count), np.zeros((count, self.words), _U)
        halves = self.rows.reshape(-1).view(np.uint32)
        self.measure = Step(_measure, all_spins=bits, couplings=couplings, energies=self.energies, rows=halves)

    def metropolis(self, replicas: Replicas) -> Step:
        common = {"held": self.spins, "betas": replicas.betas, "rungs": replicas.rungs}
        if replicas.local == SWEEP:
            return Step(_sweep, rough=_Rough.of(self.spins.couplings), **common)
        work = tuple(aligned_zeros((len(self.spins.spare),), kind) for kind in (_U, float, float, _F, _F))
        return Step(_move, values=replicas.values, work=work, **common)

    def copier(self, rows: Words, first: int, stride: int, outward: bool) -> Step:
        bits, halves = self.spins.bits, rows.reshape(-1).view(np.uint32)
        return Step(_copy, all_spins=bits, rows=halves, first=2 * first, stride=2 * stride, outward=outward)

    def stream_states(self, replica: int) -> list[Words]:
        return [self.spins.streams[replica // LANES, :, replica % LANES], self.spins.spare[replica]]


@inline
def rough_exp(cost: Any) -> Any:
    """About exp(-cost), for costs from 0 to `MAX_COST`: the 16th power of a cubic."""
    x = cost * _F(1 / 16)
    root = _F(1) - x * (_F(1) - x * (_F(1 / 2) - x * _F(1 / 6)))
    root *= root
    root *= root
    root *= root
    return root * root


@inline
def _rough_limit(cost: Vector, scale: float) -> Vector:
    """About the number of levels that accept each lane's move."""
    cost = select(cost > 0, cost, 0)
    return rough_exp(select(cost < MAX_COST, cost, MAX_COST)) * (LEVELS * scale)


@inline
def _add_down(field: float, spins: Array, neighbours: Array, changes: Array, first: int, last: int) -> Vector:
    """The local field in each lane, from its value with these neighbours up."""
    fields = splat(field, LANES)
    for entry in range(first, last):
        fields = select(from_bits(spins[neighbours[entry]]), fields + changes[entry], fields)
    return fields


@inline
def _energy_change(spins: Array, couplings: Couplings, site: int, bit: int) -> float:
    """What a flip costs in one lane, in double precision."""
    field = couplings.all_up[site]
    for entry in range(couplings.starts[site], couplings.starts[site + _U(1)]):
        field += couplings.changes[entry] * np.int64(_U(spins[couplings.neighbours[entry]]) >> bit & _U(1))
    return field * (2 - 4 * np.int64(_U(spins[site]) >> bit & _U(1)))


@inline
def _accepts_exactly(level: float, cost: float, scale: float, streams: Words, replica: int) -> bool:
    return level + to_uniform(draw(streams, replica)) < LEVELS * scale * math.exp(-max(cost, 0.0))


@inline
def _sweep(count: int, held: _LaneSpins, rough: _Rough, betas: Floats, rungs: Ints) -> None:
    all_spins, couplings, streams, spare = held
    slots = scratch(np.float32, _TWO_VECTORS)
    for group in range(len(all_spins)):
        spins, first = all_spins[group], group * LANES
        used = np.uint16((1 << min(LANES, len(rungs) - first)) - 1)
        for index in range(LANES):
            beta = betas[rungs[min(first + index, len(rungs) - 1)]]
            # A cost that is off by x changes the probability by under 2x of itself, while x is small.
            error = 2 * beta * rough.field_error
            slots[index], slots[LANES + index] = 2 * beta, 2 * error if error < 0.1 else np.inf
        factors, slack = load(slots, 0, LANES), load(slots, LANES, LANES)
        state = load_state(streams[group], LANES)
        random = state[0]
        for _ in range(count):
            for site in range(_U(len(couplings.later))):
                if site & _U(3) == 0:
                    random, state = xoshiro(state)
                levels = astype(astype(random, np.uint32) & (LEVELS - 1), np.float32)
                random >>= 16
                ends = couplings.starts[site], couplings.starts[site + _U(1)]
                fields = _add_down(rough.all_up[site], spins, couplings.neighbours, rough.changes, *ends) * factors
                limit = _rough_limit(select(from_bits(spins[site]), 0 - fields, fields), ACCEPTANCE_SCALE)
                room, doubt = limit - levels, limit * slack + DOUBT
                flips = to_bits(room > doubt)
                doubts = ~(flips | to_bits(0 - doubt > room)) & used
                if rarely(doubts != 0):
                    store(slots, 0, levels)
                    for index in range(LANES):
                        if doubts >> index & 1:
                            exact = betas[rungs[first + index]] * _energy_change(spins, couplings, site, _U(index))
                            accepted = _accepts_exactly(slots[index], exact, ACCEPTANCE_SCALE, spare, first + index)
                            flips = np.uint16(flips | accepted << index)
                spins[site] ^= flips
        store_state(streams[group], state)


@inline
def _move(skipped: int, held: _LaneSpins, betas: Floats, rungs: Ints, values: Floats, work: tuple[Array, ...]) -> None:
    """Sites come in random order here, so the acceptance is the textbook's, unscaled."""
    all_spins, couplings, streams, spare = held
    # Stage by stage for all replicas, so that no vector waits for the scalars just stored.
    sites, changes, costs, levels, rooms = work
    for group in range(len(all_spins)):
        random, state = xoshiro(load_state(streams[group], LANES))
        store_state(streams[group], state)
        store(sites, group * LANES, (random & (2**32 - 1)) * len(couplings.later) >> 32)
        store(levels, group * LANES, astype(astype(random >> 48, np.uint32), np.float32))
    for replica in range(_U(len(rungs))):
        changes[replica] = _energy_change(all_spins[replica >> _U(4)], couplings, sites[replica], replica & _U(15))
        costs[replica] = betas[_U(rungs[replica])] * changes[replica]
    for first in range(0, len(rungs), LANES):
        limits = _rough_limit(astype(load(costs, first, LANES), np.float32), 1.0)
        store(rooms, first, limits - load(levels, first, LANES))
    for replica in range(_U(len(rungs))):
        moving = _U(rungs[replica] - skipped) > _U(1)
        flip = moving & (rooms[replica] > 0)
        if rarely(abs(rooms[replica]) <= DOUBT) and moving:
            flip = _accepts_exactly(levels[replica], costs[replica], 1.0, spare, replica)
        all_spins[replica >> _U(4), sites[replica]] ^= _U(flip) << (replica & _U(15))
        values[replica, 0] += flip * changes[replica]


@inline
def _measure(everything: int, all_spins: Array, couplings: Couplings, energies: Floats, rows: Array) -> None:
    for group in range(len(all_spins)):
        spins, energy = all_spins[group], splat(0.0, LANES)
        for site in range(_U(len(couplings.later))):
            ends = couplings.starts[site], couplings.later[site]
            fields = _add_down(couplings.earlier_up[site], spins, couplings.neighbours, couplings.changes, *ends)
            energy += select(from_bits(spins[site]), fields, 0 - fields)
        for replica in range(group * LANES, min((group + 1) * LANES, len(energies))):
            energies[replica] = lane(energy, replica % LANES)
            if everything:
                _copy(replica, all_spins, rows, 0, len(spins) // 32, True)


@inline
def _copy(replica: int, all_spins: Array, rows: Array, first: int, stride: int, outward: bool) -> None:
    spins, bit = all_spins[replica // LANES], 1 << replica % LANES
    for part in range(len(spins) // 32):
        lanes, at = load(spins, 32 * part, 32), _U(first + replica * stride + part)
        if outward:
            rows[at] = to_bits((lanes & bit) != 0)
        else:
            store(spins, 32 * part, select(from_bits(rows[at]), lanes | bit, lanes & ~bit))
