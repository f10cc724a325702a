"""Paths: how a rung's weight depends on the coordinate c. Nothing else knows these formulas.

A rung's weight is exp(-u), times a factor that all rungs share. The reduced potential u is:

    Temperature  u = c / T             c is the energy
    Field        u = -h c / T          c is the magnetisation
    Umbrella     u = κ (c - c₀)² / 2T  c is the model's choice
    Power        u = β c               c is -ln L, for a likelihood L

The functions take numbers or arrays, and compile.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mpt.kernels.arrays import Floats


class Places(NamedTuple):
    """Along a path, such as a ladder's rungs."""

    tilts: Floats  # the slope of u in the coordinate, less any part that all places share
    stiffness: float = 0.0  # of u around a window's centre, which is at -tilt / stiffness
    periodic: bool = False  # then the coordinate counts turns


def from_centre(places: Places, rung: Any, coordinate: Any) -> Any:
    """How far the coordinate, or its nearest image, is from a window's centre."""
    offset = coordinate + places.tilts[rung] / places.stiffness
    return offset - np.rint(offset) * places.periodic


def potential(places: Places, rung: Any, coordinate: Any) -> Any:
    if places.stiffness:
        return places.stiffness / 2 * from_centre(places, rung, coordinate) ** 2
    return places.tilts[rung] * coordinate


def step_cost(places: Places, rung: Any, target: Any, coordinate: Any) -> Any:
    """The rise in u as a configuration goes from one rung to another."""
    if places.stiffness:
        return potential(places, target, coordinate) - potential(places, rung, coordinate)
    return (places.tilts[target] - places.tilts[rung]) * coordinate


def swap_cost(places: Places, pair: Any, lower: Any, upper: Any) -> Any:
    """The rise in u as rungs `pair` and `pair + 1` trade configurations with these coordinates."""
    if places.stiffness:
        return step_cost(places, pair, pair + 1, lower) + step_cost(places, pair + 1, pair, upper)
    return step_cost(places, pair, pair + 1, lower - upper)


@dataclass(frozen=True)
class Path:
    """`values` are those of its parameter, in the input's own units. A ladder has them ascending."""

    parameter: ClassVar[str]
    name: ClassVar[str]  # of a column of its values
    symbol: ClassVar[str]
    plural: ClassVar[str]
    coordinate: ClassVar[str]  # in words
    # The observables that a model records for this path, each per site. The first is the energy that u leaves out.
    recorded: ClassVar[tuple[str, ...]] = ()

    def at(self, values: Any) -> Places:
        raise NotImplementedError

    def values_at(self, tilts: Any) -> Any:
        raise NotImplementedError

    def temperatures(self, values: Any) -> Any:
        raise NotImplementedError

    def unit_tilt(self, values: Any) -> Any:
        """A change in tilt that is large, however small the system."""
        return np.ones(np.shape(values))

    def unit_name(self, energies: str | None) -> str:
        """Of its values, if the input's energies have this one."""
        return ""

    def hottest(self, values: Floats) -> int | None:
        """The rung where replicas forget their past soonest, if one can be told."""
        return len(values) - 1


@dataclass(frozen=True)
class Temperature(Path):
    parameter, name, symbol, plural, coordinate = "temperature", "temperature", "T", "temperatures", "energy"

    def at(self, values: Any) -> Places:
        return Places(1 / values)

    def values_at(self, tilts: Any) -> Any:
        return 1 / tilts

    def temperatures(self, values: Any) -> Any:
        return values

    def unit_tilt(self, values: Any) -> Any:
        return 1 / values

    def unit_name(self, energies: str | None) -> str:
        return "K" * bool(energies)


@dataclass(frozen=True)
class Isothermal(Path):
    """A path at one temperature."""

    temperature: float

    def temperatures(self, values: Any) -> Any:
        return np.full(np.shape(values), self.temperature)


@dataclass(frozen=True)
class Field(Isothermal):
    energy_unit: float = 1.0  # as in `ModelSpec`

    parameter, name, symbol, plural, coordinate = "field", "field", "h", "fields", "magnetisation"
    recorded = "zero_field_energy", "zero_field_energy_squared", "zero_field_energy_magnetization"

    def at(self, values: Any) -> Places:
        return Places(-values / (self.energy_unit * self.temperature))

    def values_at(self, tilts: Any) -> Any:
        return 0.0 - tilts * (self.energy_unit * self.temperature)

    def unit_name(self, energies: str | None) -> str:
        return energies or ""

    def hottest(self, values: Floats) -> int:
        """A strong field wipes out any pattern."""
        return 0 if -values[0] > values[-1] else len(values) - 1


@dataclass(frozen=True)
class Umbrella(Isothermal):
    stiffness: float  # κ
    period: float | None = None

    parameter, name, symbol, plural, coordinate = "umbrella", "centre", "centre", "windows", "coordinate"
    recorded = ("unbiased_energy",)

    @property
    def unit(self) -> float:
        """Of the coordinate in runs and their files. Bins, which are powers of two wide, then fit a period exactly."""
        return self.period or 1.0

    @property
    def _reduced(self) -> float:
        return self.stiffness * self.unit**2 / self.temperature

    def at(self, values: Any) -> Places:
        return Places(-self._reduced * values / self.unit, self._reduced, bool(self.period))

    def values_at(self, tilts: Any) -> Any:
        return 0.0 - tilts * self.unit / self._reduced

    def unit_tilt(self, values: Any) -> Any:
        return np.full(np.shape(values), self._reduced**0.5)

    def hottest(self, values: Floats) -> None:
        return None


@dataclass(frozen=True)
class Power(Path):
    """From the prior, at β = 0, to the posterior at β = 1."""

    parameter, name, symbol, plural, coordinate = "beta", "beta", "beta", "betas", "log-likelihood"

    def at(self, values: Any) -> Places:
        return Places(1.0 * values)

    def values_at(self, tilts: Any) -> Any:
        return tilts

    def temperatures(self, values: Any) -> Any:
        with np.errstate(divide="ignore"):
            return 1 / values

    def hottest(self, values: Floats) -> int:
        return 0
