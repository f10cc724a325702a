"""The `[ladder]` table."""

from itertools import pairwise
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import fields

from mpt.errors import InputError
from mpt.files.spec import Spec
from mpt.ladders.path import Path, Temperature

MAX_RUNGS = 4096
TEMPERATURE_LIMITS = (1e-30, 1e30)
NAMED_SOURCES = ("exact", "onsager", "pilot")
TABLE_KEYS = ("temperature_column", "value_column", "rows", "quantity", "units", "scale", "kinetic_dof")


class LadderTable(Spec, frozen=True, kw_only=True):
    """What ladders along all paths share."""

    parameter: Any
    count: int | Literal["auto"] = "auto"
    acceptance: float | None = None
    pilot_sweeps: Annotated[int, Meta(ge=1000)] | None = None

    @property
    def listed(self) -> tuple[float, ...] | None:
        """The rungs, if the input gives each."""
        raise NotImplementedError

    @property
    def limits(self) -> tuple[float, float]:
        """The parameter's lowest and highest value."""
        raise NotImplementedError

    def path(self, energy_unit: float) -> Path:
        raise NotImplementedError

    @property
    def rungs(self) -> int | None:
        """None if their number is automatic."""
        return len(self.listed or ()) or (None if self.count == "auto" else self.count)

    @property
    def table_file(self) -> str | None:
        return None

    @property
    def piloted_size(self) -> int | tuple[int, ...] | None:
        """Of the smaller lattice that the pilots run on."""
        return None

    def _check_count(self, listing: str) -> None:
        if self.count != "auto" and not 2 <= self.count <= MAX_RUNGS:
            hint = f"; for one {listing[:-1]}, list it in ladder.{listing}" if self.count == 1 else ""
            raise InputError(f"ladder.count must be from 2 to {MAX_RUNGS}, not {self.count}{hint}")
        if self.acceptance is not None:
            if not 0 < self.acceptance < 1:
                raise InputError(f"ladder.acceptance must lie between 0 and 1, not {self.acceptance:g}")
            if self.count != "auto":
                raise InputError("ladder.acceptance picks the count: give it or ladder.count, not both")

    def _check_listed(self, listing: str, *others: str) -> None:
        """The key `listing` has the rungs, and leaves no room for these others."""
        values, defaults = self.listed or (), {field.name: field.default for field in fields(self)}
        for key in (*others, "count", "acceptance"):
            if getattr(self, key) != defaults[key]:
                raise InputError(f"ladder.{listing} is the whole ladder: leave out ladder.{key}")
        if not 1 <= len(values) <= MAX_RUNGS:
            raise InputError(f"ladder.{listing} must have 1 to {MAX_RUNGS} entries, not {len(values)}")
        for lower, higher in pairwise(sorted(values)):
            if float(f"{lower:.10g}") == float(f"{higher:.10g}"):
                raise InputError(f"ladder.{listing} repeats {lower:.10g}")


class LadderSpec(LadderTable, frozen=True, kw_only=True):
    """Of temperatures."""

    parameter: Literal["temperature"] = "temperature"
    method: Literal["cei", "balanced", "feedback", "geometric", "linear"] = "cei"
    t_min: float | None = None
    t_max: float | None = None
    heat_capacity: str | None = None
    temperatures: tuple[float, ...] | None = None
    pilot_size: int | tuple[int, ...] | None = None
    temperature_column: Annotated[int, Meta(ge=1)] | str | None = None
    value_column: Annotated[int, Meta(ge=1)] | str | None = None
    rows: str | None = None
    quantity: Literal["heat-capacity", "energy"] | None = None
    units: str | None = None
    scale: Annotated[float, Meta(gt=0, lt=1e30)] | None = None
    kinetic_dof: Annotated[float, Meta(ge=0)] | None = None

    def __post_init__(self) -> None:
        if self.temperatures is None:
            self._check_range()
            self._check_count("temperatures")
        else:
            self._check_listed("temperatures", "method", "t_min", "t_max")
            for temperature in self.temperatures:
                check_temperature(temperature, "each of ladder.temperatures")
        self._check_source()

    @property
    def listed(self) -> tuple[float, ...] | None:
        return self.temperatures

    def path(self, energy_unit: float) -> Path:
        return Temperature()

    @property
    def table_file(self) -> str | None:
        return self.heat_capacity if self.source == "table" else None

    @property
    def piloted_size(self) -> int | tuple[int, ...] | None:
        return self.pilot_size

    @property
    def source(self) -> str | None:
        """One of NAMED_SOURCES, "table", or None where the input leaves the choice open."""
        if self.heat_capacity is None:
            return None if self.pilot_size is None else "pilot"
        name = self.heat_capacity.lower()
        return name if name in NAMED_SOURCES else "table"

    @property
    def limits(self) -> tuple[float, float]:
        if self.temperatures is not None:
            return min(self.temperatures), max(self.temperatures)
        if self.t_min is None or self.t_max is None:
            raise InputError("the ladder needs both ladder.t_min and ladder.t_max, or ladder.temperatures")
        return self.t_min, self.t_max

    def _check_range(self) -> None:
        t_min, t_max = self.limits
        check_temperature(t_min, "ladder.t_min")
        check_temperature(t_max, "ladder.t_max")
        if t_min >= t_max:
            raise InputError(f"ladder.t_min = {t_min:g} must be below ladder.t_max = {t_max:g}")

    def _check_source(self) -> None:
        for key in TABLE_KEYS:
            if getattr(self, key) is not None and self.source != "table":
                raise InputError(f"ladder.{key} describes a table, and ladder.heat_capacity names none")
        if self.pilot_size is not None and self.source != "pilot":
            raise InputError('ladder.pilot_size needs ladder.heat_capacity = "pilot"')


def check_temperature(temperature: float, name: str) -> None:
    low, high = TEMPERATURE_LIMITS
    if not low <= temperature <= high:
        raise InputError(f"{name} must be positive, from {low:g} to {high:g}, not {temperature:g}")
