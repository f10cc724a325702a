"""Metropolis on bit-packed lattices whose couplings have one magnitude: 512 spins at a time.

Bitwise logic sorts a span's sites into classes by the cost of a flip. Each site then compares a random
number of its own with its class's 64-bit threshold. The leading bits are compared for all sites at once,
a bit-plane at a time; the one site in 256 that ties on those draws a whole word for the rest.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.random import load_state, store_state, xoshiro
from mpt.kernels.step import Step
from mpt.kernels.vector import Vector, funnel, load, popcount, rarely, scratch, select, splat, store, to_bits, view
from mpt.models.base import Replicas
from mpt.models.ising.kernel import ACCEPTANCE_SCALE, Kernel, aligned_zeros
from mpt.models.ising.packable import MAX_CLASSES, class_count, holds
from mpt.models.ising.packing import LANES, LAST, MARGIN, MASK, SHIFT, SOURCE, Packing, Terms

_U = np.uint64
_ONES = _U(2**64 - 1)
_PLANES = 8
# The threshold of a flip that is not uphill, a bit for each plane. Its ties are never settled, so it must end there.
_DOWNHILL_PLANES = int(ACCEPTANCE_SCALE * 2**_PLANES)
assert _DOWNHILL_PLANES == ACCEPTANCE_SCALE * 2**_PLANES < 2**_PLANES
_CLASS_WORDS, _PLANE_WORDS = MAX_CLASSES * LANES, (_PLANES + 1) * LANES


class _PackedSpins(NamedTuple):
    words: Words  # (group, lane): word w of the group's replica r is lane (MARGIN + w) * group + r
    span: int
    group: int
    terms: Terms
    negative: Words  # the mask of negative bonds for each term, or one for all
    negative_stride: int


class _Classes(NamedTuple):
    """Class n is the sites with n opposing neighbours whose flip is uphill.

    At zero field a neighbour opposes the site's own spin. In a field it opposes a spin of +1, and
    the flip is uphill for one value of the spin only.
    """

    relative: np.uint64  # all ones at zero field
    uphill_if_up: tuple[np.uint64, ...]  # all ones or zero; as a tuple, its length is known when compiling
    thresholds: Words  # (rung, class)
    planes: Words  # room for one vector's thresholds, bit by bit


class PackedKernel(Kernel):
    def __init__(self, packing: Packing, count: int, coupling: float | Array, field: float) -> None:
        """`coupling` is one number, or +1 or -1 for each bond."""
        if not holds(packing.lattice, field):
            raise ValueError("the bit-packed kernel cannot hold this lattice")
        self.words, self.position = packing.words, packing.position
        self.packing, self.coupling, self.field = packing, coupling, field
        groups = -(-count // packing.group)
        if isinstance(coupling, np.ndarray):
            self.strength, negative, stride = 1.0, packing.negative_bonds(coupling), LANES
        else:
            self.strength, stride = abs(coupling), 0
            negative = packing.spread(np.full(packing.span, _ONES * (coupling < 0)))
        words = aligned_zeros((groups, (self.words + 2 * MARGIN) * packing.group), np.uint64)
        self.spins = _PackedSpins(words, packing.span, packing.group, packing.terms, negative, stride)
        self._streams = aligned_zeros((groups, 4, LANES), np.uint64)
        # Lanes without a replica draw too. From a state of zeros they would tie at every site of a cold rung.
        self._streams[-1] = np.random.SeedSequence(0).generate_state(4 * LANES, np.uint64).reshape(4, LANES)
        self.energies, self.rows = np.zeros(count), aligned_zeros((count, self.words), np.uint64)
        constants = (packing.lattice.sites, packing.lattice.bonds, self.strength, field)
        self.measure = Step(_measure, spins=self.spins, constants=constants, energies=self.energies, rows=self.rows)

    def metropolis(self, replicas: Replicas) -> Step:
        degree = self.packing.lattice.degree
        counts = range(class_count(degree, self.field))
        fields = [self.strength * (degree - 2 * opposing) + self.field for opposing in counts]
        thresholds = [
            [int(ACCEPTANCE_SCALE * math.exp(-2 * beta * abs(field)) * 2**64) for field in fields]
            for beta in replicas.betas.tolist()
        ]
        classes = _Classes(
            _U(0) if self.field else _ONES,
            tuple(_ONES if field >= 0 else _U(0) for field in fields),
            np.array(thresholds, np.uint64),
            aligned_zeros((len(fields) * _PLANE_WORDS,), np.uint64),
        )
        return Step(_sweep, spins=self.spins, classes=classes, streams=self._streams, rungs=replicas.rungs)

    def copier(self, rows: Words, first: int, stride: int, outward: bool) -> Step:
        flat = rows.reshape(-1)
        return Step(_copy, spins=self.spins, length=self.words, rows=flat, first=first, stride=stride, outward=outward)

    def stream_states(self, replica: int) -> list[Words]:
        group, member = divmod(replica, self.packing.group)
        return list(self._streams[group, :, member :: self.packing.group].T)


@inline
def _opposing(spins: _PackedSpins, words: Words, term: int, reference: Vector) -> Vector:
    """The sites whose neighbour through this term, times the bond's sign, differs from `reference`."""
    row = spins.terms.table[_U(term)]
    low, high = load(words, row[SOURCE], LANES), load(words, row[SOURCE] + spins.group, LANES)
    shift = view(splat(row[SHIFT], 16), np.uint64)  # broadcast as loaded; only its low bits count
    neighbours = funnel(high, low, shift) ^ load(spins.negative, term * spins.negative_stride, LANES)
    return (neighbours ^ reference) & load(spins.terms.masks, row[MASK], LANES)


