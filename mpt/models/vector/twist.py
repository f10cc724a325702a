"""What the helicity modulus of XY spins is made of: Υ = (⟨E″⟩ − β⟨E′²⟩ + β⟨E′⟩²)/V.

The derivatives are by a twist of so many radians for each unit of length, across the first axis.
"""

import numpy as np

from mpt.kernels.arrays import Array, Floats
from mpt.kernels.cache import inline
from mpt.kernels.step import Step
from mpt.lattices.lattice import Lattice
from mpt.models.vector.fields import fetch_all
from mpt.models.vector.layout import Bonds
from mpt.models.vector.moves import Terms
from mpt.models.vector.rings import RingLayout
from mpt.models.vector.sample import Sample
from mpt.models.vector.sums import dot


def reaches(lattice: Lattice) -> Floats:
    """How far the bond of each direction leads across the first axis."""
    cell = lattice.cell
    spacing = 1 / np.linalg.norm(np.linalg.inv(cell.vectors)[:, 0])
    spans = [cell.sites[second][0] - cell.sites[first][0] + offset[0] for first, second, offset in cell.bonds]
    return np.outer(spans, [spacing, -spacing]).ravel()


def twist(layout: RingLayout, terms: Terms, sample: Sample, spins: Array, values: Floats, column: int) -> Step:
    """Writes E″/V and E′²/V; and E′/√V if bonds are matrices, which can give it a mean."""
    lattice, couplings = layout.lattice, sample.couplings / terms.unit
    first, second = (layout.bonds(couplings, sample.matrices, reaches(lattice) ** power) for power in (1, 2))
    volume = abs(np.linalg.det(lattice.cell.vectors)) * lattice.sites / lattice.basis
    own, fields = layout.by_slot(np.zeros((2, 2, lattice.sites), np.float32))
    room = {"own": own, "fields": fields, "values": values, "column": column}
    return Step(_twist, terms=terms, first=first, second=second, spins=spins, volume=float(f"{volume:.12g}"), **room)


@inline
def _twist(
    replica: int,
    terms: Terms,
    first: Bonds,
    second: Bonds,
    spins: Array,
    volume: float,
    own: Array,
    fields: Array,
    values: Floats,
    column: int,
) -> None:
    fetch_all(terms.segments, second, 2, spins[replica], own, fields)
    values[replica, column] = terms.unit * dot(own, fields) / 2 / volume
    fetch_all(terms.segments, first, 2, spins[replica], own, fields)
    current = terms.unit * (dot(own[0], fields[1]) - dot(own[1], fields[0])) / 2 / np.sqrt(volume)
    values[replica, column + 1] = current * current
    if first.has_matrices:
        values[replica, column + 2] = current
