"""Periodic lattices.

Sites are numbered in C order over `shape`. Each unit cell owns one bond of each kind, and bond
`cell * kinds + kind` is the order of a sample's couplings.
"""

import math
from dataclasses import dataclass

import numpy as np

from mpt.arrays import Array, Ints

WAVE_SCALE = 2**20  # plane waves are integers, so that their sums are exact in any order

Bond = tuple[int, int, tuple[int, ...]]  # from this site of a cell, to that site of the cell so far away


@dataclass(frozen=True)
class Lattice:
    name: str
    lengths: tuple[int, ...]

    @property
    def basis(self) -> int:
        """The sites in a unit cell."""
        return 2 if self.name == "honeycomb" else 1

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.lengths, 2) if self.basis == 2 else self.lengths

    @property
    def sites(self) -> int:
        return math.prod(self.shape)

    @property
    def bond_kinds(self) -> list[Bond]:
        if self.name == "honeycomb":
            return [(0, 1, (0, 0)), (0, 1, (-1, 0)), (0, 1, (0, -1))]
        axes = [(0, 0, tuple(row)) for row in np.eye(len(self.lengths), dtype=int).tolist()]
        return [*axes, (0, 0, (1, 1))] if self.name == "triangular" else axes

    @property
    def degree(self) -> int:
        return 2 * len(self.bond_kinds) // self.basis

    @property
    def bonds(self) -> int:
        return self.sites * self.degree // 2

    @property
    def bipartite(self) -> bool:
        return self.basis == 2 or (self.name != "triangular" and not any(n % 2 for n in self.lengths))

    @property
    def wave_number(self) -> float:
        """The length of the smallest wave vector across the first axis, with unit cells one apart."""
        return 2 * math.pi / self.lengths[0] * (2 / math.sqrt(3) if self.name in ("triangular", "honeycomb") else 1)

    def sublattice(self) -> Array:
        """0 or 1 for each site of a bipartite lattice."""
        parity = np.zeros(self.shape, np.uint8)
        grids = np.indices(self.shape, sparse=True)
        for grid in grids[-1:] if self.basis == 2 else grids:
            parity ^= (grid % 2).astype(np.uint8)
        return parity.ravel()

    def edges(self) -> Array:
        """The two sites of each bond."""
        sites = np.arange(self.sites, dtype=np.int32).reshape(*self.lengths, self.basis)
        axes = tuple(range(len(self.lengths)))
        ends = [
            np.stack([sites[..., first], np.roll(sites[..., second], [-step for step in steps], axes)], -1)
            for first, second, steps in self.bond_kinds
        ]
        return np.stack(ends, -2).reshape(-1, 2)

    def plane(self, sites: Array) -> Array:
        """The row of `wave` for each site."""
        return sites // (self.sites // self.lengths[0]) * self.basis + sites % self.basis

    def wave(self) -> Ints:
        """The cosine and sine of the longest wave along the first axis, times `WAVE_SCALE`, by plane."""
        length = self.lengths[0]
        angles = 2 * np.pi / length * (np.arange(length)[:, None] + np.arange(self.basis) / 3)
        waves = WAVE_SCALE * np.stack([np.cos(angles), np.sin(angles)], -1)
        # Rounding the running sum keeps the total at exactly zero, as an ordered state needs.
        return np.diff(np.rint(waves.cumsum(0)), axis=0, prepend=0).astype(np.int64).reshape(-1, 2)
