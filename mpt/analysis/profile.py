"""The free energy along the coordinate of umbrella windows."""

import math
from dataclasses import dataclass

import numpy as np

from mpt.analysis.jackknife import Estimate, jackknife
from mpt.analysis.reweighting import Reweighter
from mpt.kernels.arrays import Floats, Ints
from mpt.ladders.path import Umbrella

_POINTS_IN_A_WINDOW = 3  # at least, in one standard deviation of the narrowest
_LEAST_COUNT = 100  # measurements at a point, for an error bar


@dataclass(frozen=True)
class Profile:
    """F(c)/T = -ln P(c), counted from its value at `reference`. P is per level if `width` is zero."""

    coordinate: Floats
    free_energy: Estimate
    width: float
    reference: float


def profile_of(reweighter: Reweighter, path: Umbrella, trusted: bool) -> Profile:
    """As far as the windows reach, up to any gap between them."""
    whole, windows = reweighter.whole, reweighter.whole.moments(reweighter.rungs)
    linked = slice(np.argmax(np.append(reweighter.gaps, True)) + 1)
    means, deviations = windows.energy[linked], np.sqrt(windows.variance[linked])
    low, high = (means - deviations).min(), (means + deviations).max()
    centres, periodic = reweighter.ladder[linked] / path.unit, bool(path.period)
    if periodic and (high - low > 1 or centres[0] + 1 - centres[-1] < 1.5 * np.diff(centres).max(initial=0)):
        low, high = centres[0], centres[0] + 1 - 1e-6  # the ring is closed
    wanted = 2.0 ** math.floor(math.log2(deviations.min() / _POINTS_IN_A_WINDOW)) if deviations.all() else 0.0
    width = max(2 * reweighter.bins.width.max(), wanted)
    # Smoothing must not reach past a wall.
    inner = max(low, whole.energy[0] + 1.5 * width), min(high, whole.energy[-1] - 1.5 * width)
    if len(np.unique(whole.bin)) == len(whole.bin) or inner[1] - inner[0] < 3 * width:
        width, (positions, rows, counts) = 0.0, _by_level(reweighter, low, high, periodic)
    else:
        positions, rows, counts = _smoothed(reweighter, *inner, width, periodic)
    # The lowest point itself would more likely be one that noise has lowered.
    around = np.convolve(np.pad(rows[0], 2, "edge"), [1, 0, 0, 0, 1], "valid") if width else rows[0]
    lowest = int(
        np.where(counts >= min(_LEAST_COUNT, counts.max()), np.nan_to_num(around, nan=np.inf), np.inf).argmin()
    )
    estimate = jackknife(rows - rows[:, [lowest]]).trusted_where(trusted & (counts >= _LEAST_COUNT))
    return Profile(positions * path.unit, estimate, width * path.unit, float(positions[lowest] * path.unit))


def _by_level(reweighter: Reweighter, low: float, high: float, periodic: bool) -> tuple[Floats, Floats, Floats]:
    """The positions, the rows of -ln P, and the counts, where each bin holds one level."""
    whole, levels = reweighter.whole, np.zeros(len(reweighter.bins.edge))
    levels[whole.bin] = whole.energy - np.floor(whole.energy - low + 1e-7) * periodic
    keys = np.floor(levels / (1e-9 * (abs(levels).max() or 1.0)) + 0.25)
    _, first, level_of_bin = np.unique(keys, return_index=True, return_inverse=True)
    rows = [_log_sums(each.log_states, level_of_bin[each.bin], len(first)) for each in reweighter.densities()]
    counts, positions = np.bincount(level_of_bin[whole.bin], whole.count, len(first)), levels[first]
    shown = (counts > 0) & ((low - 1e-7 <= positions) & (positions <= high + 1e-7) | (counts >= _LEAST_COUNT))
    shown[counts.argmax()] = True
    return positions[shown], -np.array(rows)[:, shown], counts[shown].astype(float)


def _smoothed(
    reweighter: Reweighter, low: float, high: float, width: float, periodic: bool
) -> tuple[Floats, Floats, Floats]:
    """The same for P at points `width` apart, by quadratic splines. Plain cells would hold uneven numbers of levels."""
    first = math.ceil(low / width - 0.5)
    count, turn = math.floor(high / width - 0.5) - first + 1, round(1 / width) if periodic else 2**62

    def spread(coordinates: Floats) -> tuple[Ints, Floats]:
        """The three points that each counts towards, with `count` for any not shown, and its shares."""
        cell, part = np.divmod(coordinates / width, 1)
        points = (cell.astype(int) - first + np.array([[-1], [0], [1]])) % turn
        return np.minimum(points, count), np.array([(1 - part) ** 2 / 2, 0.75 - (part - 0.5) ** 2, part**2 / 2])

    def minus_log(coordinates: Floats, log_states: Floats) -> Floats:
        points, shares = spread(coordinates)
        return -_log_sums((log_states + np.log(shares)).ravel(), points.ravel(), count + 1)[:-1]

    rows = np.array([minus_log(each.energy, each.log_states) for each in reweighter.densities()])
    points, shares = spread(reweighter.whole.energy)
    counts = np.bincount(points.ravel(), (shares * reweighter.whole.count).ravel(), count + 1)[:-1]
    # Take out what the spline's own breadth adds on a slope or in a bend.
    slope = np.gradient(rows, axis=1, edge_order=2)
    rows += (slope**2 - np.gradient(slope, axis=1)) / 8 - slope**4 / 960
    return (first + np.arange(count) + 0.5) * width, rows, counts.astype(float)


def _log_sums(logs: Floats, places: Ints, count: int) -> Floats:
    sums = np.full(count, -np.inf)
    np.logaddexp.at(sums, places, logs)
    return sums
