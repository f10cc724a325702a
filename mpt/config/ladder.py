"""The `[ladder]` table."""

from typing import Literal

from mpt.config.table import Table


class LadderSpec(Table):
    method: Literal["cei", "balanced", "feedback", "geometric", "linear"] = "cei"
    t_min: float | None = None
    t_max: float | None = None
    count: int | Literal["auto"] = "auto"
    heat_capacity: str | None = None
    temperatures: tuple[float, ...] | None = None
    pilot_size: int | tuple[int, ...] | None = None
