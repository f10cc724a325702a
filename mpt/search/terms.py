"""What every problem becomes: the energy E = constant + sum w s_i s_j + sum h s_i of spins ±1, to be minimised."""

from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats
from mpt.kernels.cache import inline, jit

Spins = Array  # int8, of -1 and +1


class Terms(NamedTuple):
    edges: Array  # (edge, 2). A pair may stand here more than once.
    bonds: Floats  # (edge,): w
    fields: Floats  # (site,): h
    constant: float
    # The same bonds as neighbour lists, which have each pair once at either end.
    starts: Array  # (site + 1,)
    neighbours: Array  # (entry,)
    weights: Floats  # (entry,)
    reach: Floats  # (site,): the largest local field that it can feel

    @property
    def sites(self) -> int:
        return len(self.fields)

    def resolution(self) -> float:
        """Energies closer than this are equal, but for rounding. Sums of quarters, as from a whole QUBO, have none."""
        quarters = 4 * np.concatenate([self.bonds, self.fields, [self.constant]])
        total = float(abs(quarters).sum())
        if total < 2**52 and (np.rint(quarters) == quarters).all():
            return 0.0
        return total * 2.0**-53 * (self.sites + 16) ** 0.5


def make_terms(edges: Array, bonds: Floats, fields: Floats, constant: float) -> Terms:
    edges, sites = np.ascontiguousarray(edges, np.uint32), len(fields)
    starts, reach = np.zeros(sites + 1, np.uint32), abs(fields)
    neighbours, weights = np.empty(edges.size, np.uint32), np.empty(edges.size)
    _list_neighbours(edges, bonds, starts, neighbours, weights, reach, np.full(sites, -1))
    return Terms(edges, bonds, fields, float(constant), starts, neighbours[: starts[-1]], weights[: starts[-1]], reach)


@jit
def _list_neighbours(
    edges: Array, bonds: Floats, starts: Array, neighbours: Array, weights: Floats, reach: Floats, entry_of: Array
) -> None:
    """A counting sort, then the sums of repeated pairs. numpy's sort alone would outlast many a search."""
    for edge in range(len(bonds)):
        starts[edges[edge, 0]] += 1
        starts[edges[edge, 1]] += 1
    for site in range(len(reach)):
        starts[site + 1] += starts[site]
    for edge in range(len(bonds)):
        for end in range(2):
            starts[edges[edge, end]] -= 1
            entry = starts[edges[edge, end]]
            neighbours[entry], weights[entry] = edges[edge, 1 - end], bonds[edge]
    kept = 0
    for site in range(len(reach)):
        first = kept
        for entry in range(starts[site], starts[site + 1]):
            other = neighbours[entry]
            if entry_of[other] >= first:
                weights[entry_of[other]] += weights[entry]
            else:
                entry_of[other], neighbours[kept], weights[kept] = kept, other, weights[entry]
                kept += 1
        starts[site], total = first, 0.0
        for entry in range(starts[site], np.uint32(kept)):
            total += abs(weights[entry])
        reach[site] += total
    starts[len(reach)] = kept


@inline
def local_field(terms: Terms, spins: Spins, site: int) -> float:
    """A flip of the site changes the energy by -2 s times this."""
    field = terms.fields[site]
    for entry in range(terms.starts[site], terms.starts[site + 1]):
        field += terms.weights[entry] * spins[terms.neighbours[entry]]
    return field


@inline
def flip(terms: Terms, spins: Spins, costs: Floats, site: int) -> None:
    """Turn a spin over, and keep every site's cost of a flip up to date."""
    spins[site], costs[site] = -spins[site], -costs[site]
    change = 4.0 * spins[site]
    for entry in range(terms.starts[site], terms.starts[site + 1]):
        other = terms.neighbours[entry]
        costs[other] -= change * terms.weights[entry] * spins[other]


@jit
def weigh(terms: Terms, spins: Spins, costs: Floats) -> float:
    """The energy. `costs` gets that of each site's flip."""
    twice = 0.0
    for site in range(len(spins)):
        field = local_field(terms, spins, site)
        costs[site] = -2.0 * spins[site] * field
        twice += spins[site] * (field + terms.fields[site])
    return terms.constant + twice / 2


@jit
def descend(terms: Terms, spins: Spins, costs: Floats, resolution: float) -> bool:
    """Flip single spins, with their `costs` from `weigh`, until none gains. Returns whether any did."""
    passes, moved = 0, True
    while moved:
        passes, moved = passes + 1, False
        for site in range(len(spins)):
            if costs[site] < -resolution:
                flip(terms, spins, costs, site)
                moved = True
    return passes > 1
