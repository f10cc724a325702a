"""A posterior with many modes: the frequency of a sinusoid in noisy, unevenly spaced data."""

import numpy as np
from numba import njit
from scipy import stats

import mpt

random = np.random.default_rng(5)
TIMES = np.sort(random.uniform(-10, 10, 30))
SIGNAL = 0.9 * np.sin(2.1 * TIMES + 1.0) + random.normal(0, 0.8, 30)


@njit  # a plain function works too
def log_likelihood(x):
    amplitude, frequency, phase, noise = x
    residuals = SIGNAL - amplitude * np.sin(frequency * TIMES + phase)
    return -np.sum(residuals**2) / (2 * noise**2) - len(TIMES) * np.log(noise * np.sqrt(2 * np.pi))


posterior = mpt.Posterior(
    log_likelihood,
    prior={
        "amplitude": stats.expon(scale=1),
        "frequency": stats.uniform(0, 5),
        "phase": stats.uniform(-np.pi, 2 * np.pi),
        "noise": stats.loguniform(0.1, 10),
    },
)
