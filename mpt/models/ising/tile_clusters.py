"""Wolff and Swendsen-Wang moves on bit-packed lattices, by the flood of `tile_flood.py`.

Each bond has a random number of its own. Wolff's move draws a tile's bonds when the flood first reaches it. A bond
between two tiles is then drawn from both sides, of which only the side that joins the cluster first counts.
"""

from typing import Any, NamedTuple

import numpy as np

from mpt.kernels.arrays import Floats, Ints, Words, aligned_zeros
from mpt.kernels.bits import lowest_bit
from mpt.kernels.cache import inline
from mpt.kernels.random import draw, to_uniform
from mpt.kernels.step import Step
from mpt.kernels.vector import popcount
from mpt.models.base import Move, Rates, Replicas
from mpt.models.ising.clusters import EXTENTS, LEAST_STIFF_RATE, Flood, bond_probability, count_cluster, flips
from mpt.models.ising.coins import STREAMS, set_odds, thresholds_for
from mpt.models.ising.tile_flood import (
    DONE,
    DRAWN,
    ONE_CLASS,
    OPEN,
    SEEN,
    SPINS,
    Work,
    flip_in_tile,
    flood,
    open_bonds,
    packed_replica,
    read_tile,
    take_random,
    work_for,
)
from mpt.models.ising.tiles import Tiles
from mpt.models.ising.uniform import UniformKernel
from mpt.models.spins.rates import fixed_rates, moves_in_round

_U = np.uint64
_VISIT_COST = 1200  # in local updates
_LEAST_SQUARE = 165  # on a lattice too small for this ξ², clusters aren't even tried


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
        thresholds = thresholds_for([[bond_probability(beta * self._strength)] for beta in replicas.betas.tolist()])
        work = work_for(tiles, thresholds)
        streams, choices = aligned_zeros((held_count, 4, STREAMS), _U), np.zeros((held_count, 4), _U)
        fields = replicas.betas * (self._field + replicas.fields)
        held = _Held(self._spins.words, self._spins.group, streams, choices, replicas.rungs, fields)
        data: dict[str, Any] = {"held": held, "tiles": tiles, "work": work, "rates": rates.per_round}
        data |= (
            {"random": np.zeros(len(tiles.sites) * len(tiles.shifts), _U)} if every_site else {"counts": rates.counts}
        )
        step = Step(_swendsen_wang if every_site else _wolff, **data)
        return Move(step, lambda replica: [*streams[replica].T, choices[replica]], rates)


@inline
def _wolff(now: int, held: _Held, tiles: Tiles, work: Work, rates: Floats, counts: Ints) -> None:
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
def _swendsen_wang(now: int, held: _Held, tiles: Tiles, work: Work, rates: Floats, random: Words) -> None:
    for replica in range(len(held.rungs)):
        updates = moves_in_round(rates[held.rungs[replica]], now)
        if updates:
            _unpack(held, replica, tiles, work)
            for _ in range(updates):
                for word in range(len(random)):
                    random[word] = work.random[take_random(1, work, held.streams[replica])]
                for tile in range(len(tiles.sites)):
                    open_bonds(tile, tiles, work, random, tile * len(tiles.shifts), True)
                    work.rows[tile, SEEN], work.flags[tile] = 0, DRAWN
                for tile in range(len(tiles.sites)):
                    _flip_lone_sites(held, replica, tiles, work, tile)
                for tile in range(_U(len(tiles.sites))):
                    while tiles.sites[tile] != work.rows[tile, SEEN]:
                        rest = tiles.sites[tile] & ~work.rows[tile, SEEN]
                        _flip_cluster(held, replica, tiles, work, _U(64) * tile + lowest_bit(rest), True)
            _pack(held, replica, tiles, work)


@inline
def _flip_lone_sites(held: _Held, replica: int, tiles: Tiles, work: Work, tile: Any) -> None:
    """Most clusters are single sites, and without a field each flips by one random bit."""
    row, kinds = work.rows[tile], len(tiles.shifts)
    lone = _U(0) if held.fields[held.rungs[replica]] else tiles.sites[tile]
    for kind in range(kinds):
        lone &= ~(row[OPEN + kind] | row[OPEN + kind] << tiles.shifts[kind])
    for link in range(len(tiles.directions)):
        lone &= ~row[OPEN + kinds + link]
    row[SPINS] ^= lone & draw(held.choices, replica)
    row[SEEN] = row[DONE] = lone


@inline
def _unpack(held: _Held, replica: int, tiles: Tiles, work: Work) -> None:
    packed = packed_replica(held.words, held.group, replica)
    for tile in range(_U(len(tiles.sites))):
        work.rows[tile, SPINS] = work.before[tile] = read_tile(tiles, tile, packed)
    work.left[0] = 0  # so that nothing carries over from another replica or rung
    set_odds(work.odds, ONE_CLASS, work.thresholds, held.rungs, replica, 1)


@inline
def _pack(held: _Held, replica: int, tiles: Tiles, work: Work) -> None:
    packed = packed_replica(held.words, held.group, replica)
    for tile in range(_U(len(tiles.sites))):
        flipped = work.rows[tile, SPINS] ^ work.before[tile]
        if flipped:
            flip_in_tile(tiles, tile, flipped, packed)


@inline
def _flip_cluster(held: _Held, replica: int, tiles: Tiles, work: Work, first: Any, every_site: bool) -> Any:
    """Grow a cluster and perhaps flip it. Returns the spins flipped, and the visits to tiles."""
    listed, visits = flood(first, tiles, work, held.streams[replica])
    size = down = 0
    for tile in work.listed[:listed]:
        cluster = work.rows[tile, SEEN] & ~work.rows[tile, DONE]
        size += int(np.int64(popcount(cluster)))
        down += int(np.int64(popcount(cluster & work.rows[tile, SPINS])))
    flipped = flips(2 * held.fields[held.rungs[replica]] * (size - 2 * down), every_site, held.choices, replica)
    for tile in work.listed[:listed]:
        row = work.rows[tile]
        row[SPINS] ^= (row[SEEN] & ~row[DONE]) * _U(flipped)
        row[DONE] = row[SEEN] = row[SEEN] * _U(every_site)
        work.flags[tile] = DRAWN * every_site
    return size * flipped, visits
