"""The energy and the heat capacity on each path. `energy` is the whole Hamiltonian at the place's own parameter."""

import numpy as np

from mpt.analysis.jackknife import ROUNDING
from mpt.kernels.arrays import Floats
from mpt.ladders.path import Field, Path, Umbrella, potential
from mpt.models.base import System

# By name; each is (row, place along the path, ...), or the same without rows.
Means = dict[str, Floats]

LONGITUDINAL = "longitudinal_magnetization_squared"


def spread(squared: Floats, mean: Floats) -> Floats:
    """A variance, which is exactly zero where only rounding is left of it."""
    variance = squared - mean**2
    return np.where(variance <= ROUNDING * squared, 0.0, variance)


def energies(mean: Floats, variance: Floats, observed: Means, values: Floats, system: System, path: Path) -> Means:
    """Per site, from the coordinate's mean and variance and the observables, at these values of the parameter."""
    sites, temperatures = system.sites, path.temperatures(values)
    if isinstance(path, Field):
        return _in_field(observed, values / path.energy_unit, sites, path.temperature)
    if isinstance(path, Umbrella):
        places = path.at(values)
        bias = temperatures * (potential(places, ..., mean) + places.stiffness * variance / 2)
        return {"energy": observed["unbiased_energy"] + bias / sites, system.coordinate: mean * path.unit}
    heat_capacity = variance / temperatures**2 + system.kinetic_heat_capacity
    return {"energy": mean / sites, "heat_capacity": heat_capacity / sites}


def coordinate_of(path: Path, system: System) -> tuple[str, float]:
    """The observable that is in proportion to the coordinate, and the factor."""
    if isinstance(path, Umbrella):
        return system.coordinate, path.unit
    return "magnetization" if isinstance(path, Field) else "energy", 1 / system.sites


def _in_field(observed: Means, fields: Floats, sites: int, temperature: float) -> Means:
    """H = H₀ - hM."""
    own, own_squared, product = (observed[name] for name in Field.recorded)
    along_squared = observed.get(LONGITUDINAL, observed["magnetization_squared"])
    energy = own - fields * observed["magnetization"]
    size, factor = own_squared + fields**2 * along_squared, sites / temperature**2
    variance = size - 2 * fields * product - energy**2
    variance = np.where(variance <= ROUNDING * size, 0.0, variance)
    drowned = ROUNDING * size > 0.01 * variance + 1e-4 / factor  # as by a huge constant in the energy
    return {"energy": energy, "heat_capacity": np.where(drowned, np.nan, factor * variance)}
