"""The waves that an Ising model's order parameter m is made of: m² = Σ |(1/N) Σ s exp(2πi q·r)|², over the waves."""

import numpy as np

from mpt.lattices.waves import Wave, wave_at
from mpt.models.ising.ground import natural_order
from mpt.models.ising.observables import Observed
from mpt.models.ising.table import IsingTable


def waves_of(spec: IsingTable, observed: Observed) -> list[Wave]:
    """Those of m, unless that is the plain magnetisation; then those beside them that ξ needs."""
    if not spec.has_geometry:
        return []
    lattice = spec.geometry
    if observed.vector:
        waves = [wave_at(lattice, vector) for vector in spec.order_vectors]
    elif observed.staggered:
        bonds = natural_order(spec)[1]
        pattern = bonds.pattern([True] * len(bonds.cell.bonds))
        assert pattern
        waves = [Wave(np.divide(pattern.steps, 2), np.divide(pattern.shifts, 2))]
    else:
        waves = [wave_at(lattice, np.zeros(len(lattice.lengths)))]
    return waves * bool(observed.order_names()) + [wave._replace(long=True) for wave in waves] * observed.waves
