"""Metropolis for any graph, couplings and fields.

Replicas go 16 to a vector (`lanes.py`) as far as that pays, and the rest one at a time (`lone.py`). Both draw the same
random numbers, and decide as exact arithmetic would (`rough.py`). So a replica's bits do not depend on which it gets.
"""

import math

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words, aligned_zeros
from mpt.kernels.cache import inline
from mpt.kernels.processor import REGISTER_WORDS
from mpt.kernels.step import Step, call
from mpt.models.base import SWEEP, Replicas
from mpt.models.ising import lanes
from mpt.models.ising.kernel import Kernel, Rungs
from mpt.models.ising.lone import Lone
from mpt.models.ising.running import is_dense
from mpt.models.ising.single_site import single_site_move
from mpt.models.spins.network import Couplings, Network


def replicas_in_lanes(couplings: Couplings, count: int, betas: Floats) -> int:
    """How many of `count` replicas. The costs are nanoseconds a site, as measured. Lanes gain more from AVX-512."""
    sites = len(couplings.fields)
    degree, spread = len(couplings.neighbours) / sites, math.sqrt(np.median(couplings.sum(couplings.weights**2)) / 2)
    spread = math.hypot(spread, max(np.median(couplings.sum(couplings.weights)), 0) / 2)  # of the local fields
    acceptance = np.mean([math.erfc(beta * spread) for beta in betas.tolist()])
    lone = 0.5 + 30 / sites + acceptance * (22 + sites / 45 if is_dense(couplings) else 2.5 + 0.28 * degree)
    group = (2.5 + 0.4 * degree) * (1 if REGISTER_WORDS == 8 else 1.85)
    if lanes.GROUP * lone < group:
        return 0
    return count if count % lanes.GROUP * lone > group else count - count % lanes.GROUP


class GeneralKernel(Kernel):
    def __init__(self, network: Network, couplings: Couplings, count: int, in_lanes: int) -> None:
        self.words, self.position, self._in_lanes = -(-len(network.position) // 64), network.position, in_lanes
        self.energies, self.rows = np.zeros(count), aligned_zeros((count, self.words), np.uint64)
        first, rest = ((self.energies[part], self.rows[part]) for part in (slice(in_lanes), slice(in_lanes, count)))
        self._lanes = lanes.Lanes(couplings, *first) if in_lanes else None
        self._lone = Lone(couplings, network.ends_colour, *rest) if in_lanes < count else None
        self.measure = _in_turn([part.measure for part in (self._lanes, self._lone) if part])

    def metropolis(self, replicas: Replicas) -> Step:
        if replicas.local != SWEEP:
            assert self._lanes
            return single_site_move(self._lanes.spins, replicas)
        parts = (self._lanes, slice(self._in_lanes)), (self._lone, slice(self._in_lanes, None))
        return _in_turn([part.metropolis(Rungs.of(replicas, own)) for part, own in parts if part])

    def copier(self, rows: Words, first: int, stride: int, outward: bool) -> Step:
        bits = self._lanes.spins.bits if self._lanes else np.zeros((0, 0), np.uint16)
        ends = {"own": self.rows.view(np.uint32), "halves": rows.reshape(-1).view(np.uint32), "outward": outward}
        return Step(_copy, bits=bits, in_lanes=self._in_lanes, first=2 * first, stride=2 * stride, **ends)

    def stream_states(self, replica: int) -> list[Words]:
        part, first = (self._lanes, 0) if replica < self._in_lanes else (self._lone, self._in_lanes)
        assert part
        return part.stream_states(replica - first)


def _in_turn(steps: list[Step]) -> Step:
    return steps[0] if len(steps) == 1 else Step(_each, steps=steps)


@inline
def _each(argument: int, steps: Ints) -> None:
    for step in range(len(steps)):
        call((steps[step, 0], steps[step, 1]), argument)


@inline
def _copy(
    replica: int, bits: Array, in_lanes: int, own: Array, halves: Array, first: int, stride: int, outward: bool
) -> None:
    if replica < in_lanes:
        lanes.copy(bits, replica, halves, first + replica * stride, outward)
        return
    inside, outside = own[replica], halves[first + replica * stride :]
    source, target = (inside, outside) if outward else (outside, inside)
    for part in range(len(inside)):
        target[part] = source[part]
