"""A unit cell, repeated along axes that are periodic or open.

Sites are numbered in C order over `shape`. Each cell owns one bond of each kind, and bond
`cell * kinds + kind` is the order of a sample's couplings. That holds with open edges too, where
`has_bond` tells which of them are there.
"""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats
from mpt.lattices.cells import Bond, Cell

_MAX_TRIED = 2**21  # colourings times bonds


class Pattern(NamedTuple):
    """Two classes of sites, as `Lattice.phases` takes them."""

    steps: tuple[int, ...]
    shifts: list[int]
    rigid: bool  # whether the bonds leave no choice but to swap the classes


class Lattice:
    def __init__(self, cell: Cell, lengths: tuple[int, ...], periodic: tuple[bool, ...] = ()) -> None:
        self.cell, self.lengths, self.basis = cell, lengths, len(cell.sites)
        self.periodic = periodic or (True,) * len(lengths)
        self.shape = (*lengths, self.basis) if self.basis > 1 else lengths
        self.sites, self.bonds = math.prod(self.shape), math.prod(lengths) * len(cell.bonds)
        # For each site of the cell, its neighbours: the site, the bond's kind, 1 if their cell owns it, the offset.
        self.links: list[list[tuple[int, ...]]] = [[] for _ in cell.sites]
        for kind, (first, second, offset) in enumerate(cell.bonds):
            self.links[first].append((second, kind, 0, *offset))
            self.links[second].append((first, kind, 1, *(-along for along in offset)))
        self.degree = max(map(len, self.links))
        self.reach = max(abs(along) for *_, offset in cell.bonds for along in offset)  # of the longest bond, in cells

    def with_bonds(self, bonds: Sequence[Bond]) -> "Lattice":
        return Lattice(self.cell._replace(bonds=bonds), self.lengths, self.periodic)

    def positions(self) -> Floats:
        """Cartesian, by (site, axis)."""
        cells = np.indices(self.lengths).reshape(len(self.lengths), -1).T @ np.array(self.cell.vectors, float)
        return (cells[:, None] + np.dot(self.cell.sites, self.cell.vectors)).reshape(self.sites, -1)

    def has_bond(self) -> Array:
        """For each bond, False if it would cross an open edge."""
        there = np.ones((*self.lengths, len(self.cell.bonds)), bool)
        for axis in np.flatnonzero(np.logical_not(self.periodic)):
            reached = np.add.outer(range(self.lengths[axis]), [offset[axis] for *_, offset in self.cell.bonds])
            np.moveaxis(there, axis, -2)[...] &= (reached >= 0) & (reached < self.lengths[axis])
        return there.ravel()

    def bond_counts(self) -> list[int]:
        """How many bonds of each kind are there."""
        axes = list(zip(self.lengths, self.periodic, strict=True))
        return [
            math.prod(n if ring else max(n - abs(along), 0) for (n, ring), along in zip(axes, offset, strict=True))
            for *_, offset in self.cell.bonds
        ]

    def wave_number(self) -> float:
        """The length of the smallest wave vector across the first axis, if the first vector has length 1."""
        vectors = np.array(self.cell.vectors) / math.hypot(*self.cell.vectors[0])
        return 2 * math.pi / self.lengths[0] * math.sqrt((np.linalg.inv(vectors)[:, 0] ** 2).sum())

    def colouring(self, colours: int) -> tuple[tuple[int, ...], list[int]] | None:
        """Steps and shifts for `phases` that differ across every bond of the infinite lattice, if some are found."""
        axes = len(self.lengths)
        if colours**axes * len(self.cell.bonds) <= _MAX_TRIED:
            steps = np.indices((colours,) * axes).reshape(axes, -1).T
        else:  # powers of one number, among which some are sure to serve once there are enough colours
            steps = np.array([[pow(root, axis + 1, colours) for axis in range(axes)] for root in range(colours)])
        shifts, done = np.zeros((len(steps), self.basis), int), np.zeros(self.basis, bool)
        for site in self._colouring_order:
            links = np.array(self.links[site], int).reshape(-1, 3 + axes)
            others, gains = links[:, 0], steps @ links[:, 3:].T
            taken = np.zeros((len(steps), colours), bool)
            np.put_along_axis(taken, (shifts[:, others] + gains)[:, done[others]] % colours, True, 1)
            shifts[:, site], done[site] = taken.argmin(1), True
            works = ~taken.all(1) & (gains[:, others == site] % colours).all(1)
            steps, shifts = steps[works], shifts[works]
            if not works.any():
                return None
        return tuple(steps[0].tolist()), shifts[0].tolist()

    @cached_property
    def _colouring_order(self) -> list[int]:
        """The cell's sites. Those beside coloured ones go first, so that no colouring by two is missed."""
        order, beside = [], np.zeros(self.basis)
        for _ in range(self.basis):
            order.append(site := int(beside.argmax()))
            np.add.at(beside, [other for other, *_ in self.links[site]], 1)
            beside[site] = -np.inf
        return order

    def phases(self, steps: Sequence[int], shifts: Sequence[int], period: int) -> Array:
        """For each site, (steps · its cell's coordinates + shifts[its place in the cell]) mod period."""
        phases = np.array(shifts, np.min_scalar_type(2 * period))
        for step, length in zip(steps[::-1], self.lengths[::-1], strict=True):
            phases = np.add.outer((np.arange(length) * step % period).astype(phases.dtype), phases).ravel()
            np.minimum(phases, phases - period, out=phases)  # unsigned, so this is a quick `% period`
        return phases

    def _walk(self, opposed: Sequence[bool]) -> tuple[dict[int, Array], set[tuple[int, ...]], int]:
        """Along the bonds, through the cell's sites. A path is its offset, then its number of opposed bonds.

        Returns a path to each site, the paths from a site to its own images, and the pieces that the cell falls into.
        """
        reached: dict[int, Array] = {}
        loops, pieces = set(), 0
        for root in range(self.basis):
            walk = [] if root in reached else [root]
            pieces += len(walk)
            reached.setdefault(root, np.zeros(len(self.lengths) + 1, int))
            for site in walk:
                for other, kind, _, *offset in self.links[site]:
                    there = np.add(reached[site], [*offset, opposed[kind]])
                    walk += [other] * (other not in reached)
                    loops.add(tuple((there - reached.setdefault(other, there)).tolist()))
        return reached, loops, pieces

    def is_connected(self) -> bool:
        """Whether bonds lead from any site to any other, leaving aside corners that open edges cut off."""
        _, loops, pieces = self._walk([False] * len(self.cell.bonds))
        wraps = np.diag([n if ring or n == 1 else 0 for n, ring in zip(self.lengths, self.periodic, strict=True)])
        steps = np.array([loop[:-1] for loop in loops] + wraps.tolist(), object)
        for axis in range(len(self.lengths)):  # Euclid's algorithm leaves the shortest step along each axis in turn
            while len(along := np.flatnonzero(steps[:, axis])) > 1:
                least = along[abs(steps[along, axis]).argmin()]
                others = along[along != least]
                steps[others] -= np.outer(steps[others, axis] // steps[least, axis], steps[least])
            if abs(steps[:, axis].sum()) != 1:
                return False
            steps[along] = 0
        return pieces == 1

    def pattern(self, opposed: Sequence[bool]) -> Pattern | None:
        """Two classes of sites that differ across the opposed kinds of bond, and no others; if there are such."""
        reached, paths, pieces = self._walk(opposed)
        loops = {tuple(along % 2 for along in path) for path in paths}  # each constrains the steps
        choices = np.array([(*steps, 1) for steps in itertools.product((0, 1), repeat=len(self.lengths))])
        choices = choices[~(choices @ np.transpose([*loops]) % 2).any(1)]
        for choice in choices:
            if not (choice[:-1] * self.lengths * self.periodic % 2).any():
                shifts = [int(reached[site] @ choice % 2) for site in range(self.basis)]
                return Pattern(tuple(choice[:-1].tolist()), shifts, pieces == len(choices) == 1)
        return None

    def shortest(self) -> list[int]:
        """The kinds of bond that join first neighbours."""
        sites = np.array(self.cell.sites)
        spans = [sites[second] - sites[first] + offset for first, second, offset in self.cell.bonds]
        lengths = np.linalg.norm(np.dot(spans, self.cell.vectors), axis=1)
        return np.flatnonzero(lengths <= 1.001 * lengths.min()).tolist()  # typed coordinates are rounded

    def ends(self, labels: Array, kind: int) -> tuple[Array, Array]:
        """Given a label for each site, those at the two ends of each cell's bond of this kind."""
        grid, (first, second, offset) = labels.reshape(*self.lengths, self.basis), self.cell.bonds[kind]
        return grid[..., first].ravel(), np.roll(grid[..., second], np.negative(offset), range(len(offset))).ravel()

    def both_ends(self, marks: Array) -> Array:
        """For each bond, whether both of its sites are marked."""
        return np.stack([np.logical_and(*self.ends(marks, kind)) for kind in range(len(self.cell.bonds))]).T.ravel()

    def edges(self) -> Array:
        """The two sites of each bond."""
        firsts, seconds, offsets = (np.array(each, np.int32) for each in zip(*self.cell.bonds, strict=True))
        edges, stride = np.stack([firsts, seconds], -1), self.basis
        for length, along in zip(self.lengths[::-1], offsets.T[::-1], strict=True):
            homes = np.arange(length, dtype=np.int32)[:, None]
            steps = np.stack(np.broadcast_arrays(homes, (homes + along) % length), -1) * stride
            edges, stride = steps[:, None] + edges.reshape(-1, len(along), 2), stride * length
        return edges.reshape(-1, 2)
