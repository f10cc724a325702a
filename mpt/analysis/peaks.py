"""The maxima of the heat capacity and the susceptibilities, by reweighting."""

from dataclasses import dataclass

import numpy as np

from mpt.analysis.jackknife import Estimate, jackknife
from mpt.analysis.quantities import RESPONSES, Means, thermal
from mpt.analysis.reweighting import Reweighter
from mpt.kernels.arrays import Array, Floats
from mpt.models.base import System

_SUBDIVISIONS = 4  # of the first search, between two rungs
_ZOOMED = 41
_PEAK_FALL = 4  # standard errors by which a curve must fall on each side of its peak


@dataclass(frozen=True)
class Peak:
    temperature: Estimate
    height: Estimate
    value: Estimate  # of the parameter

    def trusted_where(self, trusted: Array) -> "Peak":
        return Peak(*(estimate.trusted_where(trusted) for estimate in vars(self).values()))


def subdivided(ladder: Floats, steps: int) -> Floats:
    return np.interp(np.arange((len(ladder) - 1) * steps + 1) / steps, np.arange(len(ladder)), ladder)


def find_peaks(reweighter: Reweighter, system: System) -> dict[str, Peak]:
    """The highest point of each curve, if that is no noise and lies inside a range that the histograms cover."""

    def curves(values: Floats, errors: bool = False) -> Means:
        return thermal(reweighter.moments(values, errors), values, system, reweighter.path)

    grid = subdivided(reweighter.ladder, _SUBDIVISIONS)
    supported, coarse = reweighter.supports(grid), curves(grid)
    peaks = {}
    for name in RESPONSES:
        if name not in coarse or name in system.observables:
            continue
        best = int(np.where(supported, coarse[name][0], -np.inf).argmax())
        if not (0 < best < len(grid) - 1 and supported[best - 1 : best + 2].all()):
            continue
        fine, step = np.linspace(grid[best - 1], grid[best + 1], _ZOOMED, retstep=True)
        centre = fine[curves(fine)[name][0].argmax()]
        heights = np.where(supported, coarse[name][0], np.inf)
        valleys = grid[[heights[:best].argmin(), best + heights[best:].argmin()]]
        left, middle, right, *lows = curves(np.r_[centre + step * np.array([-1, 0, 1]), valleys], errors=True)[name].T
        falls = jackknife((middle - np.array(lows)).T)
        if not (falls.mean > _PEAK_FALL * falls.error).all():
            continue
        shift = (left - right) / (2 * (left + right - 2 * middle))
        position, height = centre + shift * step, middle + (right - left) * shift / 4
        peaks[name] = Peak(*map(jackknife, (reweighter.path.temperatures(position), height, position)))
    return peaks
