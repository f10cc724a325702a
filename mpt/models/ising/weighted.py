"""Metropolis on a lattice with any couplings and fields, with vector lanes across 32 sites of one replica.

A span's neighbours are fetched as bits, a vector for each direction. Each *block* of 32 sites then adds up the
couplings whose bit is set. Replicas take turns at a span, so that they share its couplings in the cache.
"""

from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Words, aligned_zeros
from mpt.kernels.cache import inline
from mpt.kernels.processor import REGISTER_WORDS
from mpt.kernels.random import load_state, sfc, store_state
from mpt.kernels.step import Known, Step
from mpt.kernels.vector import from_bits, lane_sum, load, multiply_add, rarely, scratch, select, splat, store, view
from mpt.models.base import Replicas
from mpt.models.ising.kernel import ACCEPTANCE_SCALE, Rungs
from mpt.models.ising.packable import MAX_DEGREE
from mpt.models.ising.packed import PackedKernel, PackedSpins, fill_rows, first_lane, opposing
from mpt.models.ising.packing import DIRECTION, LANES, Packing, distinct
from mpt.models.ising.rough import (
    accepts_exactly,
    add_exactly,
    allowance,
    in_field,
    judge,
    lowest_place,
    single,
    sum_error,
    with_bit,
)

_U = np.uint64
_BLOCK, _HALF, _QUARTERS = 32, 16, 4 * LANES
_AGAINST_QUARTERS, _REGISTER_QUARTERS = (MAX_DEGREE + 1) * _QUARTERS, 4 * REGISTER_WORDS


class _Table(NamedTuple):
    """A field is one more direction, in which every neighbour is up. Blocks with equal couplings share a pattern."""

    directions: tuple[int, ...]  # as a tuple, its length is known when compiling
    degree: Known
    blocks: Array  # (span,): how many of its blocks hold sites
    active: Array  # (block,): its bits that are sites
    pattern: Array  # (block,)
    exact: Floats  # (pattern, direction, site)
    rough: (
        Array  # (pattern, 2 + direction, site): the couplings' sum; -2 times each; the most that sums of those are off
    )
    all_up: float  # the energy


class WeightedKernel(PackedKernel):
    def __init__(self, packing: Packing, count: int, couplings: Floats, fields: Floats) -> None:
        """There is a coupling for each bond, and a field for each site."""
        super().__init__(packing, packing.directed_terms, count)
        degree, table = packing.lattice.degree, packing.by_direction(couplings, fields)
        # Random couplings have no two blocks alike, as the first few show.
        alike = len(distinct(table[:256])[0]) < len(table[:256])
        first, pattern = distinct(table) if alike else (np.arange(len(table)),) * 2
        exact = aligned_zeros((len(first), degree + bool(fields.any()), _BLOCK), np.float64)
        exact[:] = (table[first] if alike else table)[:, : exact.shape[1]]
        rough = aligned_zeros((len(first), 2 + exact.shape[1], _BLOCK), np.float32)
        rough[:, 0], rough[:, 1:-1] = single(exact.sum(1)), single(-2 * exact)
        rough[:, -1] = sum_error(exact.shape[1], 3 * abs(exact).sum(1))
        active = self.to_row(np.ones(len(self.position), np.uint8)).view(np.uint32)
        blocks = np.count_nonzero(active.reshape(-1, 2 * packing.span), axis=1)
        directions, all_up = (0,) * exact.shape[1], -couplings.sum() - fields.sum()
        self._couplings = _Table(directions, Known(degree), blocks, active, pattern, exact, rough, all_up)
        self._streams, self._spare = aligned_zeros((count, 4, LANES), _U), np.zeros((count, 4), _U)
        results = {"energies": self.energies, "rows": self.rows}
        self.measure = Step(_measure, spins=self.spins, couplings=self._couplings, **results)

    def metropolis(self, replicas: Replicas) -> Step:
        held = _Held(self.spins.words.view(np.uint32), self._streams, self._spare, Rungs.of(replicas))
        return Step(_sweep, spins=self.spins, couplings=self._couplings, held=held)

    def stream_states(self, replica: int) -> list[Words]:
        return [*self._streams[replica].T, self._spare[replica]]


class _Held(NamedTuple):
    blocks: Array  # the spins again, 32 at a time
    streams: Words  # (replica, 4, lane): for the levels
    spare: Words  # (replica, 4): for ties
    rungs: Rungs


@inline
def _fetch(spins: PackedSpins, couplings: _Table, words: Words, span: int, first: int, against: Array) -> None:
    """For each direction, write a vector of the sites whose neighbour has the other spin, from term `first` on."""
    for lane in range(0, spins.lanes, REGISTER_WORDS):
        own = load(words, first_lane(spins, span) + lane, REGISTER_WORDS)
        for direction in range(len(couplings.directions)):
            store(against, direction * _QUARTERS + 4 * lane, splat(np.uint16(0), _REGISTER_QUARTERS))
        store(against, couplings.degree * _QUARTERS + 4 * lane, view(own, np.uint16))
        for term in range(np.int64(first), np.int64(spins.terms.starts[span + 1])):
            at = np.int64(spins.terms.table[_U(term), DIRECTION]) * _QUARTERS + 4 * lane
            found = view(opposing(spins, words, term, lane, own), np.uint16)
            store(against, at, load(against, at, _REGISTER_QUARTERS) | found)


