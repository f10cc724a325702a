"""The cluster as an `mpt.Model`."""

import math
from typing import Any

import numpy as np

from mpt.kernels.cache import inline
from mpt.models.base import Arrays
from mpt.models.lennard_jones import moves
from mpt.models.lennard_jones.order import bond_order
from mpt.models.user.model import Model

_FCC = np.array([[0, 1, 1], [1, 0, 1], [1, 1, 0]]) * 2 ** (1 / 6) / math.sqrt(2)


class LennardJones(Model):
    """H = Σ 4 (r⁻¹² − r⁻⁶) over all pairs, with no atom further than `radius` from the centre of mass."""

    observables = ("radius_of_gyration", "q4", "q6")
    step_size = 0.1

    def __init__(self, atoms: int, radius: float) -> None:
        self.sites, self.radius = atoms, float(radius)
        self.max_step_size = self.radius
        self.kinetic_heat_capacity = 1.5 * atoms

    def initial(self, rng: np.random.Generator) -> Arrays:
        """The close-packed sites nearest to a random point, squeezed into the sphere if need be."""
        reach = math.ceil(self.sites ** (1 / 3)) + 1
        cells = np.indices((2 * reach + 1,) * 3).reshape(3, -1).T - reach - rng.random(3)
        points = (cells[:, :, None] * _FCC).sum(axis=1)  # not `@`, whose rounding depends on the processor
        points = points[np.argsort((points**2).sum(axis=1), kind="stable")[: self.sites]]
        points -= points.mean(axis=0)
        extent = math.sqrt((points**2).sum(axis=1).max())
        return {"positions": points * min(1.0, 0.99 * self.radius / extent)}

    @inline
    def energy(self, state: Any) -> float:
        return moves.energy(state.positions)

    @inline
    def sweep(self, state: Any, beta: float, rng: Any, step: float) -> tuple[float, int]:
        return moves.sweep(state.positions, self.radius, beta, rng, step)

    @inline
    def radius_of_gyration(self, state: Any) -> float:
        total = 0.0
        for coordinate in state.positions.flat:  # about the centre of mass, which sweeps keep at the origin
            total += coordinate * coordinate
        return math.sqrt(total / self.sites)

    @inline
    def q4(self, state: Any) -> float:
        return bond_order(state.positions, 4)

    @inline
    def q6(self, state: Any) -> float:
        return bond_order(state.positions, 6)
