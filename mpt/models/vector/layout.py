"""Where one replica's spins lie in memory, and in which order they are visited.

A *segment* is up to eight sites that lie side by side, and whose neighbours in each direction do too. So their local
fields take one load for each direction and component. A *group* is segments with no bond among them, which move at
once. Sites are numbered by their *position* in memory, and by their *slot* in the order of the visit.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, aligned_zeros
from mpt.kernels.step import Known
from mpt.models.spins.network import Lists, Network
from mpt.models.vector.triples import Lanes

SEGMENT, GROUP_SITES = 8, 256
_CHUNK = 4  # on a graph
# A segment's first position; its first slot within its group; its sites; its entries; and its ring's first position,
# if moving it leaves that ring to be closed (see `rings.py`).
POSITION, SLOT, COUNT, FIRST_ENTRY, END_ENTRY, RING = range(6)
NO_RING = -1


class Segments(NamedTuple):
    table: Array  # (segment, column)
    groups: Array  # (group + 1,): its first segment
    slots: Array  # (group + 1,): its first slot
    sources: Array  # (entry,): the position of the first of some neighbours
    width: Lanes  # of a segment
    fetched: Lanes  # of an entry. If that is wider, its lanes are all neighbours of the segment's one site
    chunk: Lanes  # a segment's entries come in whole chunks of so many
    ring: int  # the sites of one


class Bonds(NamedTuple):
    """An entry adds to the local field its scale, times its matrix if there are any, times the neighbour."""

    scales: Array  # (entry,), or (entry, lane) in one row
    by_lane: Known
    matrices: Array  # (direction, 3, 3), in one row
    has_matrices: Known
    directions: Array  # (entry,): twice the kind of its bond, plus 1 if it is seen from its far end


class Layout(ABC):
    position: Array  # (site,)
    site_at: Array  # (position,): the site that is there or is repeated there; any one where none is
    order: Array  # (slot,): the site
    segments: Segments
    directions: Array  # as in `Bonds`
    edges: Array

    @abstractmethod
    def scales(self, couplings: Array, entries: Array | slice) -> Array:
        """(entry, lane), from a coupling for each bond."""

    def _arrange(self, table: Array, colours: Array, sources: Array, lanes: tuple[int, ...], ring: int) -> None:
        """Put the segments into groups. `lanes` has their three lengths, as in `Segments`."""
        visit = np.argsort(colours, kind="stable")
        table, colours = table[visit], colours[visit]
        in_colour = np.arange(len(table)) - np.searchsorted(colours, colours)
        groups = np.append(np.flatnonzero(in_colour % (GROUP_SITES // lanes[0]) == 0), len(table))
        firsts = np.append(0, table[:, COUNT].cumsum())
        table[:, SLOT] = firsts[:-1] - np.repeat(firsts[groups[:-1]], np.diff(groups))
        closing = np.flatnonzero(table[:, RING] != NO_RING)
        again = (np.diff(table[closing, RING]) == 0) & (np.diff(np.searchsorted(groups, closing, "right")) == 0)
        table[closing[:-1][again], RING] = NO_RING  # once in a group is enough
        positions = np.repeat(table[:, POSITION] - firsts[:-1], table[:, COUNT]) + np.arange(firsts[-1])
        self.order = self.site_at[positions]
        arrays = (np.ascontiguousarray(each, np.int32) for each in (table, groups, firsts[groups], sources.ravel()))
        self.segments = Segments._make((*arrays, *((0,) * count for count in lanes), ring))

    @property
    def length(self) -> int:
        """Of a row of slots. It is zero past the last site, up to a whole number of vectors."""
        return (len(self.order) + SEGMENT + 63) // 64 * 64

    def by_slot(self, values: Array) -> Array:
        """From (..., site) to rows of slots in single precision."""
        rows = aligned_zeros((*values.shape[:-1], self.length), np.float32)
        rows[..., : len(self.order)] = values[..., self.order]
        return rows

    @cached_property
    def slot(self) -> Array:
        """(site,)."""
        return np.argsort(self.order).astype(np.int32)

    @cached_property
    def lists(self) -> Lists:
        """Each position's neighbours, for moves that go site by site."""
        return Lists(len(self.site_at), self.position, self.edges)

    def once(self, wanted: Array | None = None) -> tuple[Segments, Array | slice, float]:
        """For sums over the bonds, or over those of the `wanted` kinds: segments, their entries, and a factor.

        The entries are numbers among all entries, or -1 for none.
        """
        return self.segments, slice(None), 0.5

    def bonds(self, couplings: Array, matrices: Array | None, entries: Array | slice = slice(None)) -> Bonds:
        """`couplings` is by (cell, kind of bond), with one row if all cells are alike."""
        by_lane = len(couplings) > 1 or len(self.segments.width) == 1
        directions = self.directions[entries] if isinstance(entries, slice) else np.append(self.directions, -1)[entries]
        if by_lane:
            scales = self.scales(np.resize(couplings, len(self.edges)), entries)
        else:
            scales = np.append(couplings[0], 0)[directions >> 1]
        aligned, both = aligned_zeros((scales.size,), np.float32), np.zeros((0, 3, 3), np.float32)
        aligned[:] = scales.ravel()
        if matrices is not None:
            both, n = np.zeros((2 * len(matrices), 3, 3), np.float32), matrices.shape[1]
            both[::2, :n, :n], both[1::2, :n, :n] = matrices, matrices.swapaxes(1, 2)
        return Bonds(aligned, Known(by_lane), both.ravel(), Known(len(both) > 0), np.maximum(directions, 0))


class GraphLayout(Layout):
    """A segment is one site. It takes its neighbours one by one, or if they are many, all sites eight at a time."""

    def __init__(self, sites: int, edges: Array) -> None:
        network, self.edges = Network(sites, edges), edges
        self.position, self.lists = network.position, network.lists
        self.site_at = np.pad(np.argsort(self.position), (0, SEGMENT + -sites % (_CHUNK * SEGMENT)))
        listed = self.lists.couplings(np.arange(len(edges)), 0.0)
        owners, degrees = listed.owners(), np.diff(listed.starts).astype(int)
        lanes = SEGMENT if 2 * SEGMENT * len(edges) > sites**2 else 1
        counts = -(-(np.maximum(degrees, 1) if lanes == 1 else np.full(sites, sites)) // (_CHUNK * lanes)) * _CHUNK
        ends = counts.cumsum()
        if lanes == 1:
            places, sources = np.arange(len(owners)) + (ends - counts - listed.starts[:-1])[owners], np.zeros(ends[-1])
            sources[places] = listed.neighbours
        else:
            places = lanes * (ends - counts)[owners] + listed.neighbours
            sources = np.tile(lanes * np.arange(counts[0]), sites)
        self._places, self._bonds, self.directions = (
            places,
            listed.weights.astype(np.int32),
            np.zeros(ends[-1], np.int32),
        )
        columns = np.broadcast_arrays(np.arange(sites), 0, 1, ends - counts, ends, NO_RING)
        colours = np.cumsum(network.ends_colour) - network.ends_colour
        self._arrange(np.stack(columns, 1), colours, sources, (1, lanes, _CHUNK), 0)

    def scales(self, couplings: Array, entries: Array | slice) -> Array:
        """Two bonds between the same sites may share a lane."""
        return np.bincount(self._places, couplings[self._bonds], len(self.directions) * len(self.segments.fetched))
