"""A unit cell, repeated periodically.

Sites are numbered in C order over `shape`. Each cell owns one bond of each kind, and bond
`cell * kinds + kind` is the order of a sample's couplings.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from mpt.kernels.arrays import Array, Ints
from mpt.lattices.cells import Cell

WAVE_SCALE = 2**20  # plane waves are integers, so that their sums are exact in any order


class Lattice:
    def __init__(self, cell: Cell, lengths: tuple[int, ...]) -> None:
        self.cell, self.lengths, self.basis = cell, lengths, len(cell.sites)
        self.shape = (*lengths, self.basis) if self.basis > 1 else lengths
        self.sites, self.bonds = math.prod(self.shape), math.prod(lengths) * len(cell.bonds)
        # For each site of the cell, its neighbours: the site, the bond's kind, 1 if their cell owns it, the offset.
        self.links: list[list[tuple[int, ...]]] = [[] for _ in cell.sites]
        for kind, (first, second, offset) in enumerate(cell.bonds):
            self.links[first].append((second, kind, 0, *offset))
            self.links[second].append((first, kind, 1, *(-along for along in offset)))
        self.degree = max(map(len, self.links))
        self.reach = max(abs(along) for *_, offset in cell.bonds for along in offset)  # of the longest bond, in cells

    def wave_number(self) -> float:
        """The length of the smallest wave vector across the first axis."""
        return 2 * math.pi / self.lengths[0] * math.sqrt((np.linalg.inv(self.cell.vectors)[:, 0] ** 2).sum())

    def colouring(self, colours: int) -> tuple[tuple[int, ...], list[int]] | None:
        """Steps and shifts for `phases` that differ across every bond of the infinite lattice, if some are found."""
        for steps in itertools.product(range(colours), repeat=len(self.lengths)):
            links = [[(other, np.dot(steps, offset)) for other, _, _, *offset in own] for own in self.links]
            shifts: dict[int, int] = {}
            while unplaced := [site for site in range(self.basis) if site not in shifts]:
                # Sites beside coloured ones go first, so that no colouring by two is missed.
                site = max(unplaced, key=lambda site: sum(other in shifts for other, _ in links[site]))
                taken = {(shifts[other] + gain) % colours for other, gain in links[site] if other in shifts}
                shifts[site] = min(set(range(colours)) - taken, default=0)
            if all((shifts[b] + np.dot(steps, offset) - shifts[a]) % colours for a, b, offset in self.cell.bonds):
                return steps, [shifts[site] for site in range(self.basis)]
        return None

    def phases(self, steps: Sequence[int], shifts: Sequence[int], period: int) -> Array:
        """For each site, (steps · its cell's coordinates + shifts[its place in the cell]) mod period."""
        phases = np.array(shifts, np.min_scalar_type(2 * period))
        for step, length in zip(steps[::-1], self.lengths[::-1], strict=True):
            phases = np.add.outer((np.arange(length) * step % period).astype(phases.dtype), phases).ravel()
            np.minimum(phases, phases - period, out=phases)  # unsigned, so this is a quick `% period`
        return phases

    @property
    def bipartite(self) -> bool:
        found = self.colouring(2)
        return found is not None and not (np.multiply(found[0], self.lengths) % 2).any()

    def sublattice(self) -> Array:
        """0 or 1 for each site of a bipartite lattice."""
        found = self.colouring(2)
        assert found
        return self.phases(*found, 2)

    def ends(self, labels: Array, kind: int) -> tuple[Array, Array]:
        """Given a label for each site, those at the two ends of each cell's bond of this kind."""
        grid, (first, second, offset) = labels.reshape(*self.lengths, self.basis), self.cell.bonds[kind]
        return grid[..., first].ravel(), np.roll(grid[..., second], np.negative(offset), range(len(offset))).ravel()

    def edges(self) -> Array:
        """The two sites of each bond."""
        sites = np.arange(self.sites, dtype=np.int32)
        ends = [end for kind in range(len(self.cell.bonds)) for end in self.ends(sites, kind)]
        return np.stack(ends, -1).reshape(-1, 2)

    def planes(self) -> Array:
        """The row of `wave` for each site, as a view with three axes that takes no memory."""
        rows = np.arange(self.lengths[0] * self.basis, dtype=np.int32).reshape(-1, 1, self.basis)
        return np.broadcast_to(rows, (self.lengths[0], math.prod(self.lengths[1:]), self.basis))

    def wave(self) -> Ints:
        """The cosine and sine of the longest wave along the first axis, times `WAVE_SCALE`, by plane."""
        length = self.lengths[0]
        angles = 2 * np.pi / length * (np.arange(length)[:, None] + [site[0] for site in self.cell.sites])
        # Rounding the running sum keeps the total at exactly zero, as an ordered state needs.
        sums = np.rint((WAVE_SCALE * np.stack([np.cos(angles), np.sin(angles)], -1)).cumsum(0))
        return np.diff(sums, axis=0, prepend=0).astype(np.int64).reshape(-1, 2)
