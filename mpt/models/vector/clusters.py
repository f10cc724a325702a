"""Cluster moves for unit vectors (Wolff). The spins' components along a random direction are an Ising model.

Its bonds are J (r·S)(r·S′). A cluster's flip reverses those components, so the direction r must be a mirror's.
"""

import math
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.random import draw, to_uniform
from mpt.kernels.step import Known, Step
from mpt.models.base import Move, Rates, Replicas
from mpt.models.spins.rates import CLUSTERS, FLIPPED, moves_in_round
from mpt.models.vector.fields import close
from mpt.models.vector.layout import RING, Layout, Segments

_U = np.uint64


class _Graph(NamedTuple):
    n: Known
    sites: Array  # their positions
    starts: Array
    neighbours: Array
    mirrors: Floats  # (mirror, 3, 3), as in `Symmetry`
    weights: Floats  # (mirror, entry): J along it
    streams: Words  # (replica, 4)
    members: Array  # of the present cluster
    marks: Ints  # (position + 1,): the last search that reached each; then the number of searches


def cluster_move(
    layout: Layout,
    spins: Array,
    mirrors: list[Floats],
    couplings: Floats,
    replicas: Replicas,
    rates: Rates,
    every: bool,
) -> Move:
    """`couplings` is by (mirror, bond). With `every`, a move tries every cluster, as Swendsen and Wang do."""
    n, lists = spins.shape[1], [layout.lists.couplings(each, 0.0) for each in couplings]
    streams, sites = np.zeros((len(spins), 4), _U), layout.position.astype(np.uint32)
    bonds = lists[0].starts, lists[0].neighbours, np.pad(mirrors, ((0, 0), (0, 3 - n), (0, 3 - n)))
    room = np.zeros(len(sites), np.uint32), np.zeros(spins.shape[2] + 1, np.int64)
    graph = _Graph(Known(n), sites, *bonds, np.array([each.weights for each in lists]), streams, *room)
    ladder = {"betas": replicas.betas, "rungs": replicas.rungs, "rates": rates.per_round, "counts": rates.counts}
    step = Step(_move, graph=graph, segments=layout.segments, spins=spins, every=every, **ladder)
    return Move(step, lambda replica: [streams[replica]], rates)


@inline
def _move(
    now: int,
    graph: _Graph,
    segments: Segments,
    spins: Array,
    every: bool,
    betas: Floats,
    rungs: Ints,
    rates: Floats,
    counts: Ints,
) -> None:
    for replica, rung in enumerate(rungs):
        moves, own = moves_in_round(rates[rung], now), spins[replica]
        for _ in range(moves):
            mirror = np.int64(_uniform(graph, replica) * len(graph.mirrors))
            r, lone = _direction(graph, replica, mirror), np.int64(_uniform(graph, replica) * len(graph.sites))
            graph.marks[-1] += 1
            for first in graph.sites if every else graph.sites[lone : lone + 1]:
                if graph.marks[first] != graph.marks[-1]:
                    flips = not every or _uniform(graph, replica) < 0.5
                    counts[rung, FLIPPED] += _grow(graph, own, replica, first, mirror, r, betas[rung], flips)
            counts[rung, CLUSTERS] += 1
        for segment in range(len(segments.table) if moves else 0):
            close(segments, graph.n, own, np.int64(segments.table[segment, RING]))


@inline
def _uniform(graph: _Graph, replica: int) -> float:
    return to_uniform(draw(graph.streams, replica))


@inline
def _direction(graph: _Graph, replica: int, mirror: int) -> tuple[float, float, float]:
    """A random unit vector in the mirror's space."""
    space = graph.mirrors[mirror]
    while True:
        x = y = z = length = 0.0
        for axis in range(3):
            part = 2 * _uniform(graph, replica) - 1
            x, y, z = x + part * space[axis, 0], y + part * space[axis, 1], z + part * space[axis, 2]
            length += part * part
        size = math.sqrt(x * x + y * y + z * z)
        if length < 1 and size > 0.01:
            return x / size, y / size, z / size


@inline
def _along(graph: _Graph, spins: Array, site: int, r: tuple[float, float, float]) -> float:
    return spins[0, site] * r[0] + spins[1, site] * r[1] + (spins[2, site] * r[2] if graph.n == 3 else 0.0)


@inline
def _grow(
    graph: _Graph,
    spins: Array,
    replica: int,
    first: int,
    mirror: int,
    r: tuple[float, float, float],
    beta: float,
    flips: bool,
) -> int:
    """Find the cluster of `first` among the sites that this search has not reached, and return its size."""
    members, marks, weights, mark = graph.members, graph.marks, graph.weights[mirror], graph.marks[-1]
    members[0], marks[first], done, size = first, mark, 0, 1
    while done < size:
        site, done = _U(members[_U(done)]), done + 1
        part = _along(graph, spins, site, r)
        for entry in range(graph.starts[site], graph.starts[site + _U(1)]):
            other = _U(graph.neighbours[entry])
            strength = 2 * beta * part * weights[entry] * _along(graph, spins, other, r)
            if (strength > 0) & (marks[other] != mark) and _uniform(graph, replica) > math.exp(-strength):
                members[_U(size)], marks[other], size = other, mark, size + 1
        if flips:
            spins[0, site] -= 2 * part * r[0]
            spins[1, site] -= 2 * part * r[1]
            if graph.n == 3:
                spins[2, site] -= 2 * part * r[2]
    return size
