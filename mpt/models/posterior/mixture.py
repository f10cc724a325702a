"""A mixture of ellipsoids that follows a cloud of weighted points: its modes, its ridges and its scales.

The cloud is cut in two again and again, and a cut stays if the parts would predict fresh points better than the whole.
"""

import math
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Floats
from mpt.kernels.cache import inline, jit

_MOST_CUTS = 12  # on the way to any part
_CAUTION = 1.5  # points are not independent, and the cuts are chosen to suit them
_LEAST_GAIN = 0.003  # in the mean logarithm of the density; each part slows the move
_LEAST_CUT = 0.04  # a part with less of the weight is left whole
_BINS = 24
_EVEN = 0.35  # a bonus for even cuts, which pay only further down, as along a curved ridge


class Mixture(NamedTuple):
    weights: Floats
    means: Floats  # (part, parameter)
    factors: Floats  # (part, parameter, parameter): the Cholesky factor of its covariance


def fit(points: Floats, weights: Floats) -> Mixture:
    kept = weights > 1e-6 * weights.max()
    _, parts = _best(np.ascontiguousarray(points[kept]), weights[kept] / weights[kept].sum(), _MOST_CUTS)
    return Mixture(*map(np.array, zip(*parts, strict=True)))


def _best(points: Floats, weights: Floats, cuts: int) -> tuple[float, list[tuple[float, Floats, Floats]]]:
    """The mean logarithm of the density that fresh points would have, up to a constant, and the parts."""
    dimensions = points.shape[1]
    mean, factor = np.zeros(dimensions), np.zeros((dimensions, dimensions))
    total, count, log_volume, below = _examine(points, weights, mean, factor, cuts > 0 and weights.sum() > _LEAST_CUT)
    # By Wishart's distribution, fresh points lie this much further out than those that were fitted.
    further = (count + 1) / max(count - dimensions - 2, 1)
    score = total * (math.log(total) - log_volume - _CAUTION * dimensions * (further - 1) / 2)
    if below:
        first, these = _best(points[:below], weights[:below], cuts - 1)
        second, those = _best(points[below:], weights[below:], cuts - 1)
        if first + second - _LEAST_GAIN > score:
            return first + second - _LEAST_GAIN, these + those
    return score, [(total, mean, factor * math.sqrt(min(further, 2)))]


@jit
def _examine(
    points: Floats, weights: Floats, mean: Floats, factor: Floats, cut: bool
) -> tuple[float, float, float, int]:
    """Fill in `mean` and `factor`. Returns the weight, the effective count, ln det `factor`, and a number of points.

    Those lie below a cut, and are moved to the front. There are none if too few are left to cut.
    """
    (size, dimensions), total, squares = points.shape, 0.0, 0.0
    for point in range(size):
        total, squares = total + weights[point], squares + weights[point] ** 2
        for index in range(dimensions):
            mean[index] += weights[point] * points[point, index]
    # A cut may go across any parameter, or across what is left of one once those before it are known.
    along = np.empty((size, 2 * dimensions))
    for index in range(dimensions):
        mean[index] /= total
    for point in range(size):
        for index in range(dimensions):
            along[point, index] = points[point, index] - mean[index]
            for other in range(index + 1):
                factor[index, other] += weights[point] / total * along[point, index] * along[point, other]
    log_volume, count, least = _cholesky(factor), total**2 / squares, 2 * dimensions + 3
    if not cut or count < 2 * least:
        return total, count, log_volume, 0
    for point in range(size):
        for index in range(dimensions):
            left = along[point, index]
            for other in range(index):
                left -= factor[index, other] * along[point, dimensions + other]
            along[point, dimensions + index] = left / factor[index, index]
    best, axis, place = -math.inf, 0, -math.inf
    for tried in range(2 * dimensions):
        gain, where = _best_cut(along, tried, weights, total, least)
        if gain > best:
            best, axis, place = gain, tried, where
    below = 0
    for point in range(size):
        if along[point, axis] < place:
            weights[point], weights[below] = weights[below], weights[point]
            for index in range(dimensions):
                points[point, index], points[below, index] = points[below, index], points[point, index]
            below += 1
    return total, count, log_volume, below * (below < size)


@inline
def _cholesky(matrix: Floats) -> float:
    """In place, from its lower half. Returns the logarithm of the factor's determinant."""
    log_volume = 0.0
    for row in range(len(matrix)):
        least = 1e-14 * matrix[row, row] + 1e-30  # where rounding would leave nothing
        for column in range(row + 1):
            left = matrix[row, column]
            for other in range(column):
                left -= matrix[row, other] * matrix[column, other]
            matrix[row, column] = left / matrix[column, column] if column < row else math.sqrt(max(left, least))
        log_volume += math.log(matrix[row, row])
    return log_volume


@inline
def _best_cut(along: Floats, axis: int, weights: Floats, total: float, least: int) -> tuple[float, float]:
    """What two Gaussians gain over one along this axis (Kittler and Illingworth 1986), and where they meet."""
    low, high, sums = math.inf, -math.inf, np.zeros((_BINS, 4))
    for point in range(len(weights)):
        low, high = min(low, along[point, axis]), max(high, along[point, axis])
    scale = _BINS * (1 - 1e-9) / (high - low + 1e-300)
    for point in range(len(weights)):
        place, share = (along[point, axis] - low) * scale, weights[point] / total
        own = sums[int(place)]
        own[0], own[1], own[2], own[3] = (
            own[0] + share,
            own[1] + share * place,
            own[2] + share * place**2,
            own[3] + share**2,
        )
    for edge in range(1, _BINS):
        for column in range(4):
            sums[edge, column] += sums[edge - 1, column]
    best, where, whole = -math.inf, -math.inf, sums[-1]
    for edge in range(1, _BINS):
        share, first, second, squares = sums[edge - 1]
        rest = whole[0] - share
        if share**2 > least * squares > 0 and rest**2 > least * (whole[3] - squares) > 0:
            gain = _score(share, first, second) + _score(rest, whole[1] - first, whole[2] - second)
            if gain > best:
                best, where = gain, low + edge / scale
    return best - _score(whole[0], whole[1], whole[2]), where


@inline
def _score(share: float, first: float, second: float) -> float:
    """From the sums of the powers of the place, in bins."""
    variance = max(second / share - (first / share) ** 2, 0.0) + 1 / 12
    return share * ((1 - _EVEN) * math.log(share) - math.log(variance) / 2)
