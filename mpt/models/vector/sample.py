"""One sample's Hamiltonian for vector spins, in double precision and in the order of the sites."""

from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats
from mpt.models.base import Arrays
from mpt.models.spins.hamiltonian import Hamiltonian
from mpt.models.vector.table import VectorTable


class Sample(NamedTuple):
    couplings: Floats  # (cell, kind of bond), with one row if all cells are alike; a graph has a cell for each bond
    matrices: Floats | None  # (kind, n, n), which those multiply
    fields: Floats  # (site, n), with one row if all sites are alike
    anisotropy: float
    present: Array | None

    @classmethod
    def of(cls, spec: VectorTable, shared: Hamiltonian, disorder: Arrays) -> "Sample":
        kinds = len(spec.kinds) if spec.has_geometry else 1
        couplings = np.asarray(shared.couplings, float)
        couplings = couplings.reshape(-1, kinds) if couplings.ndim else np.full((1, kinds), couplings)
        couplings = couplings[:1] if (couplings == couplings[:1]).all() else couplings
        fields = np.outer(shared.fields, spec.field_axis) + disorder.get("fields", 0.0)
        return cls(couplings, spec.matrices, fields, spec.anisotropy / spec.energy_unit, shared.present)

    def by_bond(self, bonds: int, factors: Floats | float = 1.0) -> Floats:
        """The couplings, times a factor for each kind."""
        kinds = self.couplings.shape[1]
        return np.broadcast_to(self.couplings * factors, (bonds // kinds, kinds)).ravel()
