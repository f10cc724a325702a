"""A lattice cut into tiles of up to 64 nearby sites, one word each, so that a cluster grows by shifts.

A bond inside a tile joins bits a fixed shift apart, which depends only on the bond's kind. All other bonds
are gathered into *links*: the bits of one tile whose neighbours in one direction are one other tile, rotated.
"""

import math
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Ints, Words
from mpt.kernels.cache import jit
from mpt.lattices.lattice import Lattice

BONDS, NEGATIVE, TARGET = range(3)  # of a link or a kind of bond. TARGET is 64 * the other tile + the rotation
_U = np.uint64


class Tiles(NamedTuple):
    sites: Words  # (tile,): the bits that are sites
    site_bits: Array  # (site,): 64 * tile + bit
    shifts: tuple[np.uint64, ...]  # for each kind of bond; as tuples, their lengths are known when compiling
    inner: Words  # (tile, kind, BONDS or NEGATIVE), each bond at its lower bit
    # Of each link: its kind, plus the number of kinds if it leaves from the bond's upper end.
    directions: tuple[int, ...]
    links: Words  # (tile, link, BONDS, NEGATIVE or TARGET)
    starts: Array  # (tile + 1,): its first piece
    words: Array  # (piece,): the word of the packed spins that holds this piece of a tile
    pieces: Words  # (piece, 2): its bits in that word, and in the same order in the tile


def tile_shape(lattice: Lattice) -> list[int]:
    """In cells, as near a cube as fits."""
    shape = [1] * len(lattice.lengths)
    while True:
        room = [
            axis
            for axis, side in enumerate(shape)
            if side < lattice.lengths[axis] and math.prod(shape) // side * (side + 1) * lattice.basis <= 64
        ]
        if not room:
            return shape
        shape[min(room, key=lambda axis: shape[axis])] += 1


def cut_into_tiles(lattice: Lattice, signs: int | Array, position: Array) -> Tiles:
    """`signs` are those of the couplings, and `position` is each site's bit among the packed spins."""
    shape, site_bits, count, strides = tile_shape(lattice), np.arange(lattice.basis, dtype=np.int32), 1, [lattice.basis]
    for side, length in zip(shape[::-1], lattice.lengths[::-1], strict=True):
        tile, place = np.divmod(np.arange(length, dtype=np.int32), side)
        site_bits = np.add.outer(64 * count * tile + strides[0] * place, site_bits).ravel()
        count, strides = count * -(-length // side), [strides[0] * side, *strides]
    shifts = np.array([b - a + np.dot(offset, strides[1:]) for a, b, offset in lattice.cell.bonds])
    by_kind = np.broadcast_to(np.asarray(signs, np.int8), lattice.bonds).reshape(-1, len(shifts))
    inner, links, directions = np.zeros((count, len(shifts), 2), _U), [], []
    for kind, (_, _, offset) in enumerate(lattice.cell.bonds):
        ends = lattice.ends(site_bits, kind)
        for side in 0, 1:
            own, other = ends if side == (shifts[kind] < 0) else ends[::-1]
            found = np.zeros((count, 3 ** np.count_nonzero(offset), 3), _U)
            _gather(own, other, by_kind[:, kind].copy(), int(abs(shifts[kind])), side, inner, kind, found)
            links.append(found[:, found[..., BONDS].any(axis=0)])
            directions += [kind + side * len(shifts)] * links[-1].shape[1]
    if not directions:  # one tile with open edges; compiled code can't index an empty tuple
        links, directions = [np.zeros((count, 1, 3), _U)], [0]
    packed_at = np.full(64 * count, -1, np.int32)
    packed_at[site_bits] = position
    sites = np.packbits(packed_at >= 0, bitorder="little").view(_U)
    bit_shifts = tuple(_U(abs(shift) % 64) for shift in shifts)
    all_links = np.ascontiguousarray(np.concatenate(links, axis=1))
    starts, words, pieces = _pieces(packed_at.reshape(-1, 64))
    return Tiles(sites, site_bits, bit_shifts, inner, tuple(directions), all_links, starts, words, pieces)


@jit
def _gather(
    own: Array, other: Array, signs: Array, shift: int, side: int, inner: Words, kind: int, links: Words
) -> None:
    """Enter each bond from `own` to `other` as an inner one, from its lower end only, or else in a link."""
    for bond in np.flatnonzero(signs):
        tile, bit = own[bond] >> 6, _U(1) << _U(own[bond] & 63)
        if other[bond] >> 6 == tile and other[bond] - own[bond] == (-shift if side else shift):
            entry, bit = inner[tile, kind], _U(0) if side else bit
        else:
            link, target = 0, _U(other[bond] & -64 | (other[bond] - own[bond]) & 63)
            while links[tile, link, BONDS] and links[tile, link, TARGET] != target:
                link += 1
            entry = links[tile, link]
            entry[TARGET] = target
        entry[BONDS] |= bit
        if signs[bond] < 0:
            entry[NEGATIVE] |= bit


@jit
def _pieces(packed_at: Array) -> tuple[Ints, Array, Words]:
    starts, count = np.zeros(len(packed_at) + 1, np.int64), 0
    words, pieces = np.zeros(64, np.uint32), np.zeros((64, 2), _U)
    for tile, positions in enumerate(packed_at):
        if count + 64 > len(words):
            words, pieces = np.concatenate((words, words)), np.concatenate((pieces, np.zeros_like(pieces)))
        for bit, position in enumerate(positions):
            if position < 0:
                continue
            piece, flag = starts[tile], _U(1) << _U(position & 63)
            while piece < count and (words[piece] != position >> 6 or pieces[piece, 0] > flag):
                piece += 1
            count, words[piece] = max(count, piece + 1), position >> 6
            pieces[piece, 0] |= flag
            pieces[piece, 1] |= _U(1) << _U(bit)
        starts[tile + 1] = count
    return starts, words[:count].copy(), pieces[:count].copy()
