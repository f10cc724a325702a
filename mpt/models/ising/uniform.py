"""Metropolis on a lattice whose couplings have one magnitude: 512 spins at a time.

Bitwise logic sorts a span's sites into classes by the cost of a flip, and each site tosses its class's coin.
Class n is the sites with n opposing neighbours. At zero field a neighbour opposes the site's own spin, and only the
classes whose flip is uphill are told apart. In a field it opposes a spin of +1, and the flip is uphill for one value of
the spin. Where some sites lack neighbours, each that is missing counts one and each that opposes counts two.
"""

import math
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words, aligned_zeros
from mpt.kernels.cache import inline
from mpt.kernels.processor import REGISTER_WORDS
from mpt.kernels.step import Known, Step
from mpt.kernels.vector import Vector, fence, load, popcount, scratch, splat, store
from mpt.models.base import Replicas
from mpt.models.ising.coins import ODDS_WORDS, STREAMS, by_lane, set_odds, thresholds_for, toss
from mpt.models.ising.kernel import ACCEPTANCE_SCALE
from mpt.models.ising.packable import MAX_CLASSES, class_count
from mpt.models.ising.packed import PackedKernel, PackedSpins, fill_rows, first_lane, opposing
from mpt.models.ising.packing import LANES, LAST, NEGATIVE, Packing

_U = np.uint64
_ONES = _U(2**64 - 1)
_CLASS_WORDS, _ALL_ODDS_WORDS, _STREAM_WORDS = MAX_CLASSES * LANES, MAX_CLASSES * ODDS_WORDS, 4 * STREAMS


class _Classes(NamedTuple):
    each: tuple[int, ...]  # as a tuple, its length is known when compiling
    thresholds: Words  # (rung, class)
    uphill_if_up: Words  # (rung, class): all ones or zero
    has_field: Known
    signed: Known  # whether some couplings are negative
    step: Known  # what an opposing neighbour counts
    lacking: Words  # (span, class, lane): the sites with more missing neighbours than that, if `step` is 2


