"""Ladders with equal acceptance along any path, from pilots.

If the coordinate is Gaussian with deviation σ, rungs whose tilts differ by Δ are a *distance* d = σΔ apart, and swap
with probability erfc(d/2).
"""

import math

import numpy as np
import scipy

from mpt.errors import InputError
from mpt.kernels.arrays import Floats
from mpt.ladders.curve import running_sum
from mpt.ladders.other_paths import IsothermalSpec, PowerSpec
from mpt.ladders.path import Path
from mpt.ladders.pilot import PilotRequest, PilotResult, Pilots
from mpt.ladders.spacing import equalise, rounded
from mpt.ladders.spec import MAX_RUNGS, LadderTable

ACCEPTANCE = 0.5  # by default; it gives the most round trips for the work (Syed et al. 2022)
_SURVEYED_RUNGS = (32, 256)
_SURVEYS, _POLISHES = 4, 2

Rungs = tuple[Floats, Floats | None]  # the parameter's values, and each pair's predicted acceptance


def distance(acceptance: Floats | float) -> Floats:
    return 2 * scipy.special.erfcinv(acceptance)


def count_for(spec: LadderTable, length: float) -> int:
    """Of rungs, on a path whose distances add up to this."""
    count = spec.rungs or max(math.ceil(length / distance(spec.acceptance or ACCEPTANCE)), 1) + 1
    if count > MAX_RUNGS:
        raise InputError(f"the ladder would need {count:,} rungs, and the limit is {MAX_RUNGS}; give a narrower range")
    return count


def isothermal_rungs(spec: IsothermalSpec, path: Path, bound: int) -> Pilots[Rungs]:
    """The pilots make about `bound` sweeps at most."""
    if spec.values is not None:
        return np.sort(spec.values), None
    ends = path.at(np.array(spec.limits))
    if spec.method == "linear" and (spec.rungs or ends.stiffness):  # on level ground, a window's σ is known
        return spec.spaced(count_for(spec, np.ptp(ends.tilts) / math.sqrt(ends.stiffness or 1))), None
    grid, lengths = yield from _survey(spec, path, min(max(bound // 50, 50), 200))
    if spec.method == "linear":  # the pair where the path is steepest decides
        values = spec.spaced(count_for(spec, (np.diff(lengths) / np.diff(grid)).max() * np.ptp(grid)))
        return values, scipy.special.erfc(np.diff(np.interp(values, grid, lengths)) / 2)
    positions = np.linspace(0, lengths[-1], count_for(spec, lengths[-1]))
    distances, sweeps = np.diff(positions), min(bound // 5, 10_000)
    for _ in range(_POLISHES if len(positions) > 2 else 0):  # few coordinates are really Gaussian
        result = yield PilotRequest(rounded(np.interp(positions, lengths, grid)), sweeps // 4, sweeps, True)
        seen = np.array(result.acceptance)
        distances = np.where(seen > 0.05, distance(seen.clip(0.05, 0.99)), np.maximum(np.diff(positions), 2.8))
        positions += 0.7 * (equalise(positions, distances, len(positions)) - positions)
    return np.interp(positions, lengths, grid), np.full(len(distances), math.erfc(distances.mean() / 2))


def _survey(spec: IsothermalSpec, path: Path, sweeps: int) -> Pilots[tuple[Floats, Floats]]:
    """Places along the path, closer where it is steep, and the distance to each."""
    grid = spec.spaced(_SURVEYED_RUNGS[0])
    for stage in range(_SURVEYS):
        result = yield PilotRequest(rounded(grid), sweeps << stage >> 1, sweeps << stage, True)
        grid, distances = np.array(result.values), _distances(path, result) + 1e-6
        if stage < _SURVEYS - 1:
            shares = 3 * distances / distances.sum() + np.diff(grid) / np.ptp(grid)
            grid = equalise(grid, shares, int(np.clip(1.5 * distances.sum(), *_SURVEYED_RUNGS)))
    return grid, running_sum(distances)


def _distances(path: Path, result: PilotResult) -> Floats:
    """A jump between two rungs shows in their means, though in neither's deviation."""
    steps, deviation = abs(np.diff(path.at(np.array(result.values)).tilts)), np.sqrt(result.variance)
    errors = np.nan_to_num(result.energy_error)
    jumps = np.maximum(abs(np.diff(result.energy)) - 2 * np.hypot(errors[1:], errors[:-1]), 0)
    return np.maximum(steps * (deviation[1:] + deviation[:-1]) / 2, np.sqrt(steps * jumps))


def log_z(path: Path, values: Floats, bound: int) -> Pilots[Floats]:
    """At these rungs, up to a constant: its slope in the tilt is minus the mean of the coordinate."""
    fine = rounded(np.interp(np.arange(4 * len(values) - 3) / 4, np.arange(len(values)), values))
    result = yield PilotRequest(fine, min(bound // 16, 1000), min(bound // 4, 4000), True)
    places, mean = path.at(fine), np.array(result.energy)
    integral = -running_sum(np.diff(places.tilts) * (mean[1:] + mean[:-1]) / 2)
    return (integral - (places.tilts**2 / (2 * places.stiffness) if places.stiffness else 0))[::4]


def annealed_rungs(spec: PowerSpec) -> Pilots[Rungs]:
    """A posterior's pilot anneals from the prior, and stops at the request's values and wherever else it must."""
    values = np.sort(spec.values or (0.0, 1.0))
    result = yield PilotRequest(rounded(values), 0, 0, True)
    if spec.count != "auto":
        values = equalise(np.array(result.values), distance(np.clip(result.acceptance, 1e-9, 0.999)), spec.count)
        result = yield PilotRequest(rounded(values), 0, 0, True)
    if not spec.rungs:
        return np.array(result.values), np.array(result.acceptance)
    lengths = running_sum(distance(np.clip(result.acceptance, 1e-9, 1)))
    return values, scipy.special.erfc(np.diff(np.interp(values, result.values, lengths)) / 2)
