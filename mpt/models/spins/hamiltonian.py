"""One sample's Hamiltonian, H = -sum J s s - sum h s, as the kernels get it. Vector spins add to it."""

from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array


class Hamiltonian(NamedTuple):
    """An array of couplings or fields is int8 where it holds only -1, 0 and 1."""

    couplings: float | Array  # for all bonds, or for each of `edges()`: 0 across an open edge or beside an empty site
    fields: float | Array  # for all sites, or for each: 0 at an empty site
    present: Array | None = None  # with dilution, whether each site has a spin

    def ferromagnet(self) -> "Hamiltonian":
        """A coupling of 1 on each bond that is there, and no field."""
        couplings = (self.couplings != 0).view(np.int8) if isinstance(self.couplings, np.ndarray) else 1.0
        return Hamiltonian(couplings, 0.0, self.present)


def compact(values: float | Array) -> Array:
    """As int8 if they are all -1, 0 or 1. Products of such arrays stay int8."""
    values = np.asarray(values)
    return values.astype(np.int8 if ((values == 0) | (abs(values) == 1)).all() else float, copy=False)
