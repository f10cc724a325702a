"""Houdayer moves in a run: which replicas pair up, and the move of `houdayer.py` on each kernel's spins."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words
from mpt.kernels.bits import deposit, lowest_bit
from mpt.kernels.cache import inline
from mpt.kernels.random import draw, to_uniform
from mpt.kernels.step import Handle, Step, call
from mpt.kernels.vector import popcount
from mpt.models.base import Move, Replicas
from mpt.models.ising.clusters import Pairs
from mpt.models.ising.houdayer import move
from mpt.models.ising.kernel import Kernel
from mpt.models.ising.packed import PackedSpins
from mpt.models.ising.packing import Packing
from mpt.models.ising.tile_flood import SEEN, SPINS, Work, flip_in_tile, flood, packed_replica, read_tile, work_for
from mpt.models.ising.tiles import BONDS, Tiles
from mpt.models.spins.hamiltonian import Hamiltonian
from mpt.models.spins.network import Couplings, is_down
from mpt.models.spins.rates import fixed_rates

_U = np.uint64


def houdayer(kernel: Kernel, replicas: Replicas) -> Move | None:
    """The batch holds all of a sample's copies, one after the other. Controls must stay apart, and make none."""
    if not replicas.mix.paired or replicas.starts:
        return None
    count, rates = len(replicas.seeds), fixed_rates(1.0, replicas)
    if replicas.mix.clusters == "auto":
        rates.per_round[1 / replicas.betas > kernel.freezing] = 0
    pairs = Pairs(np.zeros(count, np.int64), np.zeros((count, 4), _U), kernel.signed)
    holders = np.zeros(count, np.int64).reshape(-1, len(replicas.betas))
    data = {"rungs": replicas.rungs, "rates": rates.per_round, "holders": holders, "partners": pairs.partners}
    return Move(Step(_pair_up, swap=kernel.houdayer(pairs), **data), lambda replica: [pairs.streams[replica]], rates)


@inline
def _pair_up(now: int, rungs: Ints, rates: Floats, holders: Ints, partners: Ints, swap: Handle) -> None:
    """Copies 0 and 1, 2 and 3, and so on. An odd number take turns to sit out."""
    copies, ladder = holders.shape
    for copy in range(copies):
        for replica in range(copy * ladder, (copy + 1) * ladder):
            holders[copy, rungs[replica]] = replica
    first = now % copies if copies % 2 else 0
    for copy in range(first, first + copies - 1, 2):
        own, other = holders[copy % copies], holders[(copy + 1) % copies]
        for rung in range(ladder):
            if rates[rung]:
                partners[own[rung]] = other[rung]
                call(swap, own[rung])


def over_lists(copier: Callable[..., Step], words: int, find: Callable[[], Couplings], pairs: Pairs) -> Step:
    """For any kernel, through its `copier` of rows. `find` gives the bonds between their bits."""
    couplings, rows = find(), np.zeros((2, words), _U)
    bonded = (couplings.sum(abs(couplings.weights)) > 0).view(np.int8)
    room = {"spins": np.zeros((2, len(bonded)), np.int8), "members": np.zeros(len(bonded), np.uint32), "rows": rows}
    ends = {name: [copier(row, 0, 0, name == "reads") for row in rows] for name in ("reads", "writes")}
    return Step(_over_lists, pairs=pairs, couplings=couplings, bonded=bonded, **room, **ends)


@inline
def _over_lists(
    replica: int,
    pairs: Pairs,
    couplings: Couplings,
    bonded: Array,
    rows: Words,
    spins: Array,
    members: Array,
    reads: Ints,
    writes: Ints,
) -> None:
    """Sites without bonds count as empty."""
    both, overlap = (replica, pairs.partners[replica]), 0
    for copy in range(2):
        call((reads[copy, 0], reads[copy, 1]), both[copy])
    for site in range(len(bonded)):
        for copy in range(2):
            spins[copy, site] = bonded[site] * (1 - 2 * is_down(rows[copy], site))
        overlap += spins[0, site] * spins[1, site]
    for site in range(len(bonded) if overlap < 0 and not pairs.signed else 0):
        spins[1, site] = -spins[1, site]
    uniform = to_uniform(draw(pairs.streams, replica))
    size = move(spins[0], spins[1], couplings.starts, couplings.neighbours, couplings.weights, uniform, members)
    for copy in range(2):
        for site in members[:size]:
            rows[copy, site >> 6] ^= _U(1) << _U(site & 63)
        call((writes[copy, 0], writes[copy, 1]), both[copy])


def over_tiles(packing: Packing, spins: PackedSpins, hamiltonian: Hamiltonian, pairs: Pairs) -> Step:
    """The cluster is Wolff's at T = 0, in a ferromagnet whose spins are the products of the two copies'."""
    bonds = hamiltonian.ferromagnet().couplings
    tiles = packing.tiles(1 if np.all(bonds) else np.asarray(bonds))
    inner, links = tiles.inner[..., BONDS], tiles.links[..., BONDS]
    bonded = np.bitwise_or.reduce(np.hstack([inner, inner << np.array(tiles.shifts), links]), axis=1)
    room = {"work": work_for(tiles, np.zeros((0, 1), _U)), "product": np.zeros(packing.words, _U)}
    return Step(_over_tiles, pairs=pairs, words=spins.words, group=spins.group, tiles=tiles, bonded=bonded, **room)


@inline
def _over_tiles(
    replica: int, pairs: Pairs, words: Words, group: int, tiles: Tiles, bonded: Words, work: Work, product: Words
) -> None:
    first, second = packed_replica(words, group, replica), packed_replica(words, group, pairs.partners[replica])
    (own, start, step), (other, other_start, _) = first, second
    for word in range(_U(len(product))):
        product[word] = own[start + word * step] ^ other[other_start + word * step]
    rows, sites, differing = work.rows, 0, 0
    for tile in range(_U(len(bonded))):
        rows[tile, SPINS] = read_tile(tiles, tile, (product, _U(0), _U(1))) & bonded[tile]
        sites, differing = sites + _count(bonded[tile]), differing + _count(rows[tile, SPINS])
    if 2 * differing > sites and not pairs.signed:
        differing = sites - differing
        for tile in range(_U(len(bonded))):
            rows[tile, SPINS] ^= bonded[tile]
    place = int(to_uniform(draw(pairs.streams, replica)) * differing)
    if differing:
        listed, _ = flood(_set_bit(rows[:, SPINS], place), tiles, work, None)
        for tile in work.listed[:listed]:
            flip_in_tile(tiles, _U(tile), rows[tile, SEEN], first)
            flip_in_tile(tiles, _U(tile), rows[tile, SEEN], second)
            rows[tile, SEEN] = work.flags[tile] = 0


@inline
def _count(word: Any) -> int:
    return int(np.int64(popcount(word)))


@inline
def _set_bit(words: Words, place: int) -> Any:
    """The position of the set bit that has `place` others before it."""
    word = 0
    while place >= _count(words[word]):
        place, word = place - _count(words[word]), word + 1
    return _U(64 * word) + lowest_bit(deposit(_U(1) << _U(place), words[word]))
