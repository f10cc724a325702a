"""Biased coins for a vector of sites at once, one bit each.

A site draws fair bits until one is set. If that is its k-th, it takes the k-th binary digit of the probability, and so
gets 1 with just that probability (Knuth and Yao). One random word gives 64 sites their next bit: a *plane*. The one
site in 256 that eight planes leave open compares more random bits with the rest of the 64-bit threshold.

A site gets a coin for each class that it may be in. Those share its random bits, since it uses only one of them.
"""

from typing import Any

import numpy as np

from mpt.kernels.arrays import Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.processor import REGISTER_WORDS
from mpt.kernels.random import load_state, sfc, store_state
from mpt.kernels.vector import Vector, fence, load, rarely, select, splat, store, to_bits, view
from mpt.models.ising.kernel import SCALE_BITS
from mpt.models.ising.packing import LANES

STREAMS = 2 * LANES  # two for each lane, so that one draws while the other waits for its last result
_PLANES, _FIRST_STREAM_PLANES = 8, 5
# A class's odds are a vector for each plane, set where its digit differs from the next plane's, and then these.
_BYTE, _FROM_BYTE, _PAST_BYTE = (LANES * row for row in range(_PLANES, _PLANES + 3))
ODDS_WORDS = _PAST_BYTE + LANES

_U = np.uint64
_LANE_NUMBERS = np.arange(LANES)
Classes = tuple[Any, ...]  # anything for each class: a tuple's length is known when compiling


def thresholds_for(probabilities: list[list[float]]) -> Words:
    return np.array([[min(int(each * 2**64), 2**64 - 1) for each in row] for row in probabilities], _U)


@inline
def by_lane(table: Words, index: int, rungs: Ints, first: int, group: int) -> Vector:
    """`table[rung, index]` for the `group` replicas from `first` on, which take turns in the lanes."""
    members, words = load(_LANE_NUMBERS, 0, LANES) & (group - 1), splat(table[_U(rungs[first]), index], LANES)
    for member in range(1, min(group, len(rungs) - first)):
        words = select(members != member, words, table[_U(rungs[first + member]), index])
    return words


@inline
def set_odds(odds: Words, classes: Classes, thresholds: Words, rungs: Ints, first: int, group: int) -> None:
    """From `thresholds[rung, class]`, for the replicas of `by_lane`."""
    for index in range(len(classes)):
        at, threshold = index * ODDS_WORDS, by_lane(thresholds, index, rungs, first, group)
        digits = threshold >> (64 - _PLANES)
        changes = digits ^ (digits << 1)
        for plane in range(_PLANES):
            store(odds, at + plane * LANES, fence(0 - (changes >> (_PLANES - 1 - plane) & 1)))
        store(odds, at + _BYTE, (threshold << _PLANES >> 56) * 0x0101010101010101)
        store(odds, at + _FROM_BYTE, threshold << _PLANES)
        store(odds, at + _PAST_BYTE, threshold << (_PLANES + 8))


@inline
def toss(odds: Words, classes: Classes, streams: Words, lane: int, coins: Words) -> Vector:
    """Toss for `REGISTER_WORDS` lanes from `lane` on, and write each class's coins to its vector of `coins`.

    Returns those of one more class, whose probability is `ACCEPTANCE_SCALE`.
    """
    scale = decided = splat(_U(0), REGISTER_WORDS)
    for index in range(len(classes)):
        store(coins, index * LANES, decided)
    state = load_state(streams, lane, REGISTER_WORDS)
    for plane in range(_PLANES):
        if plane == _FIRST_STREAM_PLANES:
            store_state(streams, lane, state)
            state = load_state(streams, LANES + lane, REGISTER_WORDS)
        random, state = sfc(state)
        decided |= random
        if plane < SCALE_BITS:
            scale = decided
        # The changes of digit, from the plane that decides a site to the last, add up to that plane's digit.
        for index in range(len(classes)):
            changes = decided & load(odds, index * ODDS_WORDS + plane * LANES + lane, REGISTER_WORDS)
            store(coins, index * LANES, load(coins, index * LANES, REGISTER_WORDS) ^ changes)

    # The first open site in each byte gets a random byte. 255 is under no threshold, so it stands for the bits beyond.
    random, state = sfc(state)
    open_sites, byte = view(~decided, np.uint8), view(random, np.uint8)
    first = open_sites & (0 - open_sites)
    for index in range(len(classes)):
        under = byte < view(load(odds, index * ODDS_WORDS + _BYTE + lane, REGISTER_WORDS), np.uint8)
        heads = view(load(coins, index * LANES, REGISTER_WORDS), np.uint8)
        store(coins, index * LANES, view(select(under, heads | first, heads), np.uint64))
    others, deferred = view(open_sites ^ first, np.uint64), view(select(byte != 255, 0, first), np.uint64)
    if rarely(to_bits((others | deferred) != 0) != 0):
        state = _settle(odds, classes, _FROM_BYTE + lane, others, state, coins)
        state = _settle(odds, classes, _PAST_BYTE + lane, deferred, state, coins)
    store_state(streams, LANES + lane, state)
    return scale


@inline
def _settle(odds: Words, classes: Classes, at: int, sites: Vector, state: Any, coins: Words) -> Any:
    """Give each site a whole word. Only lanes with a site left draw, so no stream depends on what shares its vector."""
    while to_bits(sites != 0):
        drawing, site, (a, b, c, d) = sites != 0, sites & (0 - sites), state
        random, (e, f, g, h) = sfc(state)
        state = select(drawing, e, a), select(drawing, f, b), select(drawing, g, c), select(drawing, h, d)
        for index in range(len(classes)):
            under = random < load(odds, index * ODDS_WORDS + at, REGISTER_WORDS)
            store(coins, index * LANES, load(coins, index * LANES, REGISTER_WORDS) | select(under, site, 0))
        sites ^= site
    return state
