"""The formulas. Each applies wherever a model records the observables that it names."""

import math
from dataclasses import dataclass

import numpy as np

from mpt.analysis.energies import LONGITUDINAL, Means, energies, spread
from mpt.analysis.jackknife import ROUNDING
from mpt.kernels.arrays import Floats
from mpt.ladders.path import Path, Temperature
from mpt.models.base import Shapes, System
from mpt.tempering.tally import COUNT, ENERGY, ENERGY_SQUARED, OBSERVABLES

# The order parameters, by the prefix of their susceptibility and Binder ratio: the names of ⟨|m|⟩, ⟨m²⟩ and ⟨m⁴⟩.
ORDERS = {
    "": ("abs_magnetization", "magnetization_squared", "magnetization_fourth"),
    "staggered_": ("staggered_magnetization", "staggered_magnetization_squared", "staggered_magnetization_fourth"),
    "order_": ("order_parameter", "order_parameter_squared", "order_parameter_fourth"),
}
RESPONSES = ("heat_capacity", *(f"{prefix}susceptibility" for prefix in ORDERS))  # each is a variance
DISCONNECTED = "disconnected_susceptibility"
_SLOPE = "d/dβ "  # starts the names of derivatives, which only feed other formulas


@dataclass(frozen=True)
class Moments:
    """Thermal averages at some places along a path. `energy` is the coordinate, and the whole system's."""

    energy: Floats
    variance: Floats
    values: Floats  # the observables' columns are the last axis
    covariances: Floats | None = None  # theirs with the energy
    log_z: Floats | None = None  # `thermal` takes it less that of the coldest rung
    entropy: Floats | None = None  # likewise


def moments_of(sums: Floats, centre: Floats) -> Moments:
    """The averages in sums of shape (..., rung, column)."""
    means = sums / sums[..., COUNT, None]
    energy = centre + means[..., ENERGY]
    variance = spread(means[..., ENERGY_SQUARED], means[..., ENERGY])
    return Moments(energy, variance * (variance > (10 * ROUNDING * energy) ** 2), means[..., OBSERVABLES:])


def named(columns: Floats, shapes: Shapes) -> Means:
    means, start = {}, 0
    for name, shape in shapes.items():
        stop = start + math.prod(shape)
        means[name] = columns[..., start:stop].reshape(columns.shape[:-1] + shape)
        start = stop
    return means


def thermal(moments: Moments, values: Floats, system: System, path: Path) -> Means:
    """What belongs to one sample, and so is computed before any average over disorder."""
    sites, temperatures, observed = system.sites, path.temperatures(values), named(moments.values, system.observables)
    means = energies(moments.energy, moments.variance, observed, values, system, path)
    means |= {name: mean for name, mean in observed.items() if name not in means}
    for prefix, (first, second, _) in ORDERS.items():
        if not prefix and "magnetization" in means:  # a vector's is then the one along the field
            first, second = "magnetization", LONGITUDINAL if LONGITUDINAL in means else second
        if _has(system.observables, first, second):
            variance = spread(means[second], means[first])
            means.setdefault(f"{prefix}susceptibility", sites * variance / temperatures)
    if _has(system.observables, "twist_curvature", "twist_current_squared"):
        current = spread(means["twist_current_squared"], means.get("twist_current", np.zeros(1)))
        means.setdefault("helicity_modulus", means["twist_curvature"] - current / temperatures)
    if "random_field_has_mean" in system.constants:  # only where the fields differ from sample to sample
        means[DISCONNECTED] = sites * means["magnetization"] ** 2
    if moments.log_z is not None:
        means.setdefault("free_energy_difference", 0.0 - moments.log_z / sites)
    if isinstance(path, Temperature) and moments.covariances is not None and moments.entropy is not None:
        slopes = named(-moments.covariances, system.observables)
        means |= {_SLOPE + name: slopes[name] for name in order_parameter(system) if name in slopes}
        means.setdefault("entropy_difference", moments.entropy / sites)
    return means


def constant_parts(zero: float, temperatures: Floats, coldest: float, system: System) -> Means:
    """What `thermal` leaves out if energies count from `zero`."""
    if not zero:
        return {}
    per_site = zero / system.sites
    return {
        "energy": per_site + 0 * temperatures,
        "free_energy_difference": per_site * (1 / temperatures - 1 / coldest),
    }


def with_ratios(means: Means, system: System) -> Means:
    """Add what is computed from averages over the disorder too."""
    shapes = {name: shape for name, shape in (system.observables | system.overlaps).items() if name in means}
    ratios = {}
    for prefix, (_, second, fourth) in ORDERS.items():
        if _has(shapes, second, fourth):
            ratios[f"{prefix}binder"] = 1 - means[fourth] / (3 * means[second] ** 2)
    first, second, fourth = order_parameter(system)
    if _has(shapes, first) and _SLOPE + first in means:
        ratios["log_magnetization_slope"] = means[_SLOPE + first] / means[first]
    if _has(shapes, second, fourth) and _SLOPE + second in means:
        change = 2 * means[fourth] * means[_SLOPE + second] / means[second] - means[_SLOPE + fourth]
        ratios["binder_slope"] = change / (3 * means[second] ** 2)
    if _has(shapes, second, "structure_factor") and "wave_number" in system.constants:
        ratios["xi_over_length"] = _xi_over_length(means[second], means["structure_factor"], system)
    if _has(shapes, "overlap_squared", "overlap_fourth"):
        # A field gives q a mean, which would pass for order.
        prefix = "connected_overlap" if in_a_field(system) else "overlap"
        squared, quartic, wave = (
            means.get(f"{prefix}_{name}", np.nan * means["overlap_squared"])
            for name in ("squared", "fourth", "structure_factor")
        )
        ratios["spin_glass_susceptibility"] = system.sites * squared
        parts = components(system) ** 2  # of the overlap
        ratios["overlap_binder"] = (parts + 2 - parts * quartic / squared**2) / 2
        if _has(shapes, "overlap_structure_factor") and "wave_number" in system.constants:
            ratios["overlap_xi_over_length"] = _xi_over_length(squared, wave, system)
    shown = {name: values for name, values in means.items() if not name.startswith(_SLOPE)}
    return shown | {name: values for name, values in ratios.items() if name not in shown}


def _xi_over_length(uniform: Floats, wave: Floats, system: System) -> Floats:
    scale = 2 * system.constants["length"] * math.sin(system.constants["wave_number"] / 2)
    return np.sqrt(uniform / wave - 1) / scale


def components(system: System) -> float:
    """Of a spin."""
    return system.constants.get("spin_components", 1)


def in_a_field(system: System) -> bool:
    return "overlap" in system.overlaps


def order_prefix(system: System) -> str:
    """That of the order parameter which ξ, the slopes and the scaling use: the last of `ORDERS` that it records."""
    return ["", *(prefix for prefix, names in ORDERS.items() if _has(system.observables, *names[:2]))][-1]


def order_parameter(system: System) -> tuple[str, str, str]:
    return ORDERS[order_prefix(system)]


def _has(shapes: Shapes, *names: str) -> bool:
    return all(shapes.get(name) == () for name in names)