@inline
def _half_word(spins: PackedSpins, member: int, block: int) -> int:
    """Which 32 bits of a span's vector this block of this replica is."""
    return 2 * ((block >> 1) * spins.group + member) + (block & 1)


@inline
def _sweep(count: int, spins: PackedSpins, couplings: _Table, held: _Held) -> None:
    against = scratch(np.uint16, _AGAINST_QUARTERS)
    for _ in range(count):
        for span in range(len(couplings.blocks)):
            for group in range(len(spins.words)):
                _fetch(spins, couplings, spins.words[group], span, spins.terms.starts[span], against)
                for member in range(min(spins.group, len(held.spare) - group * spins.group)):
                    _move_span(spins, couplings, held, span, group, member, against)


@inline
def _move_span(
    spins: PackedSpins, couplings: _Table, held: _Held, span: int, group: int, member: int, against: Array
) -> None:
    replica, levels = group * spins.group + member, scratch(np.uint16, _BLOCK)
    rung, state = _U(held.rungs.of_replica[_U(replica)]), load_state(held.streams[_U(replica)], 0, LANES)
    beta, field = held.rungs.betas[rung], held.rungs.fields[rung]
    factor, rows = np.float32(-2 * beta), len(couplings.directions) + 2
    for block in range(couplings.blocks[_U(span)]):
        random, state = sfc(state)
        store(levels, 0, view(random, np.uint16))
        place, pattern = _half_word(spins, member, block), couplings.pattern[_U(2 * span * spins.span + block)]
        flips = doubts = 0
        for half in range(2):
            at = pattern * rows * _BLOCK + half * _HALF
            costs = load(couplings.rough, at, _HALF)
            for direction in range(len(couplings.directions)):
                sites = from_bits(against[_U(direction * _QUARTERS + 2 * place + half)])
                costs += select(sites, load(couplings.rough, at + (direction + 1) * _BLOCK, _HALF), -0.0)
            allowed, doubt = allowance(load(levels, half * _HALF, _HALF), ACCEPTANCE_SCALE)
            if held.rungs.has_fields:
                down = from_bits(against[_U(couplings.degree * _QUARTERS + 2 * place + half)])
                allowed, doubt = in_field(allowed, doubt, down, splat(np.float32(2 * beta * field), _HALF))
            doubt = multiply_add(load(couplings.rough, at + (rows - 1) * _BLOCK, _HALF), -factor, doubt)
            found = judge(multiply_add(costs, factor, allowed), doubt)
            flips, doubts = flips | found[0] << half * _HALF, doubts | found[1] << half * _HALF
        active = couplings.active[_U(2 * span * spins.span + block)]
        doubts &= active
        while rarely(doubts != 0):
            site = lowest_place(doubts)
            total = field * _sign(against, couplings.degree, place, site), 0.0
            for direction in range(len(couplings.directions)):
                term = couplings.exact[pattern, direction, site] * _sign(against, direction, place, site)
                total = add_exactly(total, term)
            cost = 2 * beta * (total[0] + total[1])
            flips = with_bit(flips, site, accepts_exactly(levels[site], cost, ACCEPTANCE_SCALE, held.spare, replica))
            doubts &= doubts - 1
        held.blocks[_U(group), _U(2 * first_lane(spins, span) + place)] ^= np.uint32(flips & active)
    store_state(held.streams[_U(replica)], 0, state)


@inline
def _sign(against: Array, direction: int, place: int, site: int) -> int:
    """The product of a site's spin and its neighbour's."""
    return int(1 - 2 * np.int64(against[direction * _QUARTERS + 2 * place + (site >> 4)] >> (site & 15) & 1))


@inline
def _measure(everything: int, spins: PackedSpins, couplings: _Table, energies: Floats, rows: Words) -> None:
    """Summed afresh in double precision, so that no energy can drift."""
    against, directions = scratch(np.uint16, _AGAINST_QUARTERS), len(couplings.directions)
    energies[:] = couplings.all_up
    for span in range(len(couplings.blocks)):
        if spins.terms.forward[span] == spins.terms.starts[span + 1] and directions == couplings.degree:
            continue
        for group in range(len(spins.words)):
            _fetch(spins, couplings, spins.words[group], span, spins.terms.forward[span], against)
            for member in range(min(spins.group, len(energies) - group * spins.group)):
                total = splat(0.0, _HALF)
                for block in range(couplings.blocks[_U(span)]):
                    place, pattern = (
                        _half_word(spins, member, block),
                        couplings.pattern[_U(2 * span * spins.span + block)],
                    )
                    for half in range(2):
                        part = splat(-0.0, _HALF)
                        for direction in range(directions):
                            sites = from_bits(against[_U(direction * _QUARTERS + 2 * place + half)])
                            at = (pattern * directions + direction) * _BLOCK + half * _HALF
                            part += select(sites, load(couplings.exact, at, _HALF), -0.0)
                        total += part
                energies[_U(group * spins.group + member)] += 2 * lane_sum(total)
    if everything:
        fill_rows(spins, rows)
