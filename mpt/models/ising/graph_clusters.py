"""Cluster moves over neighbour lists, for any graph, couplings and fields. This is the place to learn them."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.random import draw, to_uniform
from mpt.kernels.step import Handle, Step, call
from mpt.models.base import Move, Rates, Replicas
from mpt.models.ising.clusters import EXTENTS, LEAST_STIFF_RATE, Flood, bond_probability, count_cluster, flips
from mpt.models.ising.kernel import Kernel
from mpt.models.spins.network import Couplings, is_down
from mpt.models.spins.rates import fixed_rates, moves_in_round

_SPIN_COST = 30  # of a spin in a cluster, in local updates of many replicas
_SMALL_GRAPH = 1000
_STIFF = 3  # times the temperature: such a bond's spins flip singly once in 400 tries
_U, _bond_probability = np.uint64, inline(bond_probability)


class _Graph(NamedTuple):
    row: Words  # the spins of one replica at a time
    couplings: Couplings
    betas: Floats
    fields: Floats  # (rung,)
    rungs: Ints
    streams: Words  # (replica, 4)
    members: Array  # of the present cluster
    marks: Ints  # (position + 1,): the number of the last cluster that each site was in; then the last number used


class GraphFlood(Flood):
    squares = EXTENTS**2 / 20  # a cluster's extent is its number of steps from the first site

    def __init__(self, kernel: Kernel, couplings: Callable[[], Couplings], has_field: bool) -> None:
        """`couplings` gives the bonds between the bits of the kernel's rows."""
        self._row, self._sites = np.zeros(kernel.words, _U), kernel.position
        self._copier, self._find_couplings, self.has_field = kernel.copier, couplings, has_field

    @cached_property
    def _couplings(self) -> Couplings:
        return self._find_couplings()

    def update_cost(self, rungs: int) -> float:
        return float(np.clip(16 / rungs, 1, 3))  # a few replicas can't fill a vector

    def may_pay(self, rungs: int) -> bool:
        return len(self._sites) >= _SMALL_GRAPH / max(16 / rungs, 1)

    def wolff(self, replicas: Replicas, rates: Rates) -> Move:
        return self._move(replicas, rates, _wolff, self._sites, counts=rates.counts)

    def swendsen_wang(self, replicas: Replicas, rates: Rates) -> Move:
        return self._move(replicas, rates, _swendsen_wang, np.sort(self._sites), levels=np.zeros(1))

    def stiff_bonds(self, replicas: Replicas) -> Move | None:
        """These clusters stay small even in a glass, where full ones take in every spin."""
        strengths, temperatures = abs(self._couplings.weights), 1 / replicas.betas
        usual = np.median(strengths) if len(strengths) else 0.0
        # Tempering frees what is loose at the hottest rung, but slowly if it stands out from the rest.
        stiff = min(_STIFF * temperatures.max(), max(_STIFF * temperatures.min(), 10 * usual))
        firsts = np.unique(self._couplings.neighbours[strengths > stiff])
        if not len(firsts):
            return None
        # A level for each factor of four, so that stiff groups within stiff groups come free too.
        levels = stiff * 4.0 ** np.unique((np.frexp(strengths[strengths > stiff] / stiff)[1] - 1) // 2)
        updates = replicas.mix.sweeps_per_round * len(self._sites) + 2000  # a round has a fixed cost too
        rates = fixed_rates(np.clip(updates / (5 * _SPIN_COST * len(firsts)), LEAST_STIFF_RATE, 1), replicas)
        return self._move(replicas, rates, _swendsen_wang, firsts, levels=levels)

    def _move(self, replicas: Replicas, rates: Rates, function: object, firsts: Array, **data: Array) -> Move:
        """Clusters grow from the sites `firsts`."""
        bits, streams = len(self._couplings.fields), np.zeros((len(replicas.seeds), 4), _U)
        lists = np.zeros(bits + 1, np.uint32), np.zeros(bits + 1, np.int64)
        graph = _Graph(self._row, self._couplings, replicas.betas, replicas.fields, replicas.rungs, streams, *lists)
        ends = {"read": self._copier(self._row, 0, 0, True), "write": self._copier(self._row, 0, 0, False)}
        step = Step(function, graph=graph, rates=rates.per_round, firsts=firsts.astype(np.uint32), **ends, **data)
        return Move(step, lambda replica: [streams[replica]], rates)


@inline
def _wolff(now: int, graph: _Graph, read: Handle, write: Handle, rates: Floats, firsts: Array, counts: Ints) -> None:
    for replica, rung in enumerate(graph.rungs):
        clusters = moves_in_round(rates[rung], now)
        if clusters:
            call(read, replica)
            for _ in range(clusters):
                first = firsts[np.int64(to_uniform(draw(graph.streams, replica)) * len(firsts))]
                size, shells = _grow(graph, replica, np.int64(first), 0.0, graph.marks[-1])
                flipped = size * _offer_flip(graph, replica, size, 0.0, False)
                count_cluster(counts[rung], flipped, len(firsts), shells, _SPIN_COST * size)
            call(write, replica)


@inline
def _swendsen_wang(
    now: int, graph: _Graph, read: Handle, write: Handle, rates: Floats, firsts: Array, levels: Floats
) -> None:
    """Rounds take turns with the `levels`: only bonds that strong can open."""
    for replica, rung in enumerate(graph.rungs):
        for turn in range(moves_in_round(rates[rung], now)):
            level, earlier = levels[(np.int64(now * rates[rung]) + turn) % len(levels)], graph.marks[-1]
            call(read, replica)
            for first in firsts:
                if graph.marks[first] <= earlier:
                    size, _ = _grow(graph, replica, np.int64(first), level, earlier)
                    _offer_flip(graph, replica, size, level, True)
            call(write, replica)


@inline
def _strength(graph: _Graph, site: int, entry: int) -> float:
    """J s s, which is positive for a satisfied bond."""
    differ = is_down(graph.row, site) ^ is_down(graph.row, graph.couplings.neighbours[entry])
    return graph.couplings.weights[entry] * (1 - 2 * differ)


@inline
def _grow(graph: _Graph, replica: int, first: int, level: float, earlier: int) -> tuple[int, int]:
    """List the cluster of `first` among the sites with marks up to `earlier`. Returns its size, and its shells."""
    beta, couplings, members, marks = graph.betas[graph.rungs[replica]], graph.couplings, graph.members, graph.marks
    marks[-1] += 1
    mark = marks[_U(first)] = marks[-1]
    members[0], done, size, shell_end, shells = first, 0, 1, 1, 1
    known = probability = 0.0
    while done < size:
        if done == shell_end:
            shell_end, shells = size, shells + 1
        site, done = _U(members[_U(done)]), done + 1
        for entry in range(couplings.starts[site], couplings.starts[site + _U(1)]):
            other, strength = couplings.neighbours[entry], _strength(graph, site, entry)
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
    couplings, field, energy = graph.couplings, graph.fields[graph.rungs[replica]], 0.0
    for site in graph.members[:size]:
        energy += (couplings.fields[site] + field) * (1 - 2 * is_down(graph.row, site))
        for entry in range(couplings.starts[site], couplings.starts[site + (level > 0)]):
            other, strength = couplings.neighbours[entry], _strength(graph, site, entry)
            if abs(strength) < level and graph.marks[other] != graph.marks[-1]:
                energy += strength
    flipped = flips(2 * graph.betas[graph.rungs[replica]] * energy, every_site, graph.streams, replica)
    for site in graph.members[: size * flipped]:
        graph.row[site >> 6] ^= _U(1) << _U(site & 63)
    return flipped
