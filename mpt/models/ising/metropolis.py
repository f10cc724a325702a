"""The Metropolis step, one spin at a time. `uniform.py`, `weighted.py` and `general.py` make it in vectors.

H = -Σ J_ij s_i s_j - Σ h_i s_i, with each bond once. Runs never call this kernel: tests hold the others to it.
"""

import math

from mpt.kernels.arrays import Array, Floats
from mpt.kernels.cache import jit
from mpt.models.ising.kernel import ACCEPTANCE_SCALE


@jit
def sweep(
    spins: Array, starts: Array, neighbours: Array, couplings: Floats, fields: Floats, beta: float, uniforms: Floats
) -> None:
    """Offer each spin a flip. J is in compressed rows, and `uniforms` has a random number in [0, 1) for each site."""
    for site in range(len(spins)):
        local_field = fields[site]
        for entry in range(starts[site], starts[site + 1]):
            local_field += couplings[entry] * spins[neighbours[entry]]
        energy_change = 2 * spins[site] * local_field
        if uniforms[site] < ACCEPTANCE_SCALE * min(1.0, math.exp(-beta * energy_change)):
            spins[site] = -spins[site]