@inline
def _sweep(count: int, spins: _PackedSpins, classes: _Classes, streams: Words, rungs: Ints) -> None:
    members = scratch(np.uint64, _CLASS_WORDS)
    for group in range(len(spins.words)):
        _spread_thresholds(classes, rungs, group * spins.group, spins.group)
        words, state = spins.words[group], load_state(streams[group], LANES)
        for _ in range(count):
            for span in range(_U(len(spins.terms.forward))):
                at = MARGIN * spins.group + np.int64(span) * LANES
                own = load(words, at, LANES)
                uphill = _classify(spins, words, span, own, classes, members)
                flips, state = _accept(classes, members, uphill, state)
                store(words, at, own ^ (flips & load(spins.terms.masks, spins.terms.active[span], LANES)))
        store_state(streams[group], state)


@inline
def _spread_thresholds(classes: _Classes, rungs: Ints, first: int, group: int) -> None:
    """For each class: each leading bit of every lane's threshold as a mask, then the bits that follow."""
    for index in range(len(classes.uphill_if_up)):
        at = index * _PLANE_WORDS
        for lane in range(LANES):
            rung = rungs[_U(min(first + (lane & (group - 1)), len(rungs) - 1))]
            classes.planes[at + lane] = classes.thresholds[_U(rung), index]
        rest = load(classes.planes, at, LANES)
        for plane in range(_PLANES):
            store(classes.planes, at + plane * LANES, 0 - (rest >> 63))
            rest <<= 1
        store(classes.planes, at + _PLANES * LANES, rest)


@inline
def _classify(spins: _PackedSpins, words: Words, span: int, own: Vector, classes: _Classes, members: Words) -> Vector:
    """Write each class's sites to `members`, and return them all."""
    size, none = len(classes.uphill_if_up), splat(_U(0), LANES)
    # At first entry n holds the sites with more than n opposing neighbours.
    for index in range(size):
        store(members, index * LANES, none)
    term = np.int64(spins.terms.starts[span])
    while True:  # LLVM would unroll a counted loop, at a loss for so few terms
        opposing, fewer = _opposing(spins, words, term, own & classes.relative), ~none
        for index in range(size):
            more = load(members, index * LANES, LANES)
            store(members, index * LANES, more | (fewer & opposing))
            fewer = more
        if spins.terms.table[_U(term), LAST]:
            break
        term += 1
    uphill, at_least = none, ~none
    for index in range(size):
        more = load(members, index * LANES, LANES)
        sites = at_least & ~more & ((own & ~classes.relative) ^ classes.uphill_if_up[index])
        store(members, index * LANES, sites)
        uphill, at_least = uphill | sites, more
    return uphill


@inline
def _threshold(classes: _Classes, members: Words, plane: int) -> Vector:
    """One bit of every uphill site's threshold."""
    bits = splat(_U(0), LANES)
    for index in range(len(classes.uphill_if_up)):
        at = index * _PLANE_WORDS + plane * LANES
        bits |= load(members, index * LANES, LANES) & load(classes.planes, at, LANES)
    return bits


