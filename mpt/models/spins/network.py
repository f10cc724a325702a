"""Neighbour lists for any graph, in the order that a kernel visits the sites."""

import math
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words
from mpt.kernels.cache import inline, jit


class Couplings(NamedTuple):
    """H = -sum J s s - sum h s, by position. Each bond is listed at both ends, earlier neighbours first."""

    starts: Array  # (position + 1,)
    later: Array  # (position,): the first entry for a neighbour at a later position
    neighbours: Array  # (entry,)
    weights: Floats  # (entry,): J
    fields: Floats  # (position,)

    def sum(self, entries: Array) -> Array:
        """For each position, over its entries."""
        return np.add.reduceat(np.append(entries, entries.dtype.type(0)), self.starts[:-1]) * (np.diff(self.starts) > 0)

    def sum_earlier(self, entries: Array) -> Array:
        return self.sum(entries * (self.neighbours < self.owners()))

    def owners(self) -> Array:
        return np.repeat(np.arange(len(self.fields), dtype=np.uint32), np.diff(self.starts))

    def whole(self) -> tuple[float, Ints, Ints]:
        """A unit, and the weights and fields as whole numbers of it.

        Sums of these are exact in any order. The unit is far finer than double precision holds the largest energy,
        and twice that energy still fits 64 bits.
        """
        unit = math.ldexp(1.0, max(math.frexp(abs(self.weights).sum() + abs(self.fields).sum())[1] - 61, -1000))
        return unit, np.rint(self.weights / unit).astype(np.int64), np.rint(self.fields / unit).astype(np.int64)


class Network:
    """Sites of one colour have no bond between them, and stand together."""

    def __init__(self, sites: int, edges: Array) -> None:
        ends, others = edges.T.ravel(), edges[:, ::-1].T.ravel()
        degrees = np.bincount(ends, minlength=sites)
        colours = colour(np.r_[0, degrees.cumsum()], others[np.argsort(ends, kind="stable")].astype(np.int32))
        # Equal degrees in a row also make the loops over neighbours predictable.
        order = np.lexsort((degrees, colours))
        self.position, self.ends_colour = np.argsort(order), np.diff(colours[order], append=-1) != 0
        self.lists = Lists(sites, self.position, edges)


class Lists:
    """The neighbours of `length` positions, some of which are these of the sites."""

    def __init__(self, length: int, position: Array, edges: Array) -> None:
        self._position, placed = position, position[edges].astype(np.int64)
        ends, others = placed.T.ravel(), placed[:, ::-1].T.ravel()
        entries = np.argsort(ends * length + others, kind="stable")
        self._neighbours, self._bonds = others[entries].astype(np.uint32), entries % max(len(edges), 1)
        self._starts = np.r_[0, np.bincount(ends, minlength=length).cumsum()].astype(np.uint32)
        self._later = (self._starts[:-1] + np.bincount(placed.max(1), minlength=length)).astype(np.uint32)

    def couplings(self, bonds: float | Array, fields: float | Array) -> Couplings:
        """From one number for all, or one for each bond and site."""
        weights = np.broadcast_to(np.asarray(bonds, float), len(self._bonds) // 2)[self._bonds]
        placed = np.zeros(len(self._later))
        placed[self._position] = fields
        return Couplings(self._starts, self._later, self._neighbours, weights, placed)


@inline
def is_down(row: Words, position: int) -> int:
    return int(
        np.int64(row[np.uint64(position) >> np.uint64(6)] >> (np.uint64(position) & np.uint64(63)) & np.uint64(1))
    )


@jit
def colour(starts: Array, neighbours: Array) -> Array:
    """Give each site in turn the lowest colour that none of its neighbours has."""
    sites = len(starts) - 1
    colours, blocked_for = np.zeros(sites, np.int64), np.zeros(sites + 2, np.int64)
    for site in range(sites):
        for entry in range(starts[site], starts[site + 1]):
            blocked_for[colours[neighbours[entry]]] = site + 1
        colours[site] = 1
        while blocked_for[colours[site]] == site + 1:
            colours[site] += 1
    return colours
