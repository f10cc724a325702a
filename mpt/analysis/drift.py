"""Drift between logarithmic time bins: the last half of a run, the quarter before it, and so on."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import stdtrit

from mpt.analysis.jackknife import BLOCKS, correlation_factor, merged
from mpt.kernels.arrays import Array, Floats
from mpt.models.base import Shapes, column_names
from mpt.tempering.tally import COUNT, ENERGY, OBSERVABLES

FALSE_ALARMS = 1e-3  # the chance that a run in equilibrium fails one kind of test, over all its rungs
MIN_BLOCKS = 16
_MIN_FREEDOM = 6  # a last half worth fewer blocks is too short anyway, and Student's t would excuse any drift
_NOISE = 1e-11  # relative differences this small are rounding
# Their long tails would pass for drift, and they show none that the first moments miss.
_HIGHER_MOMENTS = ("_squared", "_fourth", "structure_factor")


@dataclass(frozen=True)
class Drift:
    blocks: int  # the early ones to leave out: at most half
    early: Array  # (rung,); whether any bin differs from the last half
    late: Array  # (rung,); whether the drift reaches into the last half
    shifts: Floats  # (bin, rung, column); each bin's mean less the last half's, from the latest bin back


def student_limit(tests: int, freedom: Floats | float) -> Floats:
    """The size that the largest of this many Student's t values passes with the chance `FALSE_ALARMS`."""
    return -stdtrit(freedom, FALSE_ALARMS / (2 * tests))


def watched_columns(shapes: Shapes) -> list[int]:
    """The columns of a tally's observables in which to look for drift."""
    watched = {name for name, shape in shapes.items() if shape == () and not name.endswith(_HIGHER_MOMENTS)}
    return [column for column, name in enumerate(column_names(shapes), OBSERVABLES) if name in watched - {"overlap"}]


def find_drift(sums: Floats, centre: Floats, bins: int = 0, samples: int = 1) -> Drift:
    """Test sums (block, rung, column) of the count, the energy and any observables, as one of this many samples.

    There are `bins` bins before the last half, or by default as many as fit. Several samples may be tested at once,
    along an axis before the rungs.
    """
    blocks, *_, rungs, columns = sums.shape
    if blocks < MIN_BLOCKS:
        return Drift(0, np.zeros(centre.shape, bool), np.zeros(centre.shape, bool), np.empty((0, *centre.shape, 0)))
    counts, values = sums[..., COUNT, None], sums[..., ENERGY:]
    half = blocks // 2
    stops = [half >> shift for shift in range(bins or half.bit_length())]
    late_count = counts[half:].sum(axis=0)
    late_mean = values[half:].sum(axis=0) / late_count
    residuals = values - counts * late_mean
    scale = abs(late_mean)
    scale[..., 0] += abs(centre)

    late = merged(residuals[half:], BLOCKS // 2)
    # A trend would pass for noise and hide itself, so take out a straight line.
    time = np.linspace(-1, 1, len(late)).reshape(-1, *[1] * (late.ndim - 1))
    late = late - time * (time * late).sum(axis=0) / (time**2).sum()
    factor = correlation_factor(late)
    variance = (late**2).sum(axis=0) * factor / late_count  # of a long sum, per measurement
    tests, freedom = rungs * (columns - ENERGY) * len(stops) * samples, (len(late) / factor - 1).clip(min=_MIN_FREEDOM)
    largest = abs(residuals[half:]).max(axis=0)

    found, shifts = [], []
    for stop, start in pairwise([*stops, 0]):
        count, part = counts[start:stop].sum(axis=0), residuals[start:stop]
        # A bin's own scatter keeps a few rare excitations from passing for drift.
        # Second differences leave a smooth relaxation out of that scatter.
        pieces = merged(part, MIN_BLOCKS)
        steps = np.diff(pieces, min(2, len(pieces) - 1), axis=0)
        own = np.maximum(variance * count, (steps**2).sum(axis=0) / 3 * (len(pieces) > 1))
        error = np.sqrt(own + variance * count**2 / late_count)
        excess = part.sum(axis=0) * (abs(part.sum(axis=0)) > _NOISE * scale * count)
        differs = abs(excess) > np.maximum(3 * error, 2 * largest)  # Student's limit is higher, and slow to compute
        differs[differs] = abs(excess[differs]) > student_limit(tests, freedom[differs]) * error[differs]
        found.append(differs.any(axis=-1))
        shifts.append(excess / count)
    # What is too small to see in the bin after the last drifting one may still bias the average.
    discard = max((min(2 * stop, half) for stop, bad in zip(stops, found, strict=True) if bad.any()), default=0)
    return Drift(discard, np.any(found, axis=0), found[0], np.array(shifts))
