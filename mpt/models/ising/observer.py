"""From a row of bits to the columns that `Observed` names."""

import math
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Words
from mpt.kernels.cache import inline
from mpt.kernels.step import Known
from mpt.lattices.waves import WAVE_SCALE
from mpt.models.ising.kernel import Kernel
from mpt.models.ising.sums import Waves, Weights, count_down, wave_sum


class Observer(NamedTuple):
    """For one sample on one kernel."""

    signed: bool
    sites: int
    spins: int  # the sites that are not empty
    words: int
    present: Words  # a row with their bits set; no words if there is no dilution
    cleared: Words  # room for a row
    short: Known  # whether a row is shorter than a vector
    windowed: Known  # whether any wave is summed by windows
    waves: Known
    plain: Known  # so many of them make the order parameter; the rest are for ξ
    weights: Weights
    totals: Floats


def observer_for(kernel: Kernel, signed: bool, waves: Waves, present: Array | None) -> Observer:
    sites, row = len(kernel.position), np.zeros(0, np.uint64) if present is None else kernel.to_row(present)
    spins = sites if present is None else int(np.count_nonzero(present))
    totals = waves.totals(None if present is None else present.astype(bool))
    known = map(Known, (waves.short, len(waves.weights.windows) > 0, len(totals), waves.plain))
    return Observer._make((signed, sites, spins, kernel.words, row, row.copy(), *known, waves.weights, totals))


@inline
def without_empty(row: Words, observer: Observer) -> Words:
    """A kernel may leave anything in the bit of an empty site."""
    for word in range(len(observer.present)):
        observer.cleared[word] = row[word] & observer.present[word]
    return observer.cleared if len(observer.present) else row


@inline
def observe(row: Words, observer: Observer, values: Floats, column: int) -> tuple[int, float, float]:
    """Write from `column` on. Returns the sum of the spins, and the two parts of the last wave's amplitude."""
    down, size = count_down(row, observer.words, observer.short), float(WAVE_SCALE * observer.sites)
    total = observer.spins - 2 * down
    mean = total / observer.sites
    if observer.signed:
        values[column] = mean
        column += 1
    column = _moments(abs(mean), mean * mean, values, column)
    cosine = sine = squares = 0.0
    for wave in range(observer.waves):
        cosine, sine = wave_sum(row, observer.short, observer.windowed, down, observer.weights, observer.totals, wave)
        if wave >= observer.plain:
            squares += cosine * cosine + sine * sine
            continue
        squares += (cosine / size) ** 2 + (sine / size) ** 2
        if wave == observer.plain - 1:
            column, squares = _moments(math.sqrt(squares), squares, values, column), 0.0
    if observer.waves > observer.plain:
        values[column] = squares / (size * size)
    return total, cosine / size, sine / size


@inline
def _moments(size: float, squared: float, values: Floats, column: int) -> int:
    values[column], values[column + 1], values[column + 2] = size, squared, squared * squared
    return column + 3
