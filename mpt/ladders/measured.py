"""Curves through measured points, which may be unordered, repeated and noisy."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import scipy  # which loads its parts on first use

from mpt.errors import InputError
from mpt.kernels.arrays import Array, Floats
from mpt.ladders.curve import Curve, from_function, from_moments

_COVER = 1e-6  # Printed temperatures are rounded: this much of a gap is no extrapolation.
_MAX_KNOTS = 10_000
_SMOOTHED_POINTS = 100
_LARGEST_NOISE = 0.25  # A fall in energy beyond this share of its whole range is no noise.

Blame = Callable[[int | None, str], InputError]  # The error for one point, by its index, or for all.


def heat_capacity_curve(
    temperatures: Floats, values: Floats, t_min: float, t_max: float, blame: Blame, transitions: Iterable[float] = ()
) -> Curve:
    """C may have a cusp or a jump at each of `transitions`, which are temperatures of points."""
    if (negative := _needed(temperatures, t_min, t_max, blame) & (values < 0)).any():
        point = int(negative.argmax())
        raise blame(point, f"the heat capacity at T = {temperatures[point]:g} is negative, {values[point]:.6g}")
    temperatures, values = temperatures[values >= 0], values[values >= 0]
    if len(temperatures) > _MAX_KNOTS:
        needed = _needed(temperatures, t_min, t_max, blame)
        temperatures, values = temperatures[needed], values[needed]
    low, high = temperatures.min(), temperatures.max()
    bounds = np.intersect1d([low, *transitions, high], temperatures)
    phases = [_phase(temperatures, values, start, end) for start, end in pairwise(bounds)]

    def heat_capacity(points: Floats) -> Floats:
        phase = np.searchsorted(bounds[1:-1], points)
        return np.piecewise(points, [phase == index for index in range(len(phases))], phases)

    return _through(heat_capacity, np.unique(np.concatenate([phase.x for phase in phases])), t_min, t_max)


def _phase(temperatures: Floats, values: Floats, start: float, end: float) -> Any:
    """The interpolant between two transitions. Of a transition's two rows, it takes the one on its side."""
    own = (temperatures >= start) & (temperatures <= end)
    rows = np.flatnonzero(own)
    for bound in {start, end} - {temperatures.min(), temperatures.max()}:
        pair = np.flatnonzero(temperatures == bound)
        if len(pair) == 2:
            own[pair[np.abs(pair - rows.mean()).argmax()]] = False
    return scipy.interpolate.PchipInterpolator(*_thin(*_average(temperatures[own], values[own]), _MAX_KNOTS))


def energy_curve(temperatures: Floats, energy: Floats, t_min: float, t_max: float, blame: Blame) -> Curve:
    """C = dE/dT. Energies that don't rise throughout are smoothed first."""
    needed = _needed(temperatures, t_min, t_max, blame)
    knots, means = _average(temperatures[needed], energy[needed])
    noisy = np.any(np.diff(means) < 0)
    knots, means = _thin(knots, means, _SMOOTHED_POINTS if noisy else _MAX_KNOTS)
    if noisy:
        smooth = _smooth(knots, means)
        fall = np.maximum.accumulate(smooth) - smooth
        if fall.max() > _LARGEST_NOISE * np.ptp(smooth):
            point = int(np.abs(temperatures - knots[fall.argmax()]).argmin())
            raise blame(point, f"the energy falls up to T = {temperatures[point]:g}: a negative heat capacity")
        means = (np.maximum.accumulate(smooth) + np.minimum.accumulate(smooth[::-1])[::-1]) / 2
    return _through(scipy.interpolate.PchipInterpolator(knots, means).derivative(), knots, t_min, t_max)


def moments_curve(temperatures: Floats, moments: Floats, t_min: float, t_max: float, blame: Blame) -> Curve:
    """From rows of mean energy, its error and heat capacity, which together bridge wide gaps."""
    needed = _needed(temperatures, t_min, t_max, blame) & (temperatures > 0)
    averaged = [_average(temperatures[needed], column) for column in moments[needed].T]
    knots = averaged[0][0]
    if len(knots) < 2:
        raise blame(None, "needs at least two positive temperatures")
    curve = from_moments(knots, *(means for _, means in averaged))
    return _through(curve.heat_capacity, knots, t_min, t_max)


def _through(function: Callable[[Floats], Floats], knots: Floats, t_min: float, t_max: float) -> Curve:
    return from_function(lambda t: np.maximum(function(t.clip(knots[0], knots[-1])), 0), t_min, t_max, knots)


def _needed(temperatures: Floats, t_min: float, t_max: float, blame: Blame) -> Array:
    """Which points lie in the range or are its nearest neighbours."""
    if len(temperatures) < 2 or np.ptp(temperatures) == 0:
        raise blame(None, "needs values at two temperatures or more")
    low, high = temperatures.min(), temperatures.max()
    if low < 0:
        raise blame(int(temperatures.argmin()), f"the temperature {low:g} is negative; it must be absolute")
    if t_min < low * (1 - _COVER) or t_max > high * (1 + _COVER) or t_max <= low or t_min >= high:
        raise blame(None, f"covers T = {low:.7g} to {high:.7g}, and the ladder needs {t_min:.7g} to {t_max:.7g}")
    below = temperatures[temperatures <= t_min].max(initial=low)
    above = temperatures[temperatures >= t_max].min(initial=high)
    return (temperatures >= below) & (temperatures <= above)


def _average(temperatures: Floats, values: Floats) -> tuple[Floats, Floats]:
    knots, group = np.unique(temperatures, return_inverse=True)
    return knots, np.bincount(group, values) / np.bincount(group)


def _thin(knots: Floats, values: Floats, count: int) -> tuple[Floats, Floats]:
    """Average runs of neighbouring points down to `count`, keeping the range."""
    if len(knots) <= count:
        return knots, values
    group = np.arange(len(knots)) * count // len(knots)
    centres, means = (np.bincount(group, column) / np.bincount(group) for column in (knots, values))
    for end, inner in ((0, 1), (-1, -2)):
        means[end] += (knots[end] - centres[end]) * (means[inner] - means[end]) / (centres[inner] - centres[end])
        centres[end] = knots[end]
    return centres, means


def _smooth(knots: Floats, values: Floats) -> Floats:
    """Straight-line fits over about a seventh of the points, around each."""
    width = max(len(knots) / 28, 0.5)
    index = np.arange(len(knots))
    weights = np.exp(-0.5 * ((index[:, None] - index) / width) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    offsets = knots - (weights @ knots)[:, None]
    slopes = (weights * offsets) @ values / ((weights * offsets**2).sum(axis=1) + 1e-300)
    return weights @ values + slopes * offsets.diagonal()
