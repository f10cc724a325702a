"""Exact removal of sites that have no choice.

If one of a site's terms is at least as large as all its others together, some ground state satisfies that term. So
the site can follow that neighbour, or its field. This takes every site with one neighbour, every site with two and no
field, and constraints that tie two variables together. Merged sites may then be removed in their turn.
"""

from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Ints
from mpt.kernels.cache import inline, jit
from mpt.search.terms import Spins, Terms, make_terms

_LEAST_SHARE = 0.02  # A pass that removes fewer of the sites costs more than it saves.


class Reduced(NamedTuple):
    terms: Terms
    leaders: Ints  # For each original site, the one of `terms` that it follows; or one past the last, which is +1.
    signs: Spins

    def expand(self, spins: Spins) -> Spins:
        return np.append(spins, np.int8(1))[self.leaders] * self.signs


def unreduced(terms: Terms) -> Reduced:
    return Reduced(terms, np.arange(terms.sites), np.ones(terms.sites, np.int8))


def reduce(terms: Terms) -> Reduced:
    """A problem with the same lowest energy, and as few sites as the rule leaves."""
    return _further(unreduced(terms))


def tie_alike(terms: Terms, patterns: Ints, spins: Spins) -> Reduced:
    """Tie neighbours with equal patterns together, as they stand in `spins`, and reduce what is left."""
    roots = np.arange(terms.sites + 1)
    _join(terms.edges, patterns, roots, np.ones(terms.sites + 1, np.int8))
    return _further(_tied(unreduced(terms), roots, np.append(spins, np.int8(1))))


def _further(reduced: Reduced) -> Reduced:
    while sites := reduced.terms.sites:
        roots, signs = np.arange(sites + 1), np.ones(sites + 1, np.int8)
        if _follow(reduced.terms, roots, signs) < _LEAST_SHARE * sites:
            break
        reduced = _tied(reduced, roots, signs)
    return reduced


def _tied(reduced: Reduced, roots: Ints, signs: Spins) -> Reduced:
    """Sites with one root become a block, where s_i = signs[i] × its spin. The last root is the spin that is +1."""
    terms, blocks = reduced.terms, (np.cumsum(roots == np.arange(len(roots))) - 1)[roots]
    fixed = blocks[-1]
    ends = terms.edges.T
    first, second = blocks[ends[0]], blocks[ends[1]]
    low, high = np.minimum(first, second), np.maximum(first, second)
    bonds = terms.bonds * (signs[ends[0]] * signs[ends[1]])
    inner, outer = low == high, (low != high) & (high == fixed)
    fields = np.bincount(blocks[:-1], terms.fields * signs[:-1], fixed + 1).astype(float)
    fields += np.bincount(low[outer], bonds[outer], fixed + 1)
    between = ~(inner | outer)
    constant = terms.constant + bonds[inner].sum() + fields[-1]
    terms = make_terms(np.column_stack([low[between], high[between]]), bonds[between], fields[:-1], constant)
    return Reduced(terms, blocks[reduced.leaders], reduced.signs * signs[reduced.leaders])


@inline
def _root(parents: Ints, signs: Spins, site: int) -> tuple[int, int]:
    """The site that this one follows in the end, and with what sign. The path there is halved on the way."""
    sign = 1
    while parents[site] != site:
        signs[site] *= signs[parents[site]]
        parents[site] = parents[parents[site]]
        site, sign = parents[site], sign * signs[site]
    return site, sign


@jit
def _follow(terms: Terms, parents: Array, signs: Spins) -> int:
    """Give each site its root and sign, and count those that follow another. The last place stands for the fields.

    No choice may close a loop. So they can all be met at once, by flips from the roots outwards that cost nothing.
    """
    sites, followers = len(terms.fields), 0
    for site in range(sites):
        leader, weight = sites, terms.fields[site]
        for entry in range(terms.starts[site], terms.starts[site + 1]):
            if abs(terms.weights[entry]) > abs(weight):
                leader, weight = int(np.int64(terms.neighbours[entry])), terms.weights[entry]
        if 2 * abs(weight) >= terms.reach[site]:
            root, sign = _root(parents, signs, leader)
            if root != site:
                parents[site], signs[site] = root, -sign if weight > 0 else sign
                followers += 1
    for site in range(sites):
        parents[site], signs[site] = _root(parents, signs, site)
    return followers


@jit
def _join(edges: Array, patterns: Ints, parents: Ints, signs: Spins) -> None:
    for edge in range(len(edges)):
        first, second = np.int64(edges[edge, 0]), np.int64(edges[edge, 1])
        if patterns[first] == patterns[second]:
            first, second = _root(parents, signs, first)[0], _root(parents, signs, second)[0]
            parents[max(first, second)] = min(first, second)
    for site in range(len(patterns)):
        parents[site] = parents[parents[site]]
