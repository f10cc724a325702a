"""Wolff and Swendsen-Wang moves on bit-packed lattices: a flood from tile to tile.

Each bond has a random number of its own. Wolff's move draws a tile's bonds when the flood first reaches it. A bond
between two tiles is then drawn from both sides, of which only the side that joins the cluster first counts.
"""

from typing import Any, NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words, aligned_zeros
from mpt.kernels.bits import deposit, extract, lowest_bit, rotate
from mpt.kernels.cache import inline
from mpt.kernels.processor import REGISTER_WORDS
from mpt.kernels.random import draw, to_uniform
from mpt.kernels.step import Step
from mpt.kernels.vector import load, popcount, scratch, store
from mpt.models.base import Move, Rates, Replicas
from mpt.models.ising.clusters import EXTENTS, LEAST_STIFF_RATE, Flood, bond_probability, count_cluster, flips
from mpt.models.ising.coins import ODDS_WORDS, STREAMS, set_odds, thresholds_for, toss
from mpt.models.ising.packing import LANES, MARGIN
from mpt.models.ising.tiles import BONDS, NEGATIVE, TARGET, Tiles
from mpt.models.ising.uniform import UniformKernel
from mpt.models.spins.rates import fixed_rates, moves_in_round

_U = np.uint64
_SPINS, _SEEN, _DONE, _OPEN = range(4)  # a tile's row; its open inner bonds and links follow, then the links' targets
_DRAWN, _LISTED, _QUEUED = 1, 2, 4
_SPARE = 4 * LANES  # random words drawn at a time
_ONE_CLASS = (0,)
_STEPS = 4  # across a tile's inner bonds, between looks at whether they still add sites
_VISIT_COST = 1200  # in local updates
_LEAST_SQUARE = 165  # on a lattice too small for this ξ², clusters aren't even tried


class _Work(NamedTuple):
    """Room for one replica at a time."""

    rows: Words
    before: Words  # (tile,): the spins as the move found them
    flags: Array  # (tile,)
    queue: Array  # a ring of tiles with new sites
    listed: Array  # the tiles that the present cluster has reached
    random: Words  # bits that are set with the probability of a bond
    left: Ints  # how many of those words are unused
    thresholds: Words  # (rung, 1), of that probability
    odds: Words  # the present replica's


class _Held(NamedTuple):
    words: Words  # as in the packed kernel
    group: int
    streams: Words  # (replica, 4, stream), for the bonds
    choices: Words  # (replica, 4), for first sites and flips
    rungs: Ints
    fields: Floats  # (rung,): β h


class TileFlood(Flood):
    def __init__(self, kernel: UniformKernel) -> None:
        self._spins, self._packing, self._signs = kernel.spins, kernel.packing, kernel.signs
        self._strength, self._field, self.has_field = kernel.strength, kernel.field, bool(kernel.field)
        self._axes = len(kernel.packing.lattice.lengths)
        self.squares = EXTENTS ** (2 / self._axes) / self._axes  # a cluster's extent is its size

    def may_pay(self, rungs: int) -> bool:
        return (self._packing.lattice.sites / 4) ** (2 / self._axes) / self._axes > _LEAST_SQUARE

    def wolff(self, replicas: Replicas, rates: Rates) -> Move:
        return self._move(replicas, rates, every_site=False)

    def swendsen_wang(self, replicas: Replicas, rates: Rates) -> Move:
        return self._move(replicas, rates, every_site=True)

    def stiff_bonds(self, replicas: Replicas) -> Move | None:
        """Here all bonds are alike, and loose parts are islands. A few bonds together freeze one below T = |J|."""
        stiff = self._strength * replicas.betas.min() > 1
        return self.swendsen_wang(replicas, fixed_rates(LEAST_STIFF_RATE, replicas)) if stiff else None

    def _move(self, replicas: Replicas, rates: Rates, every_site: bool) -> Move:
        tiles, held_count = self._packing.tiles(self._signs), len(replicas.seeds)
        count, kinds, links = len(tiles.sites), len(tiles.shifts), len(tiles.directions)
        rows = aligned_zeros((count, _OPEN + kinds + 2 * links), _U)
        rows[:, _OPEN + kinds + links :] = tiles.links[..., TARGET]
        flags, queue, listed = (np.zeros(length, np.uint32) for length in (count, 2 << count.bit_length(), count + 1))
        thresholds = thresholds_for([[bond_probability(beta * self._strength)] for beta in replicas.betas.tolist()])
        random = np.zeros(_SPARE + 2 * kinds, _U), np.zeros(1, np.int64), thresholds, aligned_zeros((ODDS_WORDS,), _U)
        work = _Work(rows, np.zeros(count, _U), flags, queue, listed, *random)
        streams, choices = aligned_zeros((held_count, 4, STREAMS), _U), np.zeros((held_count, 4), _U)
        fields = replicas.betas * (self._field + replicas.fields)
        held = _Held(self._spins.words, self._spins.group, streams, choices, replicas.rungs, fields)
        data: dict[str, Any] = {"held": held, "tiles": tiles, "work": work, "rates": rates.per_round}
        data |= {"random": np.zeros(count * kinds, _U)} if every_site else {"counts": rates.counts}
        step = Step(_swendsen_wang if every_site else _wolff, **data)
        return Move(step, lambda replica: [*streams[replica].T, choices[replica]], rates)


