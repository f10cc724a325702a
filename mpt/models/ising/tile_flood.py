"""A flood from tile to tile over open bonds, which all cluster moves on bit-packed lattices share."""

from typing import Any, NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Ints, Words, aligned_zeros
from mpt.kernels.bits import deposit, extract, rotate
from mpt.kernels.cache import inline
from mpt.kernels.processor import REGISTER_WORDS
from mpt.kernels.vector import load, scratch, store
from mpt.models.ising.coins import ODDS_WORDS, toss
from mpt.models.ising.packing import LANES, MARGIN
from mpt.models.ising.tiles import BONDS, NEGATIVE, TARGET, Tiles

_U = np.uint64
SPINS, SEEN, DONE, OPEN = range(4)  # a tile's row; its open inner bonds and links follow, then the links' targets
DRAWN, _LISTED, _QUEUED = 1, 2, 4
ONE_CLASS = (0,)
_SPARE = 4 * LANES  # random words drawn at a time
_STEPS = 4  # across a tile's inner bonds, between looks at whether they still add sites


class Work(NamedTuple):
    """Room for one replica at a time."""

    rows: Words
    before: Words  # (tile,): the spins as the move found them
    flags: Array  # (tile,)
    queue: Array  # a ring of tiles with new sites
    listed: Array  # the tiles that the present cluster has reached
    random: Words  # bits that are set with the probability of a bond; all of them, until any are drawn
    left: Ints  # how many of those words are unused
    thresholds: Words  # (rung, 1), of that probability
    odds: Words  # the present replica's


def work_for(tiles: Tiles, thresholds: Words) -> Work:
    count, kinds, links = len(tiles.sites), len(tiles.shifts), len(tiles.directions)
    rows = aligned_zeros((count, OPEN + kinds + 2 * links), _U)
    rows[:, OPEN + kinds + links :] = tiles.links[..., TARGET]
    flags, queue, listed = (np.zeros(length, np.uint32) for length in (count, 2 << count.bit_length(), count + 1))
    random = ~np.zeros(_SPARE + 2 * kinds, _U), np.zeros(1, np.int64), thresholds, aligned_zeros((ODDS_WORDS,), _U)
    return Work(rows, np.zeros(count, _U), flags, queue, listed, *random)


@inline
def packed_replica(words: Words, group: int, replica: int) -> Any:
    """Where a replica is among the packed spins: an array, its first word there, and the step to the next."""
    return words[replica // group], _U(MARGIN * group + replica % group), _U(group)


@inline
def read_tile(tiles: Tiles, tile: Any, packed: Any) -> Any:
    (words, first, step), spins = packed, _U(0)
    for piece in range(_U(tiles.starts[tile]), _U(tiles.starts[tile + _U(1)])):
        word = words[first + tiles.words[piece] * step]
        spins |= deposit(extract(word, tiles.pieces[piece, 0]), tiles.pieces[piece, 1])
    return spins


@inline
def flip_in_tile(tiles: Tiles, tile: Any, flipped: Any, packed: Any) -> None:
    words, first, step = packed
    for piece in range(_U(tiles.starts[tile]), _U(tiles.starts[tile + _U(1)])):
        bits = deposit(extract(flipped, tiles.pieces[piece, 1]), tiles.pieces[piece, 0])
        words[first + tiles.words[piece] * step] ^= bits


@inline
def take_random(count: int, work: Work, streams: Words) -> int:
    """Where this many unused words of `work.random` begin."""
    coins = scratch(np.uint64, LANES)
    while work.left[0] < count:
        for word in range(0, _SPARE, REGISTER_WORDS):
            toss(work.odds, ONE_CLASS, streams, word % LANES, coins)
            store(work.random, work.left[0] + word, load(coins, 0, REGISTER_WORDS))
        work.left[0] += _SPARE
    work.left[0] -= count
    return work.left[0]


@inline
def open_bonds(tile: Any, tiles: Tiles, work: Work, random: Words, first: int, shared: bool) -> None:
    """Open the tile's satisfied bonds whose random bit is set. From `first` on there is a word for each direction.

    Or else they are `shared`: each tile has a word for each kind, and both ends of a bond use the same bit.
    """
    kinds, links, row = len(tiles.shifts), len(tiles.directions), work.rows[tile]
    spins = row[SPINS]
    for kind in range(kinds):
        broken = spins ^ (spins >> tiles.shifts[kind]) ^ tiles.inner[tile, kind, NEGATIVE]
        row[OPEN + kind] = tiles.inner[tile, kind, BONDS] & ~broken & random[_U(first + kind)]
    for link in range(links):
        target, direction = row[OPEN + kinds + links + link], tiles.directions[link]
        broken = spins ^ rotate(work.rows[target >> _U(6), SPINS], -target) ^ tiles.links[tile, link, NEGATIVE]
        if shared and direction >= kinds:
            bits = rotate(random[(target >> _U(6)) * _U(kinds) + _U(direction - kinds)], -target)
        else:
            bits = random[_U(first + direction)]
        row[OPEN + kinds + link] = tiles.links[tile, link, BONDS] & ~broken & bits


@inline
def flood(first: Any, tiles: Tiles, work: Work, streams: Words | None) -> tuple[int, int]:
    """Mark as seen all that open bonds join to this bit. Returns the tiles listed, and the visits to them.

    Without `streams`, every satisfied bond is open.
    """
    kinds, links, ring = len(tiles.shifts), len(tiles.directions), _U(len(work.queue) - 1)
    rows, flags, queue = work.rows, work.flags, work.queue
    queue[0] = first >> _U(6)
    rows[first >> _U(6), SEEN] |= _U(1) << (first & _U(63))
    head, tail, listed = _U(0), _U(1), _U(0)
    while head < tail:
        tile = _U(queue[head & ring])
        head += _U(1)
        if not flags[tile] & DRAWN:
            drawn = 0 if streams is None else take_random(2 * kinds, work, streams)
            open_bonds(tile, tiles, work, work.random, drawn, False)
        work.listed[listed] = tile
        listed += _U(not flags[tile] & _LISTED)
        flags[tile] = DRAWN | _LISTED
        row = rows[tile]
        seen = row[SEEN]
        while True:
            for _ in range(_STEPS):
                before = seen
                for kind in range(kinds):
                    bonds, shift = row[OPEN + kind], tiles.shifts[kind]
                    seen |= (seen & bonds) << shift | (seen >> shift) & bonds
            if seen == before:
                break
        row[SEEN] = seen
        for link in range(links):
            target = row[OPEN + kinds + links + link]
            other = target >> _U(6)
            new = rotate(seen & row[OPEN + kinds + link], target) & ~rows[other, SEEN]
            rows[other, SEEN] |= new
            queue[tail & ring] = other
            waits = _U(new != 0) & _U(not flags[other] & _QUEUED)
            flags[other] |= _QUEUED * waits
            tail += waits
    return int(np.int64(listed)), int(np.int64(tail))
