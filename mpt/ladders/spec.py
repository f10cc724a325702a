"""The `[ladder]` table."""

from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta

from mpt.errors import InputError
from mpt.files.spec import Spec

MAX_RUNGS = 4096
TEMPERATURE_LIMITS = (1e-30, 1e30)
NAMED_SOURCES = ("exact", "onsager", "pilot")
TABLE_KEYS = ("temperature_column", "value_column", "rows", "quantity", "units", "scale", "kinetic_dof")


class LadderSpec(Spec, frozen=True):
    method: Literal["cei", "balanced", "feedback", "geometric", "linear"] = "cei"
    t_min: float | None = None
    t_max: float | None = None
    count: int | Literal["auto"] = "auto"
    acceptance: float | None = None
    heat_capacity: str | None = None
    temperatures: tuple[float, ...] | None = None
    pilot_size: int | tuple[int, ...] | None = None
    pilot_sweeps: Annotated[int, Meta(ge=1000)] | None = None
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
            self._check_count()
        else:
            self._check_explicit(self.temperatures)
        self._check_source()

    @property
    def source(self) -> str | None:
        """One of NAMED_SOURCES, "table", or None where the input leaves the choice open."""
        if self.heat_capacity is None:
            return None if self.pilot_size is None else "pilot"
        name = self.heat_capacity.lower()
        return name if name in NAMED_SOURCES else "table"

    @property
    def limits(self) -> tuple[float, float]:
        """The coldest and the hottest temperature."""
        if self.temperatures is not None:
            return min(self.temperatures), max(self.temperatures)
        if self.t_min is None or self.t_max is None:
            raise InputError("the ladder needs both ladder.t_min and ladder.t_max, or ladder.temperatures")
        return self.t_min, self.t_max

    @property
    def rungs(self) -> int | None:
        """None if their number is automatic."""
        return len(self.temperatures or ()) or (None if self.count == "auto" else self.count)

    def _check_range(self) -> None:
        t_min, t_max = self.limits
        _check_temperature(t_min, "ladder.t_min")
        _check_temperature(t_max, "ladder.t_max")
        if t_min >= t_max:
            raise InputError(f"ladder.t_min = {t_min:g} must be below ladder.t_max = {t_max:g}")

    def _check_count(self) -> None:
        if self.count != "auto" and not 2 <= self.count <= MAX_RUNGS:
            hint = "; for one temperature, write ladder.temperatures = [T]" if self.count == 1 else ""
            raise InputError(f"ladder.count must be from 2 to {MAX_RUNGS}, not {self.count}{hint}")
        if self.acceptance is not None:
            if not 0 < self.acceptance < 1:
                raise InputError(f"ladder.acceptance must lie between 0 and 1, not {self.acceptance:g}")
            if self.count != "auto":
                raise InputError("ladder.acceptance picks the count: give it or ladder.count, not both")

    def _check_explicit(self, temperatures: tuple[float, ...]) -> None:
        defaults = {"method": "cei", "t_min": None, "t_max": None, "count": "auto", "acceptance": None}
        for key, default in defaults.items():
            if getattr(self, key) != default:
                raise InputError(f"ladder.temperatures is the whole ladder: leave out ladder.{key}")
        if not 1 <= len(temperatures) <= MAX_RUNGS:
            raise InputError(f"ladder.temperatures must have 1 to {MAX_RUNGS} entries, not {len(temperatures)}")
        for temperature in temperatures:
            _check_temperature(temperature, "each of ladder.temperatures")
        for colder, hotter in pairwise(sorted(temperatures)):
            if f"{colder:.10g}" == f"{hotter:.10g}":
                raise InputError(f"ladder.temperatures repeats {colder:.10g}")

    def _check_source(self) -> None:
        for key in TABLE_KEYS:
            if getattr(self, key) is not None and self.source != "table":
                raise InputError(f"ladder.{key} describes a table, and ladder.heat_capacity names none")
        if self.pilot_size is not None and self.source != "pilot":
            raise InputError('ladder.pilot_size needs ladder.heat_capacity = "pilot"')


def _check_temperature(temperature: float, name: str) -> None:
    low, high = TEMPERATURE_LIMITS
    if not low <= temperature <= high:
        raise InputError(f"{name} must be positive, from {low:g} to {high:g}, not {temperature:g}")
