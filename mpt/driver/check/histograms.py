"""The ratio of energy histograms at two temperatures.

Under Boltzmann's law ln(P_cold(E) / P_hot(E)) is a straight line of slope β_hot − β_cold, whatever the
density of states. Logistic regression fits that line with no choice of bins.
"""

import numpy as np
from scipy.special import expit

from mpt.analysis.drift import find_drift
from mpt.kernels.arrays import Floats

_MAX_SCATTER = 0.05  # of the variance, between replicas: each has seen about 20 independent energies
_MIN_EXCITED = 0.02  # the share of energies that differ from the commonest


def is_settled(energies: Floats) -> bool:
    """Whether replicas, one to a row, have reached the same distribution and sampled it well."""
    if np.mean(energies != np.median(energies)) < _MIN_EXCITED:
        return False
    sums = np.column_stack([np.ones(energies.shape[1]), energies.mean(axis=0)])  # as those of one rung
    drift = find_drift(sums[:, None], centre=np.zeros(1))
    return not drift.early.any() and bool(energies.mean(axis=1).var() < _MAX_SCATTER * energies.var())


def log_ratio_slope(cold: Floats, hot: Floats) -> tuple[float, float]:
    """The slope and its standard error, from the scatter between independent replicas (rows)."""
    energies = np.concatenate([cold, hot])
    scale = energies.std()
    x = (energies - energies.mean()) / scale
    is_cold = (np.arange(len(x)) < len(cold))[:, None]
    line = np.zeros(2)
    for _ in range(30):  # Newton's method
        chance = expit(line[0] + line[1] * x)
        misses, weights = is_cold - chance, chance * (1 - chance)
        scores = np.stack([misses.sum(axis=1), (misses * x).sum(axis=1)], axis=1)
        moments = [weights.sum(), (weights * x).sum(), (weights * x * x).sum()]
        inverse = np.linalg.pinv([moments[:2], moments[1:]])
        change = inverse @ scores.sum(axis=0)
        line += change
        if np.abs(change).max() < 1e-6:
            break
    pulls = scores @ inverse[1]  # how far each replica moves the slope
    variance = sum(len(part) * part.var(ddof=1) for part in np.split(pulls, [len(cold)]))
    return float(line[1] / scale), float(np.sqrt(variance) / scale)
