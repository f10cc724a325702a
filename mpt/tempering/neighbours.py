"""Parallel tempering's exchange, by letters between the holders of neighbouring rungs.

Each replica knows who holds the rungs below and above its own. In a round:

1. Partners send each other their energies, and both apply the rule.
2. Each tells its other neighbour who now holds its old rung.
3. Partners who swapped pass what they heard to each other.

Everyone knows which pairs try, and so which letters to wait for. Letters within a rank are plain stores.
"""

from typing import NamedTuple

import numpy as np

from mpt.arrays import Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.random import keyed
from mpt.kernels.step import Handle, call
from mpt.parallel.post import LETTERS, SLOTS, SOURCES, Post
from mpt.tempering.journeys import Counts, Journeys, arrive
from mpt.tempering.rule import chosen_pair, is_tried, swaps

BELOW, ABOVE, _ENERGY, _OUTER = range(SLOTS)  # the first two slots hold news from that side
_NONE = -1


class Neighbours(NamedTuple):
    """One entry for each of this rank's replicas."""

    holders: Ints  # (replica, BELOW or ABOVE); past the ends of the ladder, not used
    copy: Ints
    partner_side: Ints  # in this round: BELOW, ABOVE or none
    swapped: Ints

    @classmethod
    def starting_with(cls, replicas: range, rungs: int) -> "Neighbours":
        numbers = np.array(replicas, np.int64)
        return cls(np.stack([numbers - 1, numbers + 1], 1), numbers // rungs, 0 * numbers, 0 * numbers)


@inline
def _rank_of(post: Post, replica: int) -> int:
    """As `Team.holder`; none for this rank's own replicas."""
    if np.uint64(replica - post.first) < np.uint64(len(post.inbox)):
        return _NONE
    return ((replica + 1) * post.ranks - 1) // post.replicas


@inline
def _send(post: Post, replica: int, slot: int, value: float) -> None:
    rank = _rank_of(post, replica)
    if rank == _NONE:
        post.inbox[np.uint64(replica - post.first), np.uint64(slot)] = value
    else:
        letter = post.letters[post.counts[LETTERS]]
        letter[0], letter[1], letter[2] = rank, replica * SLOTS + slot, value
        post.counts[LETTERS] += 1


@inline
def _await(post: Post, replica: int) -> None:
    rank = _rank_of(post, replica)
    if rank != _NONE:
        post.sources[post.counts[SOURCES]] = rank
        post.counts[SOURCES] += 1


@inline
def _flush(post: Post, deliver: Handle) -> None:
    if post.counts[LETTERS] or post.counts[SOURCES]:
        call(deliver, 0)


@inline
def exchange(
    now: int,
    scheme: int,
    keys: Words,
    betas: Floats,
    values: Floats,
    journeys: Journeys,
    counts: Counts,
    neighbours: Neighbours,
    post: Post,
    deliver: Handle,
) -> None:
    """The exchange step of round `now`. `keys` has one for each copy."""
    pairs, holders, sides = len(betas) - 1, neighbours.holders, neighbours.partner_side

    for replica in range(len(sides)):
        rung = journeys.rung[replica]
        chosen = chosen_pair(scheme, keyed(keys[neighbours.copy[replica]], now), now, pairs)
        up, down = is_tried(scheme, chosen, rung, pairs), is_tried(scheme, chosen, rung - 1, pairs)
        side = sides[replica] = ABOVE if up else BELOW if down else _NONE
        if side != _NONE:
            _send(post, holders[replica, side], _ENERGY, values[replica, 0])
            _await(post, holders[replica, side])
        for news in BELOW, ABOVE:
            post.inbox[replica, news] = holders[replica, news]  # stands unless news comes
    _flush(post, deliver)

    for replica in range(len(sides)):
        rung, side, key = journeys.rung[replica], sides[replica], keyed(keys[neighbours.copy[replica]], now)
        chosen = chosen_pair(scheme, key, now, pairs)
        if is_tried(scheme, chosen, rung - 2, pairs):
            _await(post, holders[replica, BELOW])
        if is_tried(scheme, chosen, rung + 1, pairs):
            _await(post, holders[replica, ABOVE])
        neighbours.swapped[replica] = False
        if side == _NONE:
            continue
        pair, own, other = rung - 1 + side, values[replica, 0], post.inbox[replica, _ENERGY]
        swapped = swaps(betas, pair, own if side else other, other if side else own, key)
        neighbours.swapped[replica] = swapped
        counts.attempts[pair] += side
        counts.accepts[pair] += side & swapped
        if 0 <= rung + 1 - 2 * side <= pairs:
            successor = holders[replica, side] if swapped else post.first + replica
            _send(post, holders[replica, 1 - side], side, successor)
    _flush(post, deliver)

    for replica in range(len(sides)):
        for news in BELOW, ABOVE:
            holders[replica, news] = post.inbox[replica, news]
        if neighbours.swapped[replica]:
            side = sides[replica]
            _send(post, holders[replica, side], _OUTER, holders[replica, 1 - side])
            _await(post, holders[replica, side])
    _flush(post, deliver)

    for replica in range(len(sides)):
        if neighbours.swapped[replica]:
            side = sides[replica]
            holders[replica, 1 - side], holders[replica, side] = (holders[replica, side], post.inbox[replica, _OUTER])
            arrive(journeys, counts, replica, journeys.rung[replica] + 2 * side - 1, now)