@inline
def _wolff(now: int, held: _Held, tiles: Tiles, work: _Work, rates: Floats, counts: Ints) -> None:
    for replica in range(len(held.rungs)):
        rung, sites = held.rungs[replica], len(tiles.site_bits)
        clusters = moves_in_round(rates[rung], now)
        if clusters:
            _unpack(held, replica, tiles, work)
            for _ in range(clusters):
                first = _U(tiles.site_bits[np.int64(to_uniform(draw(held.choices, replica)) * sites)])
                size, visits = _flip_cluster(held, replica, tiles, work, first, False)
                count_cluster(counts[rung], size, sites, size, _VISIT_COST * visits)
            _pack(held, replica, tiles, work)


@inline
def _swendsen_wang(now: int, held: _Held, tiles: Tiles, work: _Work, rates: Floats, random: Words) -> None:
    for replica in range(len(held.rungs)):
        updates = moves_in_round(rates[held.rungs[replica]], now)
        if updates:
            _unpack(held, replica, tiles, work)
            for _ in range(updates):
                for word in range(len(random)):
                    random[word] = work.random[_take_random(1, work, held.streams[replica])]
                for tile in range(len(tiles.sites)):
                    _open_bonds(tile, tiles, work, random, tile * len(tiles.shifts), True)
                    work.rows[tile, _SEEN], work.flags[tile] = 0, _DRAWN
                for tile in range(len(tiles.sites)):
                    _flip_lone_sites(held, replica, tiles, work, tile)
                for tile in range(_U(len(tiles.sites))):
                    while tiles.sites[tile] != work.rows[tile, _SEEN]:
                        rest = tiles.sites[tile] & ~work.rows[tile, _SEEN]
                        _flip_cluster(held, replica, tiles, work, _U(64) * tile + lowest_bit(rest), True)
            _pack(held, replica, tiles, work)


@inline
def _flip_lone_sites(held: _Held, replica: int, tiles: Tiles, work: _Work, tile: Any) -> None:
    """Most clusters are single sites, and without a field each flips by one random bit."""
    row, kinds = work.rows[tile], len(tiles.shifts)
    lone = _U(0) if held.fields[held.rungs[replica]] else tiles.sites[tile]
    for kind in range(kinds):
        lone &= ~(row[_OPEN + kind] | row[_OPEN + kind] << tiles.shifts[kind])
    for link in range(len(tiles.directions)):
        lone &= ~row[_OPEN + kinds + link]
    row[_SPINS] ^= lone & draw(held.choices, replica)
    row[_SEEN] = row[_DONE] = lone


