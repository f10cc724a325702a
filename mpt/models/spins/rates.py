"""How often a round makes the moves that come on top of its sweeps."""

import numpy as np

from mpt.kernels.cache import inline
from mpt.models.base import Rates, Replicas

CLUSTERS, COST, FLIPPED = range(3)  # a rung's counts of Wolff clusters: their number, their cost, and the spins flipped


def fixed_rates(rate: float, replicas: Replicas) -> Rates:
    return Rates(np.full(len(replicas.betas), rate), np.zeros((len(replicas.betas), 0), np.int64))


@inline
def moves_in_round(rate: float, now: int) -> int:
    """It never depends on the clusters themselves, which would bias the measurement that follows."""
    return int((now + 1) * rate) - int(now * rate)
