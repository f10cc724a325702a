"""The prior as a map from *latent* numbers, each uniform on (0, 1) or standard normal, to the parameters.

The move works on the latent numbers. Uniform and normal priors map linearly, so a narrow ridge stays straight.
"""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtr

from mpt.errors import InputError
from mpt.kernels.arrays import Array, Floats, Ints
from mpt.kernels.cache import callable_when_compiled, inline

LINEAR, EXPONENTIAL, TABULATED = range(3)
_KNOTS_PER_UNIT, _REACH = 64, 37  # a normal number beyond that has a probability under 1e-299
_TOLERANCE = 2e-5  # in the probability below any value


class Prior(NamedTuple):
    """By parameter."""

    uniform: Array  # whether its latent number is, or else normal
    form: Ints
    start: Floats  # the straight line, which an `EXPONENTIAL` form has in its logarithm
    slope: Floats
    reach: Floats  # (parameter, low or high): of the latent number
    tables: Floats  # (parameter, knot): the parameter at evenly spaced latent numbers, if any is `TABULATED`


def unit_cube(count: int) -> Prior:
    lines = np.zeros(count), np.ones(count), np.tile([0.0, 1.0], (count, 1))
    return Prior(np.ones(count, bool), np.full(count, LINEAR), *lines, np.zeros((count, 0)))


def prior_of(distributions: list[Any], names: list[str]) -> tuple[Prior, list[int]]:
    """With the parameters that it leaves uniform, as their distributions have steps or gaps that no table follows."""
    prior, tables, left = unit_cube(len(names)), {}, []
    for index, (name, distribution) in enumerate(zip(names, distributions, strict=True)):
        family = getattr(getattr(distribution, "dist", None), "name", "")
        low, high = _support(distribution, name)
        if family == "uniform":
            prior.start[index], prior.slope[index] = low, high - low
        elif family in ("loguniform", "reciprocal") and math.isclose(distribution.median(), math.sqrt(low * high)):
            prior.form[index], prior.start[index], prior.slope[index] = EXPONENTIAL, math.log(low), math.log(high / low)
        elif family == "norm":
            prior.uniform[index], prior.reach[index] = False, (-np.inf, np.inf)
            prior.start[index], prior.slope[index] = distribution.mean(), distribution.std()
        else:
            if id(distribution) not in tables and (table := _table(distribution)):
                tables[id(distribution)] = table
            if id(distribution) not in tables:
                left.append(index)
                continue
            prior.uniform[index], prior.form[index], prior.reach[index] = False, TABULATED, tables[id(distribution)][1]
    unused = np.zeros(2 * _KNOTS_PER_UNIT * _REACH + 1 if tables else 0), ()
    return prior._replace(tables=np.array([tables.get(id(each), unused)[0] for each in distributions])), left


def quantile(distribution: Any, below: Any) -> Any:
    """scipy has two families of distributions, with their own names for it."""
    return (distribution.ppf if hasattr(distribution, "ppf") else distribution.icdf)(below)


def _support(distribution: Any, name: str) -> tuple[float, float]:
    try:
        middle, ends = quantile(distribution, 0.5), distribution.support()
    except TypeError as error:
        raise InputError(f"the prior of {name} lacks its parameters, as in stats.gamma(2): {error}") from None
    if np.ndim(middle) or not np.isfinite(middle):
        raise InputError(f"the prior of {name} must be one distribution with valid parameters; its median is {middle}")
    return float(ends[0]), float(ends[1])


def _table(distribution: Any) -> tuple[Floats, tuple[float, float]] | None:
    """The parameter at each knot, and the latent numbers between which it is known."""
    knots = np.arange(-_KNOTS_PER_UNIT * _REACH, _KNOTS_PER_UNIT * _REACH + 1) / _KNOTS_PER_UNIT
    tails, from_above = ndtr(knots[knots <= 0]), getattr(distribution, "isf", None) or distribution.iccdf
    with warnings.catch_warnings(action="ignore"):
        table = np.r_[quantile(distribution, tails), from_above(tails[-2::-1])].astype(float)
        # In the tails, scipy's quantiles go astray here and there; further out they overflow or lose their order.
        table = np.median(sliding_window_view(np.pad(table, 2, "edge"), 5), axis=1)
        broken = knots[1:][~((np.diff(table) >= 0) & (abs(table[1:]) < 1e300) & (abs(table[:-1]) < 1e300))]
    low, high = broken[broken <= 0].max(initial=-_REACH) + 0.1, broken[broken > 0].min(initial=_REACH) - 0.1
    if max(low, -high) > -6:
        return None
    tried = knots[abs(knots) < 5] + 0.5 / _KNOTS_PER_UNIT
    found = np.array([_interpolated(table, latent) for latent in tried.tolist()])
    return (table, (low, high)) if abs(distribution.cdf(found) - ndtr(tried)).max() < _TOLERANCE else None


def _interpolated(table: Floats, latent: float) -> float:
    """By the cubic through four knots."""
    place = (latent + _REACH) * _KNOTS_PER_UNIT
    knot = int(place)
    t, before, low, high, after = place - knot, table[knot - 1], table[knot], table[knot + 1], table[knot + 2]
    bend = (before - 2 * low + high) * (2 - t) + (low - 2 * high + after) * (1 + t)
    return float(min(max(low + t * (high - low) - t * (1 - t) * bend / 6, low), high))


callable_when_compiled(_interpolated)


@inline
def log_prior(prior: Prior, latent: Floats) -> float:
    """Of the latent numbers, up to a constant."""
    total = 0.0
    for index in range(len(latent)):
        if not prior.reach[index, 0] < latent[index] < prior.reach[index, 1]:
            return -math.inf
        total -= 0.0 if prior.uniform[index] else latent[index] ** 2 / 2
    return total


@inline
def to_parameters(prior: Prior, latent: Floats, parameters: Floats) -> None:
    for index in range(len(latent)):
        line = prior.start[index] + prior.slope[index] * latent[index]
        if prior.form[index] == TABULATED:
            parameters[index] = _interpolated(prior.tables[index], latent[index])
        else:
            parameters[index] = math.exp(line) if prior.form[index] == EXPONENTIAL else line
