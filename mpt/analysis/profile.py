"""The free energy along the coordinate of umbrella windows."""

import math
from dataclasses import dataclass

import numpy as np

from mpt.analysis.jackknife import Estimate, jackknife
from mpt.analysis.reweighting import Reweighter
from mpt.kernels.arrays import Floats, Ints
from mpt.ladders.path import Umbrella

_CELLS_IN_A_WINDOW = 2  # at least, in one standard deviation of the narrowest
_LEAST_COUNT = 100  # measurements in a cell, for an error bar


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
    centres = reweighter.ladder[linked] / path.unit
    if path.period and (high - low > 1 or centres[0] + 1 - centres[-1] < 1.5 * np.diff(centres).max(initial=0)):
        low, high = centres[0], centres[0] + 1  # the ring is closed
    width, positions, cell_of_bin = _cells(reweighter, low if path.period else None, deviations.min())
    rows = np.array(
        [_log_sums(each.log_states, cell_of_bin[each.bin], len(positions)) for each in reweighter.densities()]
    )
    counts = np.bincount(cell_of_bin[whole.bin], whole.count, len(positions))
    rows = -rows[:, counts > 0]
    positions, counts = positions[counts > 0], counts[counts > 0]
    if width and len(positions) > 2:  # from a cell's average of P to P at its centre
        slope = np.gradient(rows[0], positions / width)
        rows += (slope**2 - np.gradient(slope, positions / width)) / 24
    shown = (low - width / 2 <= positions) & (positions <= high + width / 2)
    shown[counts.argmax()] |= not shown.any()
    rows, positions, counts = rows[:, shown], positions[shown], counts[shown]
    # The lowest cell itself would more likely be one that noise has lowered.
    smooth = np.convolve(np.pad(rows[0], 2, "edge"), [1, 1, 0, 1, 1], "valid") if width else rows[0]
    lowest = int(np.where(counts >= min(_LEAST_COUNT, counts.max()), smooth, np.inf).argmin())
    estimate = jackknife(rows - rows[:, [lowest]]).trusted_where(trusted & (counts >= _LEAST_COUNT))
    return Profile(positions * path.unit, estimate, width * path.unit, float(positions[lowest] * path.unit))


def _cells(reweighter: Reweighter, start: float | None, deviation: float) -> tuple[float, Floats, Ints]:
    """Their width and positions, and each bin's cell. A periodic coordinate is folded into the turn from `start`."""
    bins, whole = reweighter.bins, reweighter.whole
    if len(np.unique(whole.bin)) == len(whole.bin):  # each bin holds one level
        width, middles = 0.0, np.zeros(len(bins.edge))
        middles[whole.bin] = whole.energy
    else:
        wanted = 2.0 ** math.floor(math.log2(deviation / _CELLS_IN_A_WINDOW)) if deviation else 0.0
        width = max(bins.width.max(), wanted)
        middles = (np.floor((bins.edge + bins.width / 2) / width) + 0.5) * width
    if start is not None:
        middles = middles - np.floor(middles - start + 1e-9)
    scale = width or 1e-9 * (abs(middles).max() or 1.0)
    _, first, cell_of_bin = np.unique(np.floor(middles / scale + 0.25), return_index=True, return_inverse=True)
    return width, middles[first], cell_of_bin


def _log_sums(logs: Floats, cells: Ints, count: int) -> Floats:
    sums = np.full(count, -np.inf)
    np.logaddexp.at(sums, cells, logs)
    return sums
