"""The entropy at a hot rung, from what is known at infinite temperature.

With Ω states, ln Z(β) = ln Ω + Σ κ_n (-β)^n / n!, where the κ_n are the energy's cumulants over all states. A model
gives the first few. The energy and its variance at the rung fix two more terms, and the last bounds the error of
the sum. That works at any size. Without cumulants, the rung must be so hot that it can be reweighted to β = 0.

Both ways first take *readings*, which a campaign averages over its samples, and then judge them.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import factorial

from mpt.analysis.reweighting import Reweighter
from mpt.kernels.arrays import Floats
from mpt.models.base import InfiniteTemperature

# By the number of cumulants: how far the rung may stray from their series, as a share of its β² term; and, in units
# of the series' own temperature, the least that is accepted and what to advise. See benchmarks/entropy.py.
_LIMITS = {2: (0.2, 2.0, 10.0), 3: (0.1, 1.3, 4.0), 4: (0.05, 1.0, 2.5)}
_REACH = 1.25  # of reweighting to β = 0, in deviations of the energy
_MIN_EFFECTIVE = 0.15  # of the rung's measurements; a Gaussian keeps exp(-_REACH²)


class Judgement(NamedTuple):
    bound: float  # on the error of the whole system's entropy, besides the noise; NaN if the rung is too cold
    hot_enough: float  # a temperature that would do instead


def readings(known: InfiniteTemperature, reweighter: Reweighter, temperatures: Floats, zero: float) -> Floats:
    """(row, temperature, reading). The first is the whole system's entropy. The reweighter counts from `zero`."""
    if not known.cumulants:
        return _reweighted(known.log_states, reweighter, temperatures)
    moments = reweighter.moments(temperatures)
    return bridged(known, temperatures, moments.energy - (known.cumulants[0] - zero), moments.variance)


def bridged(known: InfiniteTemperature, temperatures: Floats, energy: Floats, variance: Floats) -> Floats:
    """The readings, where `energy` counts from its mean at infinite temperature."""
    beta, order = 1 / temperatures, len(known.cumulants)
    n = np.arange(2, order + 1)
    terms = known.cumulants[1:] * (-beta[:, None]) ** n / factorial(n)
    heat = beta * energy
    # What the series misses of β d/dβ and β² d²/dβ² of ln Z.
    slope, curvature = -heat - terms @ n, beta**2 * variance - terms @ (n * (n - 1))
    last = (curvature - order * slope) / ((order + 1) * (order + 2))
    entropy = known.log_states + terms.sum(axis=1) + slope / (order + 1) - last + heat
    return np.stack(np.broadcast_arrays(entropy, slope, curvature, last, known.log_states, *terms.T), axis=-1)


def _reweighted(log_states: float, reweighter: Reweighter, temperatures: Floats) -> Floats:
    places = np.append(temperatures, np.inf)
    moments = reweighter.moments(places, across_gaps=True)
    assert moments.entropy is not None
    entropy = log_states + moments.entropy[:, :-1] - moments.entropy[:, -1:]
    variance = moments.variance * (moments.variance > (1e-12 * moments.energy) ** 2)
    counts = reweighter.counts_at(places)
    found = entropy, variance[:, :-1], variance[:, -1:], counts[-1] / counts[:-1]
    return np.stack(np.broadcast_arrays(*found), axis=-1)


def judge(known: InfiniteTemperature, reading: Floats, temperature: float, count: float) -> Judgement:
    """Of the readings at one temperature, from this many measurements."""
    if known.cumulants:
        return _judge_series(reading, temperature, count)
    _, variance, hottest_variance, effective = reading
    # A frozen rung has a narrow histogram too, but one that widens as it is warmed.
    steady = variance / 2 < hottest_variance < 2 * variance
    reached = steady and variance < (_REACH * temperature) ** 2 and effective > _MIN_EFFECTIVE
    return Judgement(0.0 if reached else math.nan, max(math.sqrt(variance), 2 * temperature))


def _judge_series(reading: Floats, temperature: float, count: float) -> Judgement:
    (_, slope, curvature, last, log_states), terms = abs(reading[:5]), reading[5:]
    order, scale = len(terms) + 1, 2 * terms[0]  # β² times the variance
    if not scale:  # all states have one energy
        return Judgement(0.0, temperature)
    # The series' own temperature, over this one. Below it, the rung could agree with the series by accident.
    ratios = (abs(term * math.factorial(n) / scale) ** (1 / (n - 2)) for n, term in enumerate(terms[1:], 3))
    coldness = max([math.sqrt(2 * scale * math.log(2) / log_states), *ratios])
    slope_noise, curvature_noise = math.sqrt(scale / count), scale * math.sqrt(2 / count)
    # The slope's noise matters only far above any doubt, so it can allow for a correlated series.
    stray = max(slope - 12 * slope_noise, (curvature - 3 * curvature_noise) / order, 0) / scale
    tolerance, least, safe = _LIMITS[order]
    hotter = (min(stray, 1) / (0.4 * tolerance)) ** (1 / (order - 1))
    # What lies within the noise is in the jackknife's error. Any one term of the bound could vanish by chance.
    last_noise = math.hypot(curvature_noise, order * slope_noise) / ((order + 1) * (order + 2))
    bound = max(last - last_noise, 0) + slope / (20 * (order + 1)) + scale * coldness**order / (100 * order)
    reached = least * coldness <= 1 and stray <= tolerance
    return Judgement(bound if reached else math.nan, temperature * max(safe * coldness, hotter))
