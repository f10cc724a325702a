"""Error bars from leaving out one block at a time.

An array of *rows* holds a quantity computed from all the data, then again without each block in turn.
"""

from dataclasses import dataclass

import numpy as np

from mpt.kernels.arrays import Array, Floats

BLOCKS = 128  # enough to fix an error to 6%; finer blocks only hide slow, weak correlations in noise
MIN_INDEPENDENT = 16  # a series worth fewer independent blocks cannot tell its own correlation time
ROUNDING = 1e-13


@dataclass(frozen=True)
class Estimate:
    """Values with their standard errors. NaN stands for what the data cannot give."""

    mean: Floats
    error: Floats

    def trusted_where(self, trusted: Array) -> "Estimate":
        """With no error elsewhere. `trusted` follows the first axis."""
        return Estimate(self.mean, np.where(trusted, self.error.T, np.nan).T)


def merged(blocks: Floats, count: int) -> Floats:
    """Neighbouring blocks added up, along the first axis, until at most `count` are left."""
    if len(blocks) <= count:
        return blocks
    return np.add.reduceat(blocks, np.arange(count) * len(blocks) // count)


def leave_one_out(blocks: Floats) -> Floats:
    """The rows of a sum over blocks."""
    total = blocks.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - blocks])


def correlation_factor(series: Floats) -> Floats:
    """How many blocks of a centred series count as one: 1 + 2 * (the sum of its autocorrelations).

    The sum stops where a pair of lags is no longer positive (Geyer, Stat. Sci. 7, 473). Blocks whose
    neighbours are within one standard deviation of independent are long enough as they are.
    """
    count = len(series)
    if count < 4:
        return np.ones(series.shape[1:])
    power = abs(np.fft.rfft(series, 2 * count, axis=0)) ** 2
    covariance = np.fft.irfft(power, axis=0)[: count // 2 * 2]
    correlation = covariance / np.where(covariance[0] > 0, covariance[0], np.inf)
    pairs = np.minimum.accumulate(correlation[::2] + correlation[1::2]).clip(min=0)
    lags = 4 * np.count_nonzero(pairs, axis=0) - 1
    # Centring took the mean's variance out of every lag.
    factor = (2 * pairs.sum(axis=0) - 1) * (1 + lags / count)
    return np.where(correlation[1] > count**-0.5, factor.clip(min=1), 1.0)


def skewness(series: Floats) -> Floats:
    """Of a centred series; 0 for a constant one."""
    series = series / np.maximum(abs(series).max(axis=0), np.finfo(float).tiny)
    squares = series**2
    return (squares * series).mean(axis=0) / np.maximum(squares.mean(axis=0), 1 / len(series)) ** 1.5


def jackknife(rows: Floats, in_time: bool = True) -> Estimate:
    """Blocks `in_time` follow each other and may be correlated; others, such as samples, are independent."""
    count = len(rows) - 1
    mean = np.where(np.isfinite(rows[0]), rows[0], np.nan)
    if count < 2:
        return Estimate(mean, np.full_like(mean, np.nan))
    shifts = rows[1:] - mean
    shifts -= shifts.mean(axis=0)
    shifts *= abs(shifts).max(axis=0) > ROUNDING / 10 * abs(mean)
    factor = correlation_factor(shifts) if in_time else np.ones_like(mean)
    error = np.sqrt((shifts**2).sum(axis=0) * factor * (count - 1) / count)
    if in_time:
        # An estimate that rests on a few rare excursions scatters more than they show.
        error = error * np.minimum(1 + (4 * skewness(shifts) ** 2 * factor / count) ** 2, 2)
    return Estimate(mean, np.where(np.isfinite(error), error, np.nan))
