"""J(q), the Fourier transform of the couplings. Its top eigenvector is the order that mean-field theory finds."""

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints
from mpt.lattices.cells import Cell
from mpt.lattices.symmetry import keeping

_GRIDS = 24, 12, 6, 4  # points along an axis; the first holds halves, thirds and quarters
_MOST_POINTS, _MOST_WORK, _MOST_ENTRIES = 2**16, 2**26, 2**24
_ALIKE = 0.01  # first-principles couplings of equivalent bonds differ by less than this share


class Modes:
    """A mode has the spin u[site of the cell] exp(2πi q·cell). `couplings` is a square matrix for each bond."""

    def __init__(self, cell: Cell, couplings: Floats) -> None:
        self.cell, self.couplings = cell, couplings
        self._firsts, self._seconds, self._offsets = map(np.array, zip(*cell.bonds, strict=True))
        self._order = len(cell.sites) * couplings.shape[1]

    def _hermitian(self, blocks: Array) -> Array:
        """From (..., site, site, component, component), with each bond once."""
        half = blocks.swapaxes(-2, -3).reshape(-1, self._order, self._order)
        return half + half.conj().swapaxes(1, 2)

    def _blocks(self, *grid: int) -> Array:
        return np.zeros((*grid, len(self.cell.sites), len(self.cell.sites), *self.couplings.shape[1:]), complex)

    def at(self, vector: Floats) -> Array:
        blocks, phases = self._blocks(), np.exp(2j * np.pi * self._offsets @ vector)
        np.add.at(blocks, (self._firsts, self._seconds), self.couplings * phases[:, None, None])
        return self._hermitian(blocks)[0]

    def spectrum(self) -> tuple[Floats, Floats]:
        """Wave vectors across the zone, whatever the lattice's size, and the ascending eigenvalues at each."""
        axes = len(self.cell.vectors)
        coarsest = 2 if 2**axes * self._order**2 <= _MOST_ENTRIES else 1
        n = next((n for n in _GRIDS if n**axes <= min(_MOST_POINTS, _MOST_WORK / self._order**3)), coarsest)
        blocks = self._blocks(*(n,) * axes)
        np.add.at(blocks, (*(self._offsets % n).T, self._firsts, self._seconds), self.couplings)
        matrices = self._hermitian(np.fft.ifftn(blocks, axes=range(axes), norm="forward"))
        return np.indices((n,) * axes).reshape(axes, -1).T / n, np.linalg.eigvalsh(matrices)

    def near_symmetries(self, vector: Floats) -> list[Ints]:
        """The rotations and mirrors of the cell's vectors that take this plane wave to one of about the same energy."""
        sites, bonds = np.array(self.cell.sites), self.couplings.trace(axis1=1, axis2=2)
        spans = sites[self._seconds] - sites[self._firsts] + self._offsets
        matrices = keeping(np.linalg.inv(np.inner(self.cell.vectors, self.cell.vectors)), _ALIKE)
        own, *others = np.cos(2 * np.pi * np.vstack([vector, matrices @ vector]) @ spans.T) @ bonds
        return [*matrices[abs(np.array(others) - own) <= _ALIKE * abs(own)]]
