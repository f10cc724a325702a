"""A range of temperatures that holds a magnet's transition, from its couplings alone. Every size gets the same."""

import math

import numpy as np

from mpt.lattices.modes import Modes
from mpt.models.spins.ground import mean_couplings
from mpt.models.spins.table import SpinTable

_ABOVE = 1.2  # the mean-field T_c, which the true one never exceeds
_BELOW = 0.75  # the spherical model's T_c, which is about a tenth too low in three dimensions
_GAP = 0.003  # of the top eigenvalue: it stands for a finite size, without which a plane would never order
_COLDEST, _COLDEST_GLASS = 0.15, 0.4  # of the mean-field T_c


def temperature_range(spec: SpinTable) -> tuple[float, float, float] | None:
    """The coldest, the mean-field T_c and the hottest; None if nothing couples the spins."""
    means, filled = mean_couplings(spec), 1 - (spec.dilution or 0)
    variances = np.square([kind.strength for kind in spec.kinds]) - means**2
    if spec.has_geometry:
        there = np.sign(spec.geometry.bond_counts())  # a film has no bonds across it
        levels = Modes(spec.geometry.cell, spec.shapes * (means * there)[:, None, None]).spectrum()[1]
        top, variance = levels.max(), 2 * variances @ there / spec.geometry.basis
        # Soft modes, as in layers or under frustration, lower T_c. The spherical model counts them.
        spherical = 1 / np.mean(1 / (top * (1 + _GAP) - levels)) if top > 0 else 0.0
    else:
        top, variance = means[0] * spec.bonded.sites, variances[0] * spec.bonded.sites
        spherical = top
    glass = math.sqrt(filled * variance)
    if (strength := max(filled * top, glass)) <= 0:
        return None
    critical = strength
    for _ in range(50):
        critical = strength * spec.easy_share(critical)
    coldest = max(_BELOW * filled * spherical, _COLDEST * strength, _COLDEST_GLASS * glass) / strength
    low, middle, high = (float(f"{share * critical:.3g}") for share in (coldest, 1, _ABOVE))
    return low, middle, high
