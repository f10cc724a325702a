"""The complete graph: a bond between every two sites, and no geometry."""

import numpy as np

from mpt.kernels.arrays import Array


class Complete:
    def __init__(self, sites: int) -> None:
        self.sites, self.shape, self.degree, self.bonds = sites, (sites,), sites - 1, sites * (sites - 1) // 2

    def edges(self) -> Array:
        """Each i < j, row by row."""
        return np.stack(np.triu_indices(self.sites, 1), -1, dtype=np.int32)

    def both_ends(self, marks: Array) -> Array:
        """For each bond, whether both of its sites are marked."""
        return np.logical_and(*marks[self.edges().T])
