"""One number from several sizes, with corrections to scaling, and with the choice of fit in its error.

Observable i at length L is fitted to

    y_i(L) = p x_i(L) + a_i + b_i L^-ω,

with one p for all. For a given ω that is linear. Many such fits are averaged: see docs/scaling.md.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtrc, softmax

from mpt.analysis.jackknife import Estimate
from mpt.analysis.sizes import Size
from mpt.kernels.arrays import Floats

MIN_SIZES = 3
_OMEGAS = np.linspace(0.6, 2, 8)  # about 0.8 in three dimensions, 1.1 in their glasses, 2 on the square lattice
# In χ². Akaike's 2 would give fits of few sizes so much weight that adding a small size would widen the error.
_COST_OF_A_POINT = 5
# The standard deviation of a prior on each correction at the smallest size. A far larger one would be no correction.
_LARGE_CORRECTION = 0.5
_NOMINAL_DIMENSION = 3  # only for the range of ω, where the true one is unknown
_SHRINKAGE = 0.02  # correlations from 64 blocks are too rough to invert as they are


@dataclass(frozen=True)
class Extrapolation:
    estimate: Estimate
    quality: float  # the chance of a worse χ², in the best fit of all the observables


class _Fit(NamedTuple):
    weights: Floats  # p is the sum of the y (size, observable) times these
    prior_variance: float  # what the data leave open of the corrections
    score: float  # χ², plus the cost of the points left out
    quality: float


def extrapolate(sizes: Sequence[Size], x: Floats, y: Sequence[Floats]) -> Extrapolation:
    """`x` is (size, observable), and `y` has each size's jackknife rows (row, observable), on a relative scale."""
    lengths = np.array([size.length or size.scale ** (1 / _NOMINAL_DIMENSION) for size in sizes])
    values = np.array([rows[0] for rows in y]).ravel()
    covariances = [_covariance(size, rows) for size, rows in zip(sizes, y, strict=True)]
    covariance, every = block_diag(*covariances), list(range(x.shape[1]))
    if not (np.isfinite([values, x.ravel()]).all() and (covariance.diagonal() > 0).all()):
        return Extrapolation(Estimate(*np.full(2, np.nan)), np.nan)

    choices = [every, *(every[:out] + every[out + 1 :] for out in every if len(every) > 1)]
    fits = [list(_fits(lengths, x, values, covariance, chosen)) for chosen in choices]
    weights = np.array([[fit.weights for fit in own] for own in fits])  # (choice, fit, point)
    shares = softmax([[-fit.score / 2 for fit in own] for own in fits], axis=1)
    answers, priors = weights @ values, np.array([[fit.prior_variance for fit in own] for own in fits])
    variances = (weights @ covariance * weights).sum(axis=-1) + priors
    # The scores of different observables can't be compared, so each choice of them counts by its precision.
    scatter = (answers - (shares * answers).sum(axis=1, keepdims=True)) ** 2
    shares /= (shares * (variances + scatter)).sum(axis=1, keepdims=True)
    shares /= shares.sum()

    mean, average = (shares * answers).sum(), np.tensordot(shares, weights).reshape(x.shape)
    statistical = sum(size.jackknife(rows @ own).error ** 2 for size, rows, own in zip(sizes, y, average, strict=True))
    error = np.sqrt(statistical + (shares * (priors + (answers - mean) ** 2)).sum())
    return Extrapolation(Estimate(mean, error), max(fit.quality for fit in fits[0]))


def _covariance(size: Size, rows: Floats) -> Floats:
    error = size.jackknife(rows).error
    if not (error > 0).all():
        return np.zeros((len(error), len(error)))
    return ((1 - _SHRINKAGE) * np.corrcoef(rows[1:].T) + _SHRINKAGE * np.eye(len(error))) * np.outer(error, error)


def _fits(lengths: Floats, x: Floats, values: Floats, covariance: Floats, chosen: list[int]) -> Iterator[_Fit]:
    """Of the chosen observables, for each ω and each smallest size."""
    count = len(chosen)
    prior = np.eye(1 + 2 * count)[-count:] / _LARGE_CORRECTION  # as measurements of 0 for the b
    for first in range(len(lengths) - MIN_SIZES + 1):
        points = np.arange(x.size).reshape(x.shape)[first:, chosen].ravel()
        whiten = np.linalg.inv(np.linalg.cholesky(covariance[np.ix_(points, points)]))
        data = np.append(whiten @ values[points], np.zeros(count))
        for omega in _OMEGAS:
            own = np.kron((lengths[first:, None] / lengths[0]) ** [0, -omega], np.eye(count))
            design = np.vstack([whiten @ np.column_stack([x.ravel()[points], own]), prior])
            solver, weights = np.linalg.pinv(design), np.zeros(x.size)
            weights[points] = solver[0, :-count] @ whiten
            chi_squared = ((data - design @ solver @ data) ** 2).sum()
            score, quality = (
                chi_squared + _COST_OF_A_POINT * first * count,
                chdtrc(len(data) - len(solver), chi_squared),
            )
            yield _Fit(weights, (solver[0, -count:] ** 2).sum(), score, quality)
