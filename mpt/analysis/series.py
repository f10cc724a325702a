"""Whether a rung's series is long enough for error bars, judged by its slowest motion.

A short series understates its own correlation time, and most of all when it has missed the rare
excursions that a skewed quantity makes. The numbers here keep that from passing in about 99 runs of
100, at any length, for Ising lattices at the critical point: see docs/trust.md.
"""

from dataclasses import dataclass

import numpy as np

from mpt.analysis.drift import watched_columns
from mpt.analysis.jackknife import BLOCKS, MIN_INDEPENDENT, ROUNDING, correlation_factor, merged, skewness
from mpt.analysis.quantities import ORDERS
from mpt.kernels.arrays import Floats, Ints
from mpt.models.base import Shapes, column_names
from mpt.tempering.tally import COUNT, ENERGY, ENERGY_SQUARED, OBSERVABLES

FINE_BLOCKS = 512
_NEEDED = 32  # independent stretches, and as many more for each half unit of skewness
_MOST_NEEDED = 128
_EACH_RUN = 8  # so that many runs, each too short to leave its start, don't add up to a long one
# An order parameter this many of its deviations above zero still melts now and then, and that dominates χ.
_RARELY_MELTS, _NEEDED_IF_RARELY_MELTS = (4.5, 12), 200
_RUNGS_AT_ONCE = 64


@dataclass(frozen=True)
class Series:
    """Of one tally, by rung. The columns are the energy, its variance, and the observables."""

    count: Floats  # of measurements
    mean: Floats  # (rung, column)
    error: Floats  # (rung, column)
    adequacy: Floats  # the series' length, as a share of the length that error bars need
    slowest: list[str]


def judge_series(sums: Floats, centre: Floats, shapes: Shapes, runs: int) -> Series:
    """From the sums (block, rung, column) of this many runs in a row."""
    parts = [
        _judge(sums[:, first : first + _RUNGS_AT_ONCE], centre[first : first + _RUNGS_AT_ONCE], shapes, runs)
        for first in range(0, len(centre), _RUNGS_AT_ONCE)
    ]
    count, mean, error, adequacy, slowest = map(np.concatenate, zip(*parts, strict=True))
    names = ["energy", "heat_capacity", *column_names(shapes)]
    return Series(count, mean, error, adequacy, [names[column] for column in slowest])


def _judge(sums: Floats, centre: Floats, shapes: Shapes, runs: int) -> tuple[Floats, Floats, Floats, Floats, Ints]:
    total = sums.sum(axis=0)
    count, mean = total[:, COUNT], total / total[:, COUNT, None]
    residuals = sums - sums[..., COUNT, None] * mean
    residuals[..., ENERGY_SQUARED] -= 2 * mean[:, ENERGY, None].T * residuals[..., ENERGY]
    scale = abs(mean)
    scale[:, ENERGY] += abs(centre)
    scale[:, ENERGY_SQUARED] += ROUNDING * (10 * centre) ** 2
    residuals *= abs(residuals).max(axis=0) > 10 * ROUNDING * scale * sums[..., COUNT].max(axis=0)[:, None]
    mean[:, ENERGY_SQUARED] -= mean[:, ENERGY] ** 2
    mean[:, ENERGY] += centre

    blocks = np.count_nonzero(sums[..., COUNT], axis=0)
    needed = _NEEDED * (1 + 2 * np.fmax.reduce(abs(skewness(residuals[..., [ENERGY, *watched_columns(shapes)]])).T))
    needed = np.fmin(needed, _MOST_NEEDED)
    names = [""] * OBSERVABLES + column_names(shapes)
    for first, second, _ in ORDERS.values():
        if shapes.get(first) == shapes.get(second) == ():
            order, squared = mean[:, names.index(first)], mean[:, names.index(second)]
            height = order / np.sqrt(squared - order**2)
            needed[(_RARELY_MELTS[0] < height) & (height < _RARELY_MELTS[1])] = _NEEDED_IF_RARELY_MELTS
    # Blocks that are nearly independent can show no more than that.
    needed = np.minimum(np.maximum(needed, _EACH_RUN * runs), blocks / 2.5 if len(sums) >= FINE_BLOCKS else blocks / 4)

    factor = correlation_factor(residuals)
    # Among the many entries of an array, some are too rare to judge so strictly.
    is_number = np.array([shapes.get(name, ()) == () for name in names])
    fine = blocks[:, None] / factor / np.maximum(needed[:, None] * is_number, MIN_INDEPENDENT)
    # Longer blocks show a weak slow motion that noise hides in short ones.
    coarse = merged(residuals, BLOCKS)
    adequacy = np.minimum(fine, len(coarse) / correlation_factor(coarse) / MIN_INDEPENDENT)[:, ENERGY:]
    error = np.sqrt((residuals**2).sum(axis=0) * factor) / count[:, None]
    return count, mean[:, ENERGY:], error[:, ENERGY:], adequacy.min(axis=1), adequacy.argmin(axis=1)
