"""The waves that the order parameter m is made of: m² = Σ |(1/N) Σ s exp(2πi q·r)|², over the waves."""

import numpy as np

from mpt.lattices.waves import Wave, wave_at
from mpt.models.spins.ground import natural_order
from mpt.models.spins.observables import Observed
from mpt.models.spins.table import SpinTable


def waves_of(spec: SpinTable, observed: Observed) -> list[Wave]:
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
