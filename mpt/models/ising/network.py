"""Neighbour lists for any graph, in the order that the general kernel visits the sites."""

from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats
from mpt.kernels.cache import jit


class Couplings(NamedTuple):
    """H = -sum J s s - sum h s, by position. Each bond is listed at both ends, earlier neighbours first."""

    starts: Array  # (position + 1,)
    later: Array  # (position,): the first entry for a neighbour at a later position
    neighbours: Array  # (entry,)
    changes: Floats  # (entry,): what the local field gains when this neighbour turns down, -2 J
    all_up: Floats  # (position,): the local field when no neighbour is down
    earlier_up: Floats  # (position,): the same without the later neighbours
    fields: Floats  # (position,)


class Network:
    """Neighbours are kept apart in the order, so that a flip seldom waits for the one before it."""

    def __init__(self, sites: int, edges: Array) -> None:
        ends, others = edges.T.ravel(), edges[:, ::-1].T.ravel()
        degrees = np.bincount(ends, minlength=sites)
        colours = _colour(np.r_[0, degrees.cumsum()], others[np.argsort(ends, kind="stable")].astype(np.int32))
        # Equal degrees in a row also make the loops over neighbours predictable.
        self.order = np.lexsort((degrees, colours))
        self.position = np.argsort(self.order)
        ends, others = self.position[ends], self.position[others]
        entries = np.argsort(ends * sites + others, kind="stable")
        self._ends, self._neighbours = ends[entries], others[entries].astype(np.uint32)
        self._bonds = entries % max(len(edges), 1)
        self._earlier = self._neighbours < self._ends
        self._starts = np.r_[0, degrees[self.order].cumsum()].astype(np.uint32)
        self._later = (self._starts[:-1] + self._sum(self._earlier)).astype(np.uint32)

    def couplings(self, bonds: float | Array, fields: float | Array) -> Couplings:
        """From one number for all, or one for each bond and site."""
        weights = np.broadcast_to(np.asarray(bonds, float), len(self._bonds) // 2)[self._bonds]
        fields = np.broadcast_to(fields, len(self.order))[self.order]
        all_up, earlier_up = fields + self._sum(weights), fields + self._sum(weights * self._earlier)
        return Couplings(
            self._starts, self._later, self._neighbours, -2 * weights, all_up, earlier_up, fields.astype(float)
        )

    def _sum(self, entries: Array) -> Floats:
        return np.bincount(self._ends, entries, len(self.order)).astype(float)


@jit
def _colour(starts: Array, neighbours: Array) -> Array:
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
