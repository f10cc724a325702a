"""What all cluster moves share: the bond probability, the rule for a flip, and what they count.

A satisfied bond of strength |J| is open with probability 1 - exp(-2β|J|), and open bonds join spins into clusters
(Fortuin and Kasteleyn). Wolff's move flips the cluster of a random site. Swendsen and Wang's tries them all.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.random import draw, to_uniform
from mpt.models.base import Move, Rates, Replicas
from mpt.models.spins.rates import CLUSTERS, COST, FLIPPED

BY_EXTENT = FLIPPED + 1  # a rung's counts go on with the spins flipped by log2 of their cluster's extent
COUNTS = BY_EXTENT + 32
EXTENTS = 1.5 * 2.0 ** np.arange(COUNTS - BY_EXTENT)  # the middle of each of those counts
LEAST_STIFF_RATE = 1 / 16  # updates of the stiff bonds' clusters in a round


class Flood(ABC):
    """One way to grow clusters among a kernel's spins."""

    squares: Floats  # about the ξ² that clusters of each of `EXTENTS` show
    has_field: bool

    @abstractmethod
    def may_pay(self, rungs: int) -> bool:
        """Whether the system is large enough to try clusters on."""

    def update_cost(self, rungs: int) -> float:
        """Of a local update, in the unit of this flood's counts. It must not depend on the ranks."""
        return 1.0

    @abstractmethod
    def wolff(self, replicas: Replicas, rates: Rates) -> Move: ...

    @abstractmethod
    def swendsen_wang(self, replicas: Replicas, rates: Rates) -> Move: ...

    @abstractmethod
    def stiff_bonds(self, replicas: Replicas) -> Move | None:
        """Clusters of the stiff bonds alone, if there are any."""


class Pairs(NamedTuple):
    """What a Houdayer move needs to know, however its cluster grows."""

    partners: Ints  # (replica,)
    streams: Words  # (replica, 4)
    signed: bool  # if not, the nearer of the partner and its mirror image is taken


def bond_probability(strength: float) -> float:
    """`strength` is β|J|."""
    return -math.expm1(-2 * strength)


@inline
def flips(cost: float, every_site: bool, streams: Words, replica: int) -> bool:
    """`cost` is β times the change in the energy that the bonds leave out, such as the fields'.

    One cluster flips by the Metropolis rule. Where all get a turn it is the heat bath's, or none would change.
    """
    if every_site:
        return to_uniform(draw(streams, replica)) < (1 / (1 + math.exp(cost)) if cost else 0.5)
    return cost <= 0 or to_uniform(draw(streams, replica)) < math.exp(-cost)


@inline
def count_cluster(counts: Ints, flipped: int, sites: int, extent: int, cost: int) -> None:
    counts[CLUSTERS] += 1
    counts[COST] += cost
    counts[FLIPPED] += flipped
    if 4 * flipped < sites:  # a cluster that spans the system is the order itself, and no slow motion
        scale = 0
        while extent >> scale > 1:
            scale += 1
        counts[BY_EXTENT + scale] += flipped