@inline
def _accept(classes: _Classes, members: Words, uphill: Vector, state: Any) -> Any:
    """The sites whose random number is under their threshold, and the streams' next state."""
    under, tied = splat(_U(0), LANES), uphill
    for plane in range(_PLANES - 1, -1, -1):  # each plane overrules the lesser ones, unless it ties
        threshold = _threshold(classes, members, plane)
        if _DOWNHILL_PLANES >> (_PLANES - 1 - plane) & 1:
            threshold |= ~uphill
        random, state = xoshiro(state)
        under = (threshold & ~random) | (under & (threshold | ~random))
        tied &= ~(threshold ^ random)
    # Settle one tie in each lane at a time. After the first two turns only lanes with a tie left draw,
    # so that no stream depends on what else shares its vector.
    for _ in range(2):
        random, state = xoshiro(state)
        under, tied = _settle(classes, members, random, under, tied)
    while rarely(to_bits(tied != 0) != 0):
        drawing, (a, b, c, d) = tied != 0, state
        random, (e, f, g, h) = xoshiro(state)
        state = select(drawing, e, a), select(drawing, f, b), select(drawing, g, c), select(drawing, h, d)
        under, tied = _settle(classes, members, random, under, tied)
    return under, state


@inline
def _settle(classes: _Classes, members: Words, random: Vector, under: Vector, tied: Vector) -> Any:
    site, rest = tied & (0 - tied), splat(_U(0), LANES)
    for index in range(len(classes.uphill_if_up)):
        member = (load(members, index * LANES, LANES) & site) != 0
        rest = select(member, load(classes.planes, index * _PLANE_WORDS + _PLANES * LANES, LANES), rest)
    return select(random < rest, under | site, under), tied ^ site


class Coins(NamedTuple):
    """For random bits that are set with a given probability: one class that holds every site."""

    classes: _Classes
    members: Words


def coins_for(probabilities: list[float]) -> Coins:
    """One probability for each rung."""
    thresholds = np.array([[min(int(probability * 2**64), 2**64 - 1)] for probability in probabilities], _U)
    return Coins(_Classes(_ONES, (_ONES,), thresholds, aligned_zeros((_PLANE_WORDS,), _U)), np.full(LANES, _ONES))


@inline
def prepare_coins(coins: Coins, rungs: Ints, replica: int) -> None:
    _spread_thresholds(coins.classes, rungs, replica, 1)


@inline
def toss(coins: Coins, state: Any) -> Any:
    """A vector of bits, and the streams' next state."""
    return _accept(coins.classes, coins.members, splat(_ONES, LANES), state)


@inline
def _measure(everything: int, spins: _PackedSpins, constants: Any, energies: Floats, rows: Words) -> None:
    sites, bonds, strength, field = constants
    sums, terms = scratch(np.uint64, _CLASS_WORDS), spins.terms
    for group in range(len(spins.words)):
        words = spins.words[group]
        broken = down = splat(_U(0), LANES)
        for span in range(len(terms.forward)):
            own = load(words, MARGIN * spins.group + span * LANES, LANES)
            down += popcount(own)
            for term in range(np.int64(terms.forward[span]), np.int64(terms.starts[span + 1])):
                broken += popcount(_opposing(spins, words, term, own))
        store(sums, 0, broken)
        store(sums, LANES, down)
        for member in range(min(spins.group, len(energies) - group * spins.group)):
            bond_sum, spin_sum = bonds, sites
            for word in range(spins.span):
                lane = word * spins.group + member
                bond_sum -= 2 * np.int64(sums[_U(lane)])
                spin_sum -= 2 * np.int64(sums[_U(LANES + lane)])
            replica = group * spins.group + member
            energies[replica] = -strength * bond_sum - field * spin_sum
            if everything:
                _copy(replica, spins, rows.shape[1], rows.reshape(-1), 0, rows.shape[1], True)


@inline
def _copy(replica: int, spins: _PackedSpins, length: int, rows: Words, first: int, stride: int, outward: bool) -> None:
    words, member = spins.words[replica // spins.group], replica % spins.group
    for word in range(length):
        inside, outside = _U((MARGIN + word) * spins.group + member), _U(first + replica * stride + word)
        if outward:
            rows[outside] = words[inside]
        else:
            words[inside] = rows[outside]
