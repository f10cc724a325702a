"""Sums over rows of slots, in double precision and in one fixed order."""

import numpy as np

from mpt.kernels.arrays import Array
from mpt.kernels.cache import inline
from mpt.kernels.vector import astype, fused, lane_sum, load, splat

_LANES = 16


@inline
def dot(first: Array, second: Array) -> float:
    """Of two arrays of one size, a multiple of 64. Only four terms meet in single precision."""
    total = splat(0.0, _LANES)
    for at in range(0, first.size, 4 * _LANES):
        part = load(first, at, _LANES) * load(second, at, _LANES)
        for more in range(at + _LANES, at + 4 * _LANES, _LANES):
            part = fused(load(first, more, _LANES), load(second, more, _LANES), part)
        total += astype(part, np.float64)
    return float(lane_sum(total))
