"""Cluster moves over neighbour lists, for any graph, couplings and fields. This is the place to learn them."""

from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.random import draw, to_uniform
from mpt.kernels.step import Step
from mpt.models.base import Move, Rates, Replicas
from mpt.models.ising.clusters import bond_probability, count_cluster, flips, moves_in_round
from mpt.models.ising.general import LANES, GeneralKernel
from mpt.models.ising.network import Couplings

SPIN_COST = 30  # of a spin in a cluster, in local updates
_U, _bond_probability = np.uint64, inline(bond_probability)


class _Graph(NamedTuple):
    bits: Array  # as in the general kernel
    couplings: Couplings
    betas: Floats
    rungs: Ints
    streams: Words  # (replica, 4)
    members: Array  # of the present cluster
    marks: Ints  # (position + 1,): the number of the last cluster that each site was in; then the last number used


def _move(kernel: GeneralKernel, replicas: Replicas, rates: Rates, function: object, **data: Array) -> Move:
    sites, streams = len(kernel.position), np.zeros((len(replicas.seeds), 4), _U)
    lists = np.zeros(sites + 1, np.uint32), np.zeros(sites + 1, np.int64)
    graph = _Graph(kernel.spins.bits, kernel.spins.couplings, replicas.betas, replicas.rungs, streams, *lists)
    return Move(Step(function, graph=graph, rates=rates.per_round, **data), lambda replica: [streams[replica]], rates)


def wolff_move(kernel: GeneralKernel, replicas: Replicas, rates: Rates) -> Move:
    return _move(kernel, replicas, rates, _wolff, counts=rates.counts)


def swendsen_wang_move(kernel: GeneralKernel, replicas: Replicas, rates: Rates, firsts: Array, levels: Floats) -> Move:
    """Clusters grow from these sites. Rounds take turns with the `levels`: only bonds that strong can open."""
    return _move(kernel, replicas, rates, _swendsen_wang, firsts=firsts.astype(np.uint32), levels=levels)


@inline
def _wolff(now: int, graph: _Graph, rates: Floats, counts: Ints) -> None:
    sites = len(graph.marks) - 1
    for replica, rung in enumerate(graph.rungs):
        for _ in range(moves_in_round(rates[rung], now)):
            first = np.int64(to_uniform(draw(graph.streams, replica)) * sites)
            size, shells = _grow(graph, replica, first, 0.0, graph.marks[sites])
            flipped = size * _offer_flip(graph, replica, size, 0.0, False)
            count_cluster(counts[rung], flipped, sites, shells, SPIN_COST * size)


@inline
def _swendsen_wang(now: int, graph: _Graph, rates: Floats, firsts: Array, levels: Floats) -> None:
    for replica, rung in enumerate(graph.rungs):
        for turn in range(moves_in_round(rates[rung], now)):
            level, earlier = levels[(np.int64(now * rates[rung]) + turn) % len(levels)], graph.marks[-1]
            for first in firsts:
                if graph.marks[first] <= earlier:
                    size, _ = _grow(graph, replica, np.int64(first), level, earlier)
                    _offer_flip(graph, replica, size, level, True)


@inline
def _grow(graph: _Graph, replica: int, first: int, level: float, earlier: int) -> tuple[int, int]:
    """List the cluster of `first` among the sites with marks up to `earlier`. Returns its size, and its shells."""
    spins, lane, beta = graph.bits[replica // LANES], replica % LANES, graph.betas[graph.rungs[replica]]
    couplings, members, marks = graph.couplings, graph.members, graph.marks
    marks[-1] += 1
    mark = marks[_U(first)] = marks[-1]
    members[0], done, size, shell_end, shells = first, 0, 1, 1, 1
    known = probability = 0.0
    while done < size:
        if done == shell_end:
            shell_end, shells = size, shells + 1
        site, done = _U(members[_U(done)]), done + 1
        for entry in range(couplings.starts[site], couplings.starts[site + _U(1)]):
            other = couplings.neighbours[entry]
            strength = couplings.changes[entry] * (((spins[site] ^ spins[other]) >> lane & 1) - 0.5)  # J s s
            if (strength > 0) & (strength >= level) & (marks[other] <= earlier):
                if strength != known:
                    known, probability = strength, _bond_probability(beta * strength)
                opens = to_uniform(draw(graph.streams, replica)) < probability
                members[_U(size)], marks[other] = other, mark if opens else marks[other]
                size += opens
    return size, shells


@inline
def _offer_flip(graph: _Graph, replica: int, size: int, level: float, every_site: bool) -> bool:
    """To the cluster just listed. Its cost is in the fields, and in the bonds under `level` that leave it."""
    spins, lane, couplings, energy = graph.bits[replica // LANES], replica % LANES, graph.couplings, 0.0
    for site in graph.members[:size]:
        energy += couplings.fields[site] * (1 - 2 * (spins[site] >> lane & 1))
        for entry in range(couplings.starts[site], couplings.starts[site + (level > 0)]):
            other = couplings.neighbours[entry]
            strength = couplings.changes[entry] * (((spins[site] ^ spins[other]) >> lane & 1) - 0.5)
            if abs(strength) < level and graph.marks[other] != graph.marks[-1]:
                energy += strength
    flipped = flips(2 * graph.betas[graph.rungs[replica]] * energy, every_site, graph.streams, replica)
    for site in graph.members[: size * flipped]:
        spins[site] ^= 1 << lane
    return flipped
