"""The moves of a unit vector, one spin at a time. `moves.py` makes them in vectors, with better offers.

Runs never call this kernel: tests hold the other to it. An XY spin is one that stays in the plane z = 0.
"""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from mpt.kernels.arrays import Floats


def sweep(
    spins: Floats, bonds: Floats, fields: Floats, anisotropy: float, beta: float, turns: Floats | None, uniforms: Floats
) -> None:
    """Offer each spin a move. `bonds[i, j]` is the matrix J between sites i and j, and `uniforms` lie in [0, 1).

    `turns` has a rotation vector for each site, drawn so that its opposite is as likely. Without them the move is
    over-relaxation: half a turn about the local field, which changes only the energy of the anisotropy.
    """
    for site, spin in enumerate(spins):
        local_field = fields[site] + np.einsum("jab,jb->a", bonds[site], spins)
        turn = math.pi * local_field / np.linalg.norm(local_field) if turns is None else turns[site]
        new = Rotation.from_rotvec(turn).apply(spin)
        energy_change = -(new - spin) @ local_field - anisotropy * (new[2] ** 2 - spin[2] ** 2)
        if uniforms[site] < math.exp(min(0.0, -beta * energy_change)):
            spins[site] = new
