"""What the helicity modulus of XY spins is made of: Υ = (⟨E″⟩ − β⟨E′²⟩ + β⟨E′⟩²)/V.

The derivatives are by a twist of so many radians for each unit of length, across the first axis.
"""

import numpy as np

from mpt.kernels.arrays import Array, Floats
from mpt.kernels.cache import inline
from mpt.kernels.step import Step
from mpt.lattices.lattice import Lattice
from mpt.models.vector.fields import bond_sum
from mpt.models.vector.layout import Bonds, Segments
from mpt.models.vector.rings import RingLayout
from mpt.models.vector.sample import Sample


def reaches(lattice: Lattice) -> Floats:
    """How far each kind of bond leads across the first axis."""
    cell = lattice.cell
    spans = [cell.sites[second][0] - cell.sites[first][0] + offset[0] for first, second, offset in cell.bonds]
    return np.divide(spans, _rounded(np.linalg.norm(np.linalg.inv(cell.vectors)[:, 0])))


def twist(layout: RingLayout, sample: Sample, unit: float, spins: Array, values: Floats, column: int) -> Step:
    """Writes E″/V and E′²/V; and E′/√V if bonds are matrices, which can give it a mean."""
    lattice, reach = layout.lattice, reaches(layout.lattice)
    (segments, entries, _), length = layout.once(reach != 0), abs(reach).max() or 1.0
    first, second = (
        layout.bonds(sample.couplings / unit * (reach / length) ** n, sample.matrices, entries) for n in (1, 2)
    )
    volume = _rounded(abs(np.linalg.det(lattice.cell.vectors))) * lattice.sites / lattice.basis
    factors, results = (unit * length / volume**0.5, unit * length**2 / volume), {"values": values, "column": column}
    return Step(_twist, segments=segments, first=first, second=second, spins=spins, factors=factors, **results)


def _rounded(value: np.floating) -> float:
    """So that no processor's last bits matter."""
    return float(f"{value:.12g}")


@inline
def _twist(
    replica: int,
    segments: Segments,
    first: Bonds,
    second: Bonds,
    spins: Array,
    factors: tuple[float, float],
    values: Floats,
    column: int,
) -> None:
    current = factors[0] * bond_sum(segments, first, 2, spins[replica], True)
    values[replica, column] = factors[1] * bond_sum(segments, second, 2, spins[replica], False)
    values[replica, column + 1] = current * current
    if first.has_matrices:
        values[replica, column + 2] = current
