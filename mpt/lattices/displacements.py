"""Correlations by the displacement from one site to another, and the structure factor that follows from them.

    C(d) = Σ_r s(r)·s(r + d),    S(q) = (1/N) Σ_d C(d) cos(2π q·d)

Displacements wrap round the lattice, which changes no S at a wave vector that fits it. Those that a symmetry takes into
each other form an *orbit*, and their C are added up. Spins are whole numbers of some unit, so C is too: an FFT finds
it, and rounding then removes all that could differ between processors.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mpt.errors import InputError
from mpt.kernels.arrays import Array, Floats, Ints
from mpt.lattices.lattice import Lattice
from mpt.lattices.symmetry import grains, places

MAX_PAIRS = 2**24  # the cells, times the pairs of sites in one
_MOST_ZONES = 4
_SPIN_BITS, _KEPT_BITS = 12, 8  # after the point: of a vector's components, and of each C that is added up


class Displacements:
    def __init__(self, lattice: Lattice, symmetries: Sequence[Ints], discrete: bool = True) -> None:
        """`symmetries` are the infinite lattice's; those that the periodic boundary spoils are left out.

        `discrete` says whether the spins are whole numbers.
        """
        self.lattice, self._cells, self._discrete = lattice, math.prod(lattice.lengths), discrete
        lengths, (first, second) = np.array(lattice.lengths), np.triu_indices(lattice.basis)
        if (count := len(first) * self._cells) > MAX_PAIRS:
            raise InputError(
                f"run.structure_factor: the cells, times the pairs of sites in one, come to {count:,}; "
                f"the limit is {MAX_PAIRS:,}"
            )
        self.working_bytes = 80 * count
        sites = places(lattice.cell)
        between = (sites[None] - sites[:, None]).reshape(-1, len(lengths))
        # A displacement is one of these parts of a cell, plus whole cells.
        self._keys, some = np.unique(_keys(between), return_index=True)
        self._parts = between[some] - np.floor(between[some] + 1e-9)
        kept = [matrix for matrix in symmetries if not (lengths[:, None] * matrix % lengths).any()]
        self._orbit = self._find_orbits([-np.eye(len(lengths), dtype=int), *kept])
        self._sizes = np.bincount(self._orbit)
        self.orbits = len(self._sizes)
        # A pair counts for its reverse too. Each is turned so as to need few parts, and those of one part are adjacent.
        turned = self._split(sites[first] - sites[second])[0] < self._split(sites[second] - sites[first])[0]
        pairs = np.where(turned, [second, first], [first, second])
        parts, whole = self._split(sites[pairs[1]] - sites[pairs[0]])
        order = np.argsort(parts, kind="stable")
        used, self._part_starts = np.unique(parts[order], return_index=True)
        self._pairs, self._whole = pairs[:, order], whole[order]
        orbits = self._orbit.reshape(-1, self._cells)[used].ravel()
        self._by_orbit = np.argsort(orbits, kind="stable")
        self._orbit_starts = np.searchsorted(orbits[self._by_orbit], np.arange(self.orbits))

    @property
    def nanoseconds(self) -> float:
        """About what `correlations` takes for a configuration. A large prime factor in a length slows the FFT."""
        fft = sum(min(_largest_factor(length) / 4, 20) for length in self.lattice.lengths)
        return (400 + self.lattice.sites * (7 + fft + self.lattice.basis)) * (1 if self._discrete else 3)

    def _split(self, displacements: Floats) -> tuple[Ints, Ints]:
        """Into the number of a part, and whole cells."""
        parts = np.searchsorted(self._keys, _keys(displacements))
        return parts, np.rint(displacements - self._parts[parts]).astype(int)

    def _images(self, matrix: Ints) -> Ints:
        """The number of the displacement that each is taken to. They are numbered by part, then cell."""
        lengths = self.lattice.lengths
        numbers, *whole = np.column_stack(self._split(self._parts @ matrix)).T[(..., *[None] * len(lengths))]
        cells = np.indices(lengths, sparse=True)
        for along, column, length in zip(whole, matrix.T, lengths, strict=True):
            moved = sum((factor * cell for factor, cell in zip(column, cells, strict=True) if factor), along)
            numbers = numbers * length + moved % length
        return numbers.ravel()

    def _find_orbits(self, matrices: list[Ints]) -> Ints:
        """Each displacement's orbit. They are numbered in the order of their first members."""
        lowest, before = np.arange(len(self._parts) * self._cells), None
        while before != (before := lowest.sum()):
            for matrix in matrices:
                np.minimum(lowest, lowest[self._images(matrix)], out=lowest)
        return (np.cumsum(lowest == np.arange(len(lowest))) - 1)[lowest]

    def correlations(self, spins: Array, starts: Ints) -> Ints:
        """(group, orbit): C, added over the configurations of each group, which begin at `starts`.

        `spins` is by (configuration, component, site).
        """
        if self._discrete:
            return self._of_whole(spins, starts)
        each, shift = self._of_whole(np.rint(spins * 2**_SPIN_BITS), np.arange(len(spins))), 2 * _SPIN_BITS - _KEPT_BITS
        return np.add.reduceat((each + 2 ** (shift - 1)) >> shift, starts)  # or a long run's sums would overflow

    def _of_whole(self, spins: Array, starts: Ints) -> Ints:
        from scipy import fft  # much quicker than numpy's along short axes

        lengths, basis = self.lattice.lengths, self.lattice.basis
        axes, starts = range(-len(lengths), 0), starts * spins.shape[1]
        modes = fft.rfftn(np.moveaxis(spins.reshape(-1, *lengths, basis), -1, 1).astype(float, order="C"), axes=axes)
        if basis == 1:
            squares = np.square(modes.view(float), out=modes.view(float))
            squares = np.add.reduceat(squares, starts) if len(starts) < len(modes) else squares
            power = squares[..., ::2] + squares[..., 1::2]
        else:
            groups = np.split(modes.reshape(len(modes), basis, -1), starts[1:])
            power = np.reshape([self._cross_power(own) for own in groups], (len(starts), -1, *modes.shape[2:]))
        found = np.rint(fft.irfftn(power, lengths, axes)).reshape(len(starts), -1)
        return np.add.reduceat(found.take(self._by_orbit, axis=1), self._orbit_starts, axis=1).astype(np.int64)

    def _cross_power(self, modes: Array) -> Array:
        """From (configuration, site of the cell, wave) to (part, wave)."""
        first, second = self._pairs
        if len(modes) == 1:
            products = modes[0].conj()[first] * modes[0, second]
        else:
            by_wave = np.ascontiguousarray(modes.transpose(2, 0, 1))
            products = (by_wave.conj().swapaxes(1, 2) @ by_wave)[:, first, second].T
        return np.add.reduceat(products * self._factors, self._part_starts)

    @cached_property
    def _factors(self) -> Array:
        """(pair, wave): 2 for a pair and its reverse, and the phase that moves C along by the pair's whole cells."""
        (first, second), (*others, last) = self._pairs, self.lattice.lengths
        waves = np.indices((*others, last // 2 + 1)).reshape(len(others) + 1, -1)
        turns = self._whole % self.lattice.lengths / self.lattice.lengths @ waves
        return (1 + (first != second))[:, None] * np.exp(-2j * np.pi * (turns % 1))

    def zones(self) -> list[int]:
        """For each axis, after how many reciprocal vectors S repeats; or `_MOST_ZONES`, if it takes more."""
        repeats = (~grains(count * self._parts).any(axis=0) for count in range(1, _MOST_ZONES))
        return (1 + np.argmax([*repeats, np.ones(self._parts.shape[1], bool)], axis=0)).tolist()

    def structure_factor(self, correlations: Floats, turns: Ints) -> Floats:
        """(row, point), from C by (row, orbit). The wave vectors are `turns / lengths`, by (point, axis)."""
        lengths = self.lattice.lengths
        scale = self.lattice.sites * (1 if self._discrete else 2**_KEPT_BITS)
        each = (correlations / self._sizes / scale).take(self._orbit, axis=1)
        modes = np.fft.fftn(each.reshape(len(each), -1, *lengths), axes=range(2, 2 + len(lengths)))
        modes = np.ascontiguousarray(modes.reshape(len(each), -1, self._cells).T)
        inside = np.ravel_multi_index(tuple(turns.T), lengths, mode="wrap")
        found = np.empty((len(turns), len(each)))
        for start in range(0, len(turns), step := 1 + 2**16 // modes[0].size):
            some = slice(start, start + step)
            phases = np.exp(-2j * np.pi * (turns[some] / lengths) @ self._parts.T)
            found[some] = (phases[:, None] @ modes[inside[some]])[:, 0].real
        return found.T


def _largest_factor(number: int) -> int:
    for factor in range(2, math.isqrt(number) + 1):
        if number % factor == 0:
            return _largest_factor(number // factor)
    return number


def _keys(displacements: Floats) -> Array:
    """Values that sort, and are equal for displacements a whole number of cells apart."""
    whole = np.ascontiguousarray(grains(displacements), ">u4")
    return whole.view(f"V{whole.shape[1] * 4}").ravel()
