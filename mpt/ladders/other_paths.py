"""The `[ladder]` table where the parameter is not the temperature, and the table of all parameters."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from mpt.errors import InputError, suggestion
from mpt.kernels.arrays import Floats
from mpt.ladders.path import Field, Power, Umbrella
from mpt.ladders.spec import LadderSpec, LadderTable, check_temperature

Value = Annotated[float, Meta(ge=-1e30, le=1e30)]
Positive = Annotated[float, Meta(ge=1e-30, le=1e30)]
_WHOLE_TURN = 1e-3  # ends that are a period apart to this share of it are one place; people round π


class IsothermalSpec(LadderTable, frozen=True, kw_only=True):
    temperature: float
    method: Literal["balanced", "linear"] = "balanced"
    min: Value | None = None
    max: Value | None = None
    values: tuple[Value, ...] | None = None

    def __post_init__(self) -> None:
        check_temperature(self.temperature, "ladder.temperature")
        if self.values is not None:
            self._check_listed("values", "method", "min", "max")
        elif self.min is None or self.max is None:
            raise InputError("the ladder needs both ladder.min and ladder.max, or ladder.values")
        elif self.max - self.min <= 1e-6 * (abs(self.min) + abs(self.max)):
            raise InputError(f"ladder.min = {self.min:g} must be below ladder.max = {self.max:g}")
        self._check_count("values")

    @property
    def listed(self) -> tuple[float, ...] | None:
        return self.values

    @property
    def limits(self) -> tuple[float, float]:
        return (min(self.values), max(self.values)) if self.values else (self.min or 0.0, self.max or 0.0)

    def spaced(self, count: int) -> Floats:
        """Evenly."""
        return np.linspace(*self.limits, count)


class FieldSpec(IsothermalSpec, frozen=True, kw_only=True):
    parameter: Literal["field"]

    def path(self, energy_unit: float) -> Field:
        return Field(self.temperature, energy_unit)


class UmbrellaSpec(IsothermalSpec, frozen=True, kw_only=True):
    parameter: Literal["umbrella"]
    method: Literal["balanced", "linear"] = "linear"
    stiffness: Positive
    period: Positive | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = self.limits
        if self.period and high - low > self.period * (1 + (_WHOLE_TURN if self.values is None else -1e-9)):
            raise InputError(f"the windows from {low:g} to {high:g} come round again, with period = {self.period:g}")

    def path(self, energy_unit: float) -> Umbrella:
        return Umbrella(self.temperature, self.stiffness, self.period)

    def spaced(self, count: int) -> Floats:
        low, high = self.limits
        if self.period and high - low > self.period * (1 - _WHOLE_TURN):
            return np.linspace(low, low + self.period, count, endpoint=False)
        return super().spaced(count)


class PowerSpec(LadderTable, frozen=True, kw_only=True):
    parameter: Literal["beta"] = "beta"
    values: tuple[Annotated[float, Meta(ge=0, le=1)], ...] | None = None
    pilot_points: Annotated[int, Meta(ge=256, le=10**6)] | None = None

    def __post_init__(self) -> None:
        if self.pilot_sweeps:
            raise InputError("a posterior's pilot finds its own length; ladder.pilot_points makes it more thorough")
        if self.values is not None:
            self._check_listed("values")
            if not {0, 1} <= set(self.values):
                raise InputError("ladder.values must hold 0, for the prior, and 1, for the posterior")
        self._check_count("values")

    @property
    def listed(self) -> tuple[float, ...] | None:
        return self.values

    @property
    def limits(self) -> tuple[float, float]:
        return 0.0, 1.0

    def path(self, energy_unit: float) -> Power:
        return Power()


LADDERS: dict[str, type[LadderTable]] = {
    "temperature": LadderSpec,
    "field": FieldSpec,
    "umbrella": UmbrellaSpec,
    "beta": PowerSpec,
}


def table_for(values: Mapping[str, Any], default: str) -> type[LadderTable]:
    """The kind of ladder that a `[ladder]` table names."""
    name = str(values.get("parameter", default))
    if name == "beta" and (given := values.keys() & {"t_min", "t_max", "temperatures"}):
        raise InputError(f"a posterior finds its own ladder, from the prior on; leave out ladder.{min(given)}")
    if name.lower() not in LADDERS:
        raise InputError(f"ladder.parameter = {name!r} is unknown; {suggestion(name, LADDERS)}")
    return LADDERS[name.lower()]
