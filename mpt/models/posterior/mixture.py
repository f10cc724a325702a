"""A mixture of ellipsoids that follows a cloud of weighted points: its modes, its ridges and its scales.

The cloud is halved again and again, and a split is kept if the parts would predict fresh points better than the whole.
"""

import math
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Floats

_MOST_SPLITS = 7  # on the way to any part
_CAUTION = 1.5  # points are not independent, and the cuts are chosen to suit them


class Mixture(NamedTuple):
    weights: Floats
    means: Floats  # (part, parameter)
    factors: Floats  # (part, parameter, parameter): the Cholesky factor of its covariance


def fit(points: Floats, weights: Floats) -> Mixture:
    kept = weights > 1e-6 * weights.max()
    _, parts = _best(points[kept], weights[kept] / weights[kept].sum(), _MOST_SPLITS)
    return Mixture(*map(np.array, zip(*parts, strict=True)))


def _best(points: Floats, weights: Floats, splits: int) -> tuple[float, list[tuple[float, Floats, Floats]]]:
    """The mean logarithm of the density that fresh points would have, up to a constant, and the parts."""
    total, dimensions = weights.sum(), points.shape[1]
    mean = weights @ points / total
    centred = points - mean
    count = total**2 / (weights @ weights)
    covariance = (centred.T * weights) @ centred / total
    covariance.flat[:: dimensions + 1] += 1e-13 * covariance.diagonal() + 1e-30
    factor = np.linalg.cholesky(covariance)
    # By Wishart's distribution, fresh points lie this much further out than those that were fitted.
    further = (count + 1) / max(count - dimensions - 2, 1)
    score = total * (math.log(total) - np.log(factor.diagonal()).sum() - _CAUTION * dimensions * (further - 1) / 2)
    whole = score, [(total, mean, factor * math.sqrt(min(further, 2)))]
    least = 2 * dimensions + 3
    if not splits or count < 2 * least:
        return whole
    side = _cut(centred, weights / total, covariance, least / count)
    if side is None:
        return whole
    (first, these), (second, those) = (_best(points[half], weights[half], splits - 1) for half in (side, ~side))
    return (first + second, these + those) if first + second > score else whole


def _cut(centred: Floats, shares: Floats, covariance: Floats, least: float) -> np.ndarray | None:
    """Across the parameter or principal axis where two groups explain the most variance. Each has a `least` share."""
    variances, axes = np.linalg.eigh(covariance)
    along = np.hstack([centred / np.sqrt(covariance.diagonal()), centred @ axes / np.sqrt(abs(variances) + 1e-30)])
    order = along.argsort(axis=0)
    ordered, weights = np.take_along_axis(along, order, axis=0), shares[order]
    below, moment = weights.cumsum(axis=0)[:-1], (weights * ordered).cumsum(axis=0)[:-1]
    allowed = (abs(below - 0.5) <= 0.5 - least) & (ordered[1:] > ordered[:-1])
    if not allowed.any():
        return None
    explained = np.where(allowed, moment**2 / np.maximum(below * (1 - below), 1e-12), -1)
    place, axis = np.unravel_index(explained.argmax(), explained.shape)
    return np.asarray(along[:, axis] <= ordered[place, axis])
