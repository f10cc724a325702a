"""Posteriors whose evidence is known, with likelihoods written as people write them. Priors are uniform on a cube."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numba
import numpy as np
from scipy import stats
from scipy.integrate import quad

import mpt

SHELLS = {2: -1.7456, 5: -5.6736, 10: -14.5905, 20: -36.0865, 30: -60.1278}  # by quadrature


class Problem(NamedTuple):
    log_likelihood: Callable
    parameters: int
    low: float
    high: float
    log_evidence: float

    def posterior(self, compiled=True):
        function = jitted(self.log_likelihood) if compiled else self.log_likelihood
        return mpt.Posterior(function, [stats.uniform(self.low, self.high - self.low)] * self.parameters)


jitted = cache(numba.njit)


def eggbox(x):
    return (2 + np.cos(x[0] / 2) * np.cos(x[1] / 2)) ** 5


def shells(x):
    across = np.sum(x[1:] ** 2)
    first, second = np.sqrt((x[0] - 3.5) ** 2 + across) - 2, np.sqrt((x[0] + 3.5) ** 2 + across) - 2
    return np.logaddexp(-50 * first**2, -50 * second**2) - 0.5 * np.log(2 * np.pi * 0.01)


# Deviations from 1 to 1e-4, along axes that are turned at random.
SCALES = np.geomspace(1, 1e-4, 6)
WHITENING = np.linalg.qr(np.random.default_rng(1).normal(size=(6, 6)))[0] / SCALES[:, None]
CENTRE = np.linspace(-1, 2, 6)


def ridge(x):
    whitened = WHITENING @ (x - CENTRE)
    return -0.5 * (whitened @ whitened)


def mostly_zero(x):
    """A Gaussian, cut off outside a quarter of a disc that covers 2% of the prior."""
    squared = x[0] ** 2 + x[1] ** 2
    return -0.5 * squared if x[0] > 0 and x[1] > 0 and squared < 10 else -np.inf


def two_modes(x):
    """A wide one with a fifth of the weight, and a narrow one."""
    wide = np.log(0.2) - 0.5 * np.sum((x + 4) ** 2)
    return np.logaddexp(wide, np.log(0.8 / 0.2**4) - 0.5 * np.sum((x - 4) ** 2) / 0.2**2) - 2 * np.log(2 * np.pi)


def funnel(x):
    """Neal's: x[0] is the logarithm of the others' variance."""
    others = np.sum(x[1:] ** 2) * np.exp(-x[0]) + (len(x) - 1) * (x[0] + np.log(2 * np.pi))
    return -0.5 * (x[0] ** 2 / 9 + np.log(18 * np.pi) + others)


def _in_the_funnel(v):
    return stats.norm.pdf(v, 0, 3) * (2 * stats.norm.cdf(15 * np.exp(-v / 2)) - 1) ** 4


PROBLEMS = {
    "eggbox": Problem(eggbox, 2, 0, 10 * math.pi, 235.85594),
    **{f"shells, {count}": Problem(shells, count, -6, 6, known) for count, known in SHELLS.items()},
    "ridge": Problem(ridge, 6, -10, 10, np.log(SCALES * math.sqrt(2 * math.pi) / 20).sum()),
    "mostly zero": Problem(mostly_zero, 2, -10, 10, math.log(math.pi / 2 * -math.expm1(-5) / 400)),
    "two modes": Problem(two_modes, 4, -10, 10, -4 * math.log(20)),
    "funnel": Problem(funnel, 5, -15, 15, math.log(quad(_in_the_funnel, -15, 15)[0] / 30**5)),
}
TIMED = [name for name in PROBLEMS if name != "funnel"]  # It often gets no error bar, and so never meets a target.
