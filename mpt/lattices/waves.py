"""Plane waves on a lattice, which order parameters are sums against. Their values are whole numbers."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mpt.errors import InputError
from mpt.kernels.arrays import Array, Floats, Ints
from mpt.lattices.lattice import Lattice
from mpt.lattices.symmetry import grains, places

WAVE_SCALE = 2**20  # a wave's amplitude; sums of whole numbers are exact in any order
MAX_PARTNERS = 96
_MISFIT = 0.019  # in turns round the whole lattice: enough to let 0.333 stand for a third


class Wave(NamedTuple):
    """exp(2πi phase), where the phase is in turns."""

    steps: Floats  # what a cell further along each axis adds to the phase
    shifts: Floats  # the phase at each site of the first cell
    long: bool = False  # whether it is multiplied by the longest wave along the first axis, as ξ needs

    def values(self, lattice: Lattice) -> tuple[Ints, Array]:
        """Its cosines and sines, as the rows of a table; and each site's row, which broadcasts to (*lengths, basis)."""
        lengths, phases = lattice.lengths, np.zeros(())
        periods = [_period(step, length) for step, length in zip(self.steps, lengths, strict=True)]
        periods[0] = lengths[0] if self.long else periods[0]
        rows = np.zeros((), np.min_scalar_type(-1 - math.prod(periods) * lattice.basis))
        for period, length, step in zip(periods, lengths, self.steps, strict=True):
            phases = np.add.outer(phases, np.arange(period) * step)
            rows = np.add.outer(rows * period, np.arange(length if period > 1 else 1) % period).astype(rows.dtype)
        rows = np.add.outer(rows * lattice.basis, np.arange(lattice.basis, dtype=rows.dtype))
        table = np.rint(WAVE_SCALE * np.exp(2j * np.pi * (np.add.outer(phases, self.shifts) % 1)))
        if self.long:
            table = np.rint(table.reshape(lengths[0], -1, lattice.basis) * _longest(lattice)[:, None] / WAVE_SCALE)
        return table.reshape(-1, 1).view(float).astype(np.int64), rows


def _period(step: float, length: int) -> int:
    fraction = Fraction(step).limit_denominator(length)
    return fraction.denominator if abs(fraction - step) < 1e-12 else length


def _longest(lattice: Lattice) -> Array:
    """By (plane, site of the cell). Rounding the running sum keeps the total at zero, as an ordered state needs."""
    length = lattice.lengths[0]
    angles = 2 * np.pi / length * (np.arange(length)[:, None] + [site[0] for site in lattice.cell.sites])
    return np.diff(np.rint((WAVE_SCALE * (np.cos(angles) + 1j * np.sin(angles))).cumsum(0)), axis=0, prepend=0)


def fits(vectors: Floats, lengths: Sequence[int]) -> Array:
    """For each component of a wave vector, whether it turns a whole number of times round the lattice."""
    turns = vectors * lengths
    return abs(turns - np.rint(turns)) < _MISFIT


def refuse_misfit(name: str, vector: Floats, lengths: Sequence[int], periodic: ArrayLike = True) -> None:
    for axis in np.flatnonzero(~fits(vector, lengths) & periodic).tolist():
        length, below = lengths[axis], math.floor(vector[axis] * lengths[axis])
        nearest = " and ".join(f"{n / length:.{len(str(length)) + 4}g}" for n in (below, below + 1))
        raise InputError(
            f"{name} does not fit the lattice: along an axis of {length} cells it must be a multiple of 1/{length}, "
            f"and the nearest to {vector[axis]:g} are {nearest}"
        )


def star(lattice: Lattice, symmetries: Sequence[Ints], given: Sequence[float]) -> Floats:
    """A wave vector, then each of its symmetric partners that fits the lattice and is another wave on its sites."""
    lengths, periodic, vector = lattice.lengths, np.array(lattice.periodic), np.array(given, float)
    if len(vector) != len(lengths):
        raise InputError(f"model.order_vector needs {len(lengths)} number(s), one for each axis of the lattice")
    refuse_misfit("model.order_vector", vector, lengths, periodic)
    sites = places(lattice.cell)
    probes = np.vstack([np.eye(len(lengths)), sites - sites[0]])
    matrices = np.array([*symmetries, -np.eye(len(lengths))])
    found = [np.where(fits(vector, lengths), np.rint(vector * lengths) / lengths, vector)]
    seen = {grains(probes @ found[0]).tobytes()}
    for known in found:
        for partner in matrices @ known:
            if (phases := grains(probes @ partner).tobytes()) not in seen:
                seen.add(phases)
                found.append(partner)
        if len(found) > MAX_PARTNERS:
            raise InputError(f"model.order_vector has more symmetric partners than the limit of {MAX_PARTNERS}")
    turns = np.multiply(found, lengths)
    return np.array(found)[(np.isclose(turns, np.rint(turns), 0, 1e-6) | ~periodic).all(1)] + 0.0


def wave_at(lattice: Lattice, vector: Floats) -> Wave:
    sites = places(lattice.cell)
    return Wave(vector, (sites - sites[0]) @ vector)
