"""The swap acceptance that a heat capacity predicts."""

import numpy as np

from mpt.kernels.arrays import Floats
from mpt.ladders.curve import Curve


def log_acceptance(curve: Curve, temperatures: Floats) -> Floats:
    """ln of each neighbouring pair's acceptance, for the whole system's C in units of k_B.

    With β midway between the two, the acceptance is exactly Z(β)²/(Z₁Z₂) times the mean of
    exp(-|Δβ ΔE|/2) over two energies drawn at β. Only that mean is taken as Gaussian, so the result
    holds at a frozen end too, where it becomes the hotter rung's chance of being in the ground state.
    """
    from scipy.special import erfcx

    beta = 1 / temperatures
    middle = 2 / (beta[:-1] + beta[1:])
    log_z = curve.log_z(temperatures)
    overlap = 2 * curve.log_z(middle) - log_z[:-1] - log_z[1:]
    spread = middle * np.sqrt(curve.heat_capacity(middle))
    return np.minimum(overlap, 0) + np.log(erfcx(-np.diff(beta) * spread / 2))
