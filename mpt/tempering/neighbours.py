"""Parallel tempering's exchange, by letters between the holders of neighbouring rungs.

Each replica knows who holds the rungs below and above its own. A round has three phases, each ending with
a delivery: `_trade_coordinates`, `_announce_successors` and `_hand_over`.

Everyone knows which pairs try, and so which letters to wait for. Letters within a rank are plain stores.
A rank that holds every replica needs none: `_swap_pairs` is the same exchange, written plainly.
"""

from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.random import keyed
from mpt.kernels.step import Handle, call
from mpt.ladders.path import Places
from mpt.parallel.post import LETTERS, SLOTS, SOURCES, WAITED_NANOSECONDS, Post, nanoseconds
from mpt.tempering.arrival import arrive
from mpt.tempering.journeys import Counts, Walk
from mpt.tempering.rule import chosen_pair, is_tried, swaps

# The first two slots of an inbox say who will hold the rung on that side.
BELOW, ABOVE, _PARTNER = range(SLOTS)
_NONE = -1
_STEPS = (-1, 1)  # to the rung on each side
_U = np.uint64  # an unsigned index is not tested for being negative


class Neighbours(NamedTuple):
    """One entry for each of this rank's replicas."""

    holders: Ints  # (replica, BELOW or ABOVE); past the ladder's ends, the numbers next to the copy's
    copy: Ints
    chosen: Ints  # in this round: one of the copy's pairs that try
    partner_side: Ints  # BELOW, ABOVE or none
    swapped: Ints
    order: Ints  # if one rank holds them all: the replicas, by copy and rung

    @classmethod
    def starting_with(cls, replicas: range, rungs: int) -> "Neighbours":
        numbers = np.array(replicas, np.int64)
        return cls(np.stack([numbers - 1, numbers + 1], 1), numbers // rungs, *np.zeros((4, len(numbers)), int))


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


class _Round(NamedTuple):
    now: int
    scheme: int
    pairs: int
    keys: Words
    places: Places
    coordinates: Floats
    rungs: Ints


@inline
def _trade_coordinates(this: _Round, neighbours: Neighbours, post: Post) -> None:
    """Partners send each other their coordinates."""
    for replica in range(len(this.rungs)):
        rung, key = this.rungs[replica], keyed(this.keys[neighbours.copy[replica]], this.now)
        chosen = neighbours.chosen[replica] = chosen_pair(this.scheme, key, this.now, this.pairs)
        up, down = is_tried(this.scheme, chosen, rung, this.pairs), is_tried(this.scheme, chosen, rung - 1, this.pairs)
        side = neighbours.partner_side[replica] = ABOVE if up else BELOW if down else _NONE
        if side != _NONE:
            _send(post, neighbours.holders[replica, side], _PARTNER, this.coordinates[replica])
            _await(post, neighbours.holders[replica, side])
        for side in BELOW, ABOVE:
            post.inbox[replica, side] = neighbours.holders[replica, side]  # stands unless news comes


@inline
def _announce_successors(this: _Round, neighbours: Neighbours, post: Post, counts: Counts) -> None:
    """Both partners apply the rule. Each tells its other neighbour who now holds its old rung."""
    for replica in range(len(this.rungs)):
        rung, copy, side = this.rungs[replica], neighbours.copy[replica], neighbours.partner_side[replica]
        below, above = neighbours.holders[replica, BELOW], neighbours.holders[replica, ABOVE]
        own, other, key = this.coordinates[replica], post.inbox[replica, _PARTNER], keyed(this.keys[copy], this.now)
        swapped = False
        if side == ABOVE:
            swapped = swaps(this.places, rung, own, other, key)
            counts.attempts[rung] += 1
            counts.accepts[rung] += swapped
            if rung > 0:
                _send(post, below, ABOVE, above if swapped else post.first + replica)
        elif side == BELOW:
            swapped = swaps(this.places, rung - 1, other, own, key)
            if rung < this.pairs:
                _send(post, above, BELOW, below if swapped else post.first + replica)
        neighbours.swapped[replica] = swapped
        if is_tried(this.scheme, neighbours.chosen[replica], rung - 2, this.pairs):
            _await(post, below)
        if is_tried(this.scheme, neighbours.chosen[replica], rung + 1, this.pairs):
            _await(post, above)


@inline
def _hand_over(this: _Round, neighbours: Neighbours, post: Post) -> None:
    """Partners who swapped give each other their far neighbours, and put the partner in that one's place."""
    for replica in range(len(this.rungs)):
        if neighbours.swapped[replica]:
            rung, side = this.rungs[replica], neighbours.partner_side[replica]
            partner, far_side = neighbours.holders[replica, side], BELOW if side == ABOVE else ABOVE
            if 0 < rung < this.pairs:
                _send(post, partner, far_side, post.inbox[replica, far_side])
            target = rung + _STEPS[side]
            if 0 < target < this.pairs:
                _await(post, partner)
            else:
                post.inbox[replica, side] = neighbours.copy[replica] * (this.pairs + 1) + target + _STEPS[side]
            post.inbox[replica, far_side] = partner


@inline
def _swap_by_letters(this: _Round, walk: Walk, neighbours: Neighbours, post: Post, deliver: Handle) -> None:
    _trade_coordinates(this, neighbours, post)
    _flush(post, deliver)
    _announce_successors(this, neighbours, post, walk.counts)
    _flush(post, deliver)
    _hand_over(this, neighbours, post)
    _flush(post, deliver)
    for replica in range(len(this.rungs)):
        for side in BELOW, ABOVE:
            neighbours.holders[replica, side] = post.inbox[replica, side]
        if neighbours.swapped[replica]:
            arrive(walk, replica, this.rungs[replica] + _STEPS[neighbours.partner_side[replica]], this.now)


@inline
def _swap_pairs(this: _Round, walk: Walk, neighbours: Neighbours) -> None:
    rungs = this.pairs + 1
    for copy in range(len(this.keys)):
        first, key = copy * rungs, keyed(this.keys[copy], this.now)
        order, chosen = neighbours.order[first:], chosen_pair(this.scheme, key, this.now, this.pairs)
        for replica in range(_U(first), _U(first + rungs)):
            order[_U(this.rungs[replica])] = replica
        for pair in range(this.pairs):
            if is_tried(this.scheme, chosen, pair, this.pairs):
                lower, upper = _U(order[pair]), _U(order[pair + 1])
                walk.counts.attempts[pair] += 1
                if swaps(this.places, pair, this.coordinates[lower], this.coordinates[upper], key):
                    walk.counts.accepts[pair] += 1
                    order[pair], order[pair + 1] = upper, lower
                    arrive(walk, lower, pair + 1, this.now)
                    arrive(walk, upper, pair, this.now)
        for rung in range(rungs):  # the run may go on with more ranks
            holders = neighbours.holders[_U(order[rung])]
            holders[BELOW] = order[rung - 1] if rung > 0 else first - 1
            holders[ABOVE] = order[rung + 1] if rung < this.pairs else first + rungs


@inline
def exchange(now: int, walk: Walk, neighbours: Neighbours, post: Post, deliver: Handle) -> None:
    """The exchange step of round `now`."""
    pairs = len(walk.counts.attempts)
    this = _Round(now, walk.scheme, pairs, walk.keys, walk.places, walk.values[:, 0], walk.journeys.rung)
    if post.ranks == 1:
        _swap_pairs(this, walk, neighbours)
    else:
        began = nanoseconds(post)
        _swap_by_letters(this, walk, neighbours, post, deliver)
        post.counts[WAITED_NANOSECONDS] += nanoseconds(post) - began
