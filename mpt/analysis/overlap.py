"""The distribution of the overlap between two copies."""

from dataclasses import dataclass

import numpy as np

from mpt.analysis.jackknife import Estimate, jackknife
from mpt.analysis.quantities import components, in_a_field
from mpt.kernels.arrays import Array, Floats
from mpt.ladders.path import Path
from mpt.models.base import System


@dataclass(frozen=True)
class OverlapDistribution:
    values: Floats  # the ladder
    temperatures: Floats
    q: Floats
    density: Estimate  # (rung, q); P(q), with unit integral


def overlap_distribution(
    rows: Floats, ladder: Floats, path: Path, system: System, trusted: Array, in_time: bool
) -> OverlapDistribution:
    """P(q) from jackknife rows of counts (rung, bin). Bins may hold unequal numbers of the values of q."""
    bins, sites = rows.shape[-1], system.sites
    first = -(-np.arange(bins + 1) * (sites + 1) // bins)  # the fewest differing sites in each bin
    used = np.flatnonzero(np.diff(first))[::-1]
    if components(system) > 1 and not in_a_field(system):  # then q is a matrix's size
        used = used[2 * first[used] <= sites + 1]
    q = 1 - (first[used] + first[used + 1] - 1) / sites
    density = rows[..., used] / rows.sum(axis=-1, keepdims=True) / (2 * np.diff(first)[used] / sites)
    return OverlapDistribution(ladder, path.temperatures(ladder), q, jackknife(density, in_time).trusted_where(trusted))