class UniformKernel(PackedKernel):
    def __init__(
        self,
        packing: Packing,
        count: int,
        strength: float,
        signs: int | Array,
        field: float,
        present: Array | None = None,
    ) -> None:
        """The couplings are `strength` times `signs`, which is +1, -1 or 0 for all bonds or for each."""
        terms, self._degrees = packing.terms(signs)
        super().__init__(packing, terms, count)
        self.strength, self.signs, self.field, self._signed = strength, signs, field, Known(np.min(signs) < 0)
        self._streams = aligned_zeros((len(self.spins.words), 4, STREAMS), _U)
        # The bits of empty sites flip like any others, but have no energy in the field.
        counted = np.zeros((0, LANES), _U) if present is None or not field else packing.spread(self.to_row(present))
        sites = packing.lattice.sites if present is None else int(present.sum())
        constants = (sites, int(self._degrees.sum(dtype=np.int64)) // 2, strength, field)
        arrays = {"counted": counted, "energies": self.energies, "rows": self.rows}
        self.measure = Step(_measure, spins=self.spins, signed=self._signed, constants=constants, **arrays)

    def metropolis(self, replicas: Replicas) -> Step:
        degree, degrees = self.packing.lattice.degree, self._degrees
        step = 1 if (degrees[self.position] == degree).all() else 2
        has_field = bool(self.field or replicas.fields.any())
        counts = range(class_count(degree, has_field, step == 1))
        if len(counts) > MAX_CLASSES:
            raise ValueError("the bit-packed kernel cannot hold this lattice")
        fields = self.strength * (degree - 2 // step * np.array(counts)) + (self.field + replicas.fields[:, None])
        costs = 2 * replicas.betas[:, None] * abs(fields)
        odds = [[ACCEPTANCE_SCALE * math.exp(-cost) for cost in row] for row in costs.tolist()]
        lacking = np.zeros((len(self.spins.terms.active) * (step - 1), len(counts), LANES), _U)
        for count in counts if step == 2 else ():
            lacking[:, count] = self.packing.spread(np.packbits(degrees < degree - count, bitorder="little").view(_U))
        tables = thresholds_for(odds), np.where(fields >= 0, _ONES, _U(0))
        classes = _Classes((0,) * len(counts), *tables, Known(has_field), self._signed, Known(step), lacking)
        return Step(_sweep, spins=self.spins, classes=classes, streams=self._streams, rungs=replicas.rungs)

    def stream_states(self, replica: int) -> list[Words]:
        group, member = divmod(replica, self.packing.group)
        lanes = range(member, self.spins.lanes, self.packing.group)
        return [self._streams[group, :, first + lane] for first in (0, LANES) for lane in lanes]


@inline
def _sweep(count: int, spins: PackedSpins, classes: _Classes, streams: Words, rungs: Ints) -> None:
    odds, uphill_if_up, each = scratch(np.uint64, _ALL_ODDS_WORDS), scratch(np.uint64, _CLASS_WORDS), classes.each
    coins, beyond = scratch(np.uint64, _CLASS_WORDS), scratch(np.uint64, _CLASS_WORDS)
    own_streams = scratch(np.uint64, _STREAM_WORDS)  # on the stack, they can stay in registers
    for group in range(len(spins.words)):
        words = spins.words[group]
        _copy_streams(streams[group], own_streams)
        set_odds(odds, each, classes.thresholds, rungs, group * spins.group, spins.group)
        for index in range(len(each) * classes.has_field):
            store(
                uphill_if_up,
                index * LANES,
                by_lane(classes.uphill_if_up, index, rungs, group * spins.group, spins.group),
            )
        for _ in range(count):
            for span in range(_U(len(spins.terms.active))):
                for lane in range(0, spins.lanes, REGISTER_WORDS):
                    flips = downhill = toss(odds, each, own_streams, lane, coins)
                    at = first_lane(spins, span) + lane
                    own = load(words, at, REGISTER_WORDS)
                    _classify(spins, words, span, lane, own, classes, beyond)
                    for index in range(len(each) - 1, -1, -1):
                        coin = load(coins, index * LANES, REGISTER_WORDS)
                        if classes.has_field:
                            coin = _choose(
                                own ^ load(uphill_if_up, index * LANES + lane, REGISTER_WORDS), coin, downhill
                            )
                        flips = _choose(load(beyond, index * LANES, REGISTER_WORDS), flips, coin)
                    active = load(spins.terms.masks, np.int64(spins.terms.active[span]) + lane, REGISTER_WORDS)
                    store(words, at, own ^ (flips & active))
        _copy_streams(own_streams, streams[group])


@inline
def _copy_streams(source: Words, target: Words) -> None:
    for first in range(0, _STREAM_WORDS, REGISTER_WORDS):
        store(target, first, fence(load(source, first, REGISTER_WORDS)))


@inline
def _choose(mask: Vector, where_set: Vector, elsewhere: Vector) -> Vector:
    return (mask & where_set) | (~mask & elsewhere)


@inline
def _classify(
    spins: PackedSpins, words: Words, span: int, lane: int, own: Vector, classes: _Classes, beyond: Words
) -> None:
    """Write to vector n of `beyond` the sites of the classes past n."""
    size, none = len(classes.each), splat(_U(0), REGISTER_WORDS)
    for index in range(size):
        at = (np.int64(span) * size + index) * LANES + lane
        store(beyond, index * LANES, load(classes.lacking, at, REGISTER_WORDS) if classes.step == 2 else none)
    term = np.int64(spins.terms.starts[span])
    while True:  # LLVM would unroll a counted loop, at a loss for so few terms
        against = _against(spins, words, term, lane, none if classes.has_field else own, classes.signed)
        one_lower = two_lower = ~none
        for index in range(size):
            sites = load(beyond, index * LANES, REGISTER_WORDS)
            store(beyond, index * LANES, sites | (against & (two_lower if classes.step == 2 else one_lower)))
            one_lower, two_lower = sites, one_lower
        if spins.terms.table[_U(term), LAST]:
            break
        term += 1


@inline
def _against(spins: PackedSpins, words: Words, term: int, lane: int, reference: Vector, signed: int) -> Vector:
    """The sites whose neighbour through this term, times the bond's sign, differs from `reference`."""
    if signed:
        reference ^= load(spins.terms.masks, np.int64(spins.terms.table[_U(term), NEGATIVE]) + lane, REGISTER_WORDS)
    return opposing(spins, words, term, lane, reference)


@inline
def _measure(
    everything: int,
    spins: PackedSpins,
    signed: int,
    constants: tuple[int, int, float, float],
    counted: Words,
    energies: Floats,
    rows: Words,
) -> None:
    sites, bonds, strength, field = constants
    broken, down, terms = scratch(np.uint64, LANES), scratch(np.uint64, LANES), spins.terms
    for group in range(len(spins.words)):
        words = spins.words[group]
        for lane in range(0, spins.lanes, REGISTER_WORDS):
            broken_here = down_here = splat(_U(0), REGISTER_WORDS)
            for span in range(_U(len(terms.active))):
                own = load(words, first_lane(spins, span) + lane, REGISTER_WORDS)
                if len(counted):
                    down_here += popcount(own & load(counted, np.int64(span) * LANES + lane, REGISTER_WORDS))
                elif field:
                    down_here += popcount(own)
                for term in range(np.int64(terms.forward[span]), np.int64(terms.starts[span + 1])):
                    broken_here += popcount(_against(spins, words, term, lane, own, signed))
            store(broken, lane, broken_here)
            store(down, lane, down_here)
        for member in range(min(spins.group, len(energies) - group * spins.group)):
            bond_sum, spin_sum = bonds, sites
            for lane in range(member, spins.lanes, spins.group):
                bond_sum -= 2 * int(np.int64(broken[_U(lane)]))
                spin_sum -= 2 * int(np.int64(down[_U(lane)]))
            energies[group * spins.group + member] = -strength * bond_sum - field * spin_sum
    if everything:
        fill_rows(spins, rows)
