"""From the kelvins in which a run counts its energies to the input's own units. All analysis comes before this."""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from mpt.analysis.jackknife import Estimate
from mpt.analysis.quantities import ORDERS, Means
from mpt.analysis.result import Analysis, Curves
from mpt.analysis.reweighting import DensityOfStates
from mpt.ladders.path import Field

_Curves = TypeVar("_Curves", bound=Curves)

# The power of energy in each observable that has one.
_RECORDED = {"twist_curvature": 1, "twist_current": 1, "twist_current_squared": 2} | dict(
    zip(Field.recorded, (1, 2, 1), strict=True)
)
_DERIVED = {"energy": 1, "helicity_modulus": 1, "binder_slope": 1, "log_magnetization_slope": 1} | {
    f"{prefix}susceptibility": -1 for prefix in ORDERS
}


def _powers(result: Analysis) -> dict[str, int]:
    """A model's own observable may have the name of a formula, and then means something else."""
    return _RECORDED | {name: power for name, power in _DERIVED.items() if name not in result.system.observables}


def unit_of(name: str, result: Analysis) -> str:
    """Of an observable or of the "parameter"; empty for a pure number, and where the input has no units."""
    if not (unit := result.units):
        return ""
    if name == "parameter":
        return result.path.unit_name(unit)
    return {0: "", 1: unit, 2: f"{unit}^2", -1: f"1/{unit}"}[_powers(result).get(name, 0)]


def in_units(result: Analysis) -> Analysis:
    """With what it will compute later, such as curves at other places, converted too."""
    if not result.units:
        return result
    unit = result.runs[0].header.input.model.energy_unit
    factors = _Factors({name: unit**power for name, power in _powers(result).items()})
    at, covered, states, phases = result.curves_at, result.covered, result.states, result.first_order
    return replace(
        factors.curves(result),
        peaks={name: replace(peak, height=factors.estimate(name, peak.height)) for name, peak in result.peaks.items()},
        first_order=phases
        and replace(
            phases,
            latent_heat=factors.estimate("energy", phases.latent_heat),
            jump=factors.estimate(result.path.coordinate, phases.jump),
        ),
        lowest_energy=result.lowest_energy * unit,
        curves_at=(lambda values: factors.curves(at(values))) if at else None,
        covered=(lambda: factors.curves(covered())) if covered else None,
        states=(lambda: _states_in(unit, states())) if states else None,
    )


@dataclass(frozen=True)
class _Factors:
    by_name: dict[str, float]

    def estimate(self, name: str, estimate: Estimate) -> Estimate:
        factor = self.by_name.get(name, 1.0)
        return Estimate(estimate.mean * factor, estimate.error * factor)

    def means(self, means: Means) -> Means:
        return means | {name: means[name] * factor for name, factor in self.by_name.items() if name in means}

    def curves(self, curves: _Curves) -> _Curves:
        if samples := curves.samples:
            lowest = samples.lowest_energy * self.by_name["energy"]
            samples = replace(samples, lowest_energy=lowest, observables=self.means(samples.observables))
        observables = {name: self.estimate(name, estimate) for name, estimate in curves.observables.items()}
        rows, constants = self.means(curves.rows), self.means(curves.constants)
        return replace(curves, observables=observables, rows=rows, constants=constants, samples=samples)


def _states_in(unit: float, states: DensityOfStates) -> DensityOfStates:
    """Where g is per unit energy and not per level, it changes with the unit."""
    log_g = replace(states.log_g, mean=states.log_g.mean - np.where(states.width > 0, math.log(unit), 0))
    return DensityOfStates(states.energy * unit, states.width * unit, log_g)