@inline
def _unpack(held: _Held, replica: int, tiles: Tiles, work: _Work) -> None:
    words, first = held.words[replica // held.group], _U(MARGIN * held.group + replica % held.group)
    for tile in range(_U(len(tiles.sites))):
        spins = _U(0)
        for piece in range(_U(tiles.starts[tile]), _U(tiles.starts[tile + _U(1)])):
            word = words[first + tiles.words[piece] * _U(held.group)]
            spins |= deposit(extract(word, tiles.pieces[piece, 0]), tiles.pieces[piece, 1])
        work.rows[tile, _SPINS] = work.before[tile] = spins
    work.left[0] = 0  # so that nothing carries over from another replica or rung
    set_odds(work.odds, _ONE_CLASS, work.thresholds, held.rungs, replica, 1)


@inline
def _pack(held: _Held, replica: int, tiles: Tiles, work: _Work) -> None:
    words, first = held.words[replica // held.group], _U(MARGIN * held.group + replica % held.group)
    for tile in range(_U(len(tiles.sites))):
        flipped = work.rows[tile, _SPINS] ^ work.before[tile]
        if flipped:
            for piece in range(_U(tiles.starts[tile]), _U(tiles.starts[tile + _U(1)])):
                bits = deposit(extract(flipped, tiles.pieces[piece, 1]), tiles.pieces[piece, 0])
                words[first + tiles.words[piece] * _U(held.group)] ^= bits


@inline
def _take_random(count: int, work: _Work, streams: Words) -> int:
    """Where this many unused words of `work.random` begin."""
    coins = scratch(np.uint64, LANES)
    while work.left[0] < count:
        for word in range(0, _SPARE, REGISTER_WORDS):
            toss(work.odds, _ONE_CLASS, streams, word % LANES, coins)
            store(work.random, work.left[0] + word, load(coins, 0, REGISTER_WORDS))
        work.left[0] += _SPARE
    work.left[0] -= count
    return work.left[0]


@inline
def _open_bonds(tile: Any, tiles: Tiles, work: _Work, random: Words, first: int, shared: bool) -> None:
    """Open the tile's satisfied bonds whose random bit is set. From `first` on there is a word for each direction.

    Or else they are `shared`: each tile has a word for each kind, and both ends of a bond use the same bit.
    """
    kinds, links, row = len(tiles.shifts), len(tiles.directions), work.rows[tile]
    spins = row[_SPINS]
    for kind in range(kinds):
        broken = spins ^ (spins >> tiles.shifts[kind]) ^ tiles.inner[tile, kind, NEGATIVE]
        row[_OPEN + kind] = tiles.inner[tile, kind, BONDS] & ~broken & random[_U(first + kind)]
    for link in range(links):
        target, direction = row[_OPEN + kinds + links + link], tiles.directions[link]
        broken = spins ^ rotate(work.rows[target >> _U(6), _SPINS], -target) ^ tiles.links[tile, link, NEGATIVE]
        if shared and direction >= kinds:
            bits = rotate(random[(target >> _U(6)) * _U(kinds) + _U(direction - kinds)], -target)
        else:
            bits = random[_U(first + direction)]
        row[_OPEN + kinds + link] = tiles.links[tile, link, BONDS] & ~broken & bits


@inline
def _flood(first: Any, tiles: Tiles, work: _Work, streams: Words) -> tuple[int, int]:
    """Mark as seen all that open bonds join to this bit. Returns the tiles listed, and the visits to them."""
    kinds, links, ring = len(tiles.shifts), len(tiles.directions), _U(len(work.queue) - 1)
    rows, flags, queue = work.rows, work.flags, work.queue
    queue[0] = first >> _U(6)
    rows[first >> _U(6), _SEEN] |= _U(1) << (first & _U(63))
    head, tail, listed = _U(0), _U(1), _U(0)
    while head < tail:
        tile = _U(queue[head & ring])
        head += _U(1)
        if not flags[tile] & _DRAWN:
            _open_bonds(tile, tiles, work, work.random, _take_random(2 * kinds, work, streams), False)
        work.listed[listed] = tile
        listed += _U(not flags[tile] & _LISTED)
        flags[tile] = _DRAWN | _LISTED
        row = rows[tile]
        seen = row[_SEEN]
        while True:
            for _ in range(_STEPS):
                before = seen
                for kind in range(kinds):
                    bonds, shift = row[_OPEN + kind], tiles.shifts[kind]
                    seen |= (seen & bonds) << shift | (seen >> shift) & bonds
            if seen == before:
                break
        row[_SEEN] = seen
        for link in range(links):
            target = row[_OPEN + kinds + links + link]
            other = target >> _U(6)
            new = rotate(seen & row[_OPEN + kinds + link], target) & ~rows[other, _SEEN]
            rows[other, _SEEN] |= new
            queue[tail & ring] = other
            waits = _U(new != 0) & _U(not flags[other] & _QUEUED)
            flags[other] |= _QUEUED * waits
            tail += waits
    return int(np.int64(listed)), int(np.int64(tail))


@inline
def _flip_cluster(held: _Held, replica: int, tiles: Tiles, work: _Work, first: Any, every_site: bool) -> Any:
    """Grow a cluster and perhaps flip it. Returns the spins flipped, and the visits to tiles."""
    listed, visits = _flood(first, tiles, work, held.streams[replica])
    size = down = 0
    for tile in work.listed[:listed]:
        cluster = work.rows[tile, _SEEN] & ~work.rows[tile, _DONE]
        size += int(np.int64(popcount(cluster)))
        down += int(np.int64(popcount(cluster & work.rows[tile, _SPINS])))
    flipped = flips(2 * held.fields[held.rungs[replica]] * (size - 2 * down), every_site, held.choices, replica)
    for tile in work.listed[:listed]:
        row = work.rows[tile]
        row[_SPINS] ^= (row[_SEEN] & ~row[_DONE]) * _U(flipped)
        row[_DONE] = row[_SEEN] = row[_SEEN] * _U(every_site)
        work.flags[tile] = _DRAWN * every_site
    return size * flipped, visits
