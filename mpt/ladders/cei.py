"""The constant-entropy-increase ladder for callers with their own heat capacity. `spacing.py` has its equation."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from mpt.errors import InputError
from mpt.files.spec import convert
from mpt.kernels.arrays import Floats
from mpt.ladders.curve import Curve, from_function
from mpt.ladders.measured import heat_capacity_curve
from mpt.ladders.plan import choose, finish
from mpt.ladders.spec import LadderSpec


def cei_ladder(
    heat_capacity: Any,
    t_min: float,
    t_max: float,
    count: int | Literal["auto"] = "auto",
    *,
    acceptance: float | None = None,
) -> Floats:
    """Temperatures from `t_min` to `t_max` with the same increase of entropy from each to the next.

    `heat_capacity` is a function of T, or a pair of arrays (T, C) that covers the range. With a given
    `count` its units don't matter. Otherwise it must be the whole system's, in units of k_B and without
    the kinetic part, and the count follows from Eq. (4) of Sabo et al. or from the `acceptance` wanted.
    """
    values = {"t_min": t_min, "t_max": t_max, "count": count, "acceptance": acceptance}
    spec = convert(values, LadderSpec, "ladder")
    if callable(heat_capacity):
        curve = from_function(lambda temperatures: _call(heat_capacity, temperatures), *spec.limits)
    else:
        curve = _from_points(heat_capacity, *spec.limits)
    if not curve.total_entropy > 0:
        raise InputError(f"heat_capacity is zero from T = {t_min:g} to {t_max:g}")
    if spec.count != "auto":
        curve = curve.scaled(1 / curve.total_entropy)
    return finish(choose(spec, curve, scaled=True))


def _call(function: Callable[[Any], Any], temperatures: Floats) -> Floats:
    try:
        values = np.broadcast_to(np.asarray(function(temperatures), np.float64), temperatures.shape)
    except (TypeError, ValueError):
        # Written for one temperature at a time. A real fault is raised again here.
        values = np.array([function(temperature) for temperature in temperatures.tolist()], np.float64)
    if (bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))).size:
        value, temperature = values[bad[0]], temperatures[bad[0]]
        raise InputError(f"heat_capacity is {value:g} at T = {temperature:.10g}; it must be finite and not negative")
    return values


def _from_points(points: Any, t_min: float, t_max: float) -> Curve:
    def blame(index: int | None, message: str) -> InputError:
        return InputError(f"heat_capacity{'' if index is None else f', point {index}'}: {message}")

    try:
        temperatures, values = (np.asarray(column, np.float64) for column in points)
    except (TypeError, ValueError):
        raise blame(None, "must be a function of T, or a pair of arrays (T, C)") from None
    if temperatures.ndim != 1 or temperatures.shape != values.shape:
        raise blame(None, f"T and C must be flat and equally long, not {temperatures.shape} and {values.shape}")
    if not (finite := np.isfinite(temperatures) & np.isfinite(values)).all():
        raise blame(int(finite.argmin()), "not a finite number")
    return heat_capacity_curve(temperatures, values, t_min, t_max, blame)
