"""Random-field susceptibilities, free of the bias that squaring a noisy mean gives.

The connected one is N(⟨m²⟩ − ⟨m⟩²)/T and the disconnected one N⟨m⟩². A measured ⟨m⟩² is too large by the variance of
⟨m⟩, which no number of samples averages away.
"""

import numpy as np

from mpt.analysis.blocks import Stretch
from mpt.analysis.jackknife import jackknife
from mpt.analysis.quantities import DISCONNECTED, Means, named
from mpt.analysis.reweighting import Reweighter
from mpt.kernels.arrays import Floats
from mpt.models.base import System
from mpt.tempering.tally import COUNT


def less_noise(means: Means, noise: Floats, temperatures: Floats, system: System) -> Means:
    """`noise` is the variance of the measured ⟨m⟩."""
    bias = system.sites * noise
    connected = means["susceptibility"] + bias / temperatures
    return means | {"susceptibility": connected, DISCONNECTED: means[DISCONNECTED] - bias}


def unbiased_rows(rows: Means, temperatures: Floats, system: System) -> Means:
    """For one system's jackknife rows."""
    if DISCONNECTED not in rows:
        return rows
    return less_noise(rows, np.nan_to_num(jackknife(rows["magnetization"]).error) ** 2, temperatures, system)


def reweighted_noise(stretch: Stretch, values: Floats, system: System) -> Floats:
    """For a sample of a campaign, which may have just two blocks of histograms, and those unequal. Unknown with one."""
    counts = np.array([block.sums[:, COUNT].sum() for block in stretch.cells()])
    if len(counts) < 2:
        return np.full(len(values), np.nan)
    squares = named(Reweighter([stretch]).moments(values).values, system.observables)["magnetization"] ** 2
    return (1 - counts / counts.sum()) @ (squares[1:] - squares[0])


def about_the_mean(averages: Means, samples: Floats, system: System) -> Means:
    """A uniform field gives ⟨m⟩ a mean over the samples, which would pass for order. `samples` counts each row's."""
    if not system.constants.get("random_field_has_mean"):
        return averages
    scatter = averages[DISCONNECTED] - system.sites * averages["magnetization"] ** 2
    return averages | {DISCONNECTED: scatter * (samples / (samples - 1))[:, None]}
