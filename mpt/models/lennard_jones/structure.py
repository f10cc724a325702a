"""A cluster's structure for other programs: locally minimised, as XYZ text."""

import numpy as np
from scipy.optimize import minimize

from mpt.kernels.arrays import Floats

_ROWS = 256  # pairs are taken for this many atoms at a time, so that memory grows with the atoms alone


def energy_and_gradient(positions: Floats) -> tuple[float, Floats]:
    energy, gradient = 0.0, np.empty_like(positions)
    for first in range(0, len(positions), _ROWS):
        offsets = positions[first : first + _ROWS, None] - positions
        squares = np.einsum("ijk,ijk->ij", offsets, offsets)
        np.fill_diagonal(squares[:, first:], np.inf)
        sixth = 1 / (squares * squares * squares)
        energy += 2 * float(np.sum(sixth * (sixth - 1)))
        gradient[first : first + _ROWS] = np.einsum("ij,ijk->ik", 24 * sixth * (1 - 2 * sixth) / squares, offsets)
    return energy, gradient


def minimised(positions: Floats) -> Floats:
    """The local minimum below `positions`, without the confining sphere, centred on the origin."""
    # The search's first step has unit length. In these units it is too short to leave the basin.
    unit = 0.02

    def objective(scaled: Floats) -> tuple[float, Floats]:
        energy, gradient = energy_and_gradient(unit * scaled.reshape(-1, 3))
        return energy, unit * gradient.ravel()

    options = {"ftol": 1e-15, "gtol": 1e-9}
    found = minimize(objective, positions.ravel() / unit, jac=True, method="L-BFGS-B", options=options)
    relaxed = unit * found.x.reshape(-1, 3)
    return relaxed - relaxed.mean(axis=0)


def to_xyz(positions: Floats, minimise: bool) -> str:
    """Extended XYZ with the energy in its comment line. The atoms are called argon, but lengths are in σ."""
    if minimise:
        positions = minimised(positions)
    energy, _ = energy_and_gradient(positions)
    atoms = (f"Ar {x:15.10f} {y:15.10f} {z:15.10f}\n" for x, y, z in positions)
    return f"{len(positions)}\nenergy={energy:.8f} minimised={'T' if minimise else 'F'}\n{''.join(atoms)}"
