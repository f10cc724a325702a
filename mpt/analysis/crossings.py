"""Where a dimensionless ratio's curves for two sizes cross."""

from dataclasses import dataclass

import numpy as np
import scipy  # which loads its parts on first use

from mpt.analysis.jackknife import Estimate
from mpt.analysis.peaks import subdivided
from mpt.analysis.sizes import Size
from mpt.kernels.arrays import Floats

_APART = 2  # standard errors by which two curves must differ on each side of their crossing


@dataclass(frozen=True)
class Crossing:
    observable: str
    sites: list[int]  # of the two systems
    temperature: Estimate
    value: float


def _interpolated(size: Size, name: str, grid: Floats) -> Estimate:
    estimate, temperatures = size.estimate(name), size.curves.temperatures
    known = np.isfinite(estimate.mean)
    if known.sum() < 2:
        return Estimate(grid * np.nan, grid * np.nan)
    mean = scipy.interpolate.PchipInterpolator(temperatures[known], estimate.mean[known], extrapolate=False)(grid)
    return Estimate(mean, np.interp(grid, temperatures, estimate.error))


def find_crossing(name: str, small: Size, large: Size) -> Crossing | None:
    """Where the larger system's curve goes from above the smaller's to below it."""
    grid = subdivided(np.union1d(small.curves.temperatures, large.curves.temperatures), 4)
    first, second = _interpolated(small, name, grid), _interpolated(large, name, grid)
    difference, error = second.mean - first.mean, np.hypot(first.error, second.error)
    z = np.nan_to_num(difference / error, posinf=0, neginf=0)
    # Noise makes further crossings where the curves have merged. The true one best splits the signs.
    below = int(np.cumsum(z.clip(-10, 10)).argmax())
    if not (z[: below + 1].max() > _APART and z[below:].min() < -_APART):
        return None
    above = below + int(np.argmax(z[below:] < 0))
    slope = (difference[above] - difference[below]) / (grid[above] - grid[below])
    temperature = grid[below] - difference[below] / slope
    # A slope between close points is noisy, so take it across the range where the curves agree.
    left = np.flatnonzero(z[: below + 1] > _APART)[-1]
    right = below + int(np.argmax(z[below:] < -_APART))
    slope = (difference[right] - difference[left]) / (grid[right] - grid[left])
    trusted = np.array(small.trusted_at(name, temperature) and large.trusted_at(name, temperature))
    estimate = Estimate(temperature, abs(np.interp(temperature, grid, error) / slope)).trusted_where(trusted)
    return Crossing(name, [small.result.sites, large.result.sites], estimate, np.interp(temperature, grid, first.mean))
