"""The conductance: the least flow out of a set of states over its weight, among sets of weight up to 1/2.

As much flows into a set as out of it, so the flows may be made symmetric: those of (P + P*)/2. A set
then has the flow of its complement, and the conductance is the least flow over the lighter weight.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

from mpt.chains.chain import DENSE_STATES, as_chain
from mpt.errors import InputError
from mpt.kernels.arrays import Array, Floats, Ints

EXACT_STATES = 32

_INNER_STATES = 11
_BLOCK = 16  # With the inner states' subsets, this many outer ones fill the processor's cache.


@dataclass(frozen=True)
class Conductance:
    """Two bounds, which are equal where the value is known. The bottleneck attains the upper one."""

    lower: float
    upper: float
    bottleneck: Ints

    @property
    def value(self) -> float | None:
        return self.upper if self.lower == self.upper else None


def conductance(matrix: Any, exact_states: int = EXACT_STATES) -> Conductance:
    """Exact by trying every set, up to `exact_states` states; past that, bounded from both sides."""
    chain = as_chain(matrix)
    if chain.states == 1 or not chain.irreducible:
        raise InputError("the conductance needs an irreducible chain of two states or more")
    weights = chain.stationary
    flows = chain.flows(weights)
    flows = (flows + flows.T) / 2
    if chain.states <= exact_states:
        lower, sets = np.inf, [_best_of_all_sets(flows.toarray(), weights)]
    else:
        lower, sets = _bound(flows, weights)
    ratios = [_ratio(flows, weights, inside) for inside in sets]
    upper, inside = min(ratios), sets[np.argmin(ratios)]
    excess = weights[inside].sum() - 0.5
    if excess > 1e-12 or (excess > -1e-12 and not inside[0]):
        inside = ~inside
    return Conductance(upper if lower >= upper * (1 - 1e-12) else lower, upper, np.flatnonzero(inside))


def _ratio(flows: sparse.csr_array, weights: Floats, inside: Array) -> float:
    return float(inside @ (flows @ ~inside) / min(weights[inside].sum(), weights[~inside].sum()))


def _best_of_all_sets(flows: Floats, weights: Floats) -> Array:
    """Each set is a subset of the inner states joined to one of the outer states.

    Its flow is bilinear in the two, so a matrix product gives the flows of many sets at once. No
    term is negative, so a tiny flow keeps its digits.
    """
    inner, outer = slice(split := min(len(weights) // 2, _INNER_STATES)), slice(split, None)
    a = _subsets(np.arange(2**split), split).astype(float)
    across = flows[inner, outer]
    own = ((a @ flows[inner, inner]) * (1 - a)).sum(axis=1)
    inner_factors = np.vstack([a.T, 1 - a.T, own, np.ones(len(a))])
    inner_in, inner_out = a @ weights[inner], (1 - a) @ weights[inner]

    least, best = np.inf, np.empty(0)
    count = 2 ** (len(weights) - split - 1)  # Complements are skipped: the last state stays outside.
    for first in range(0, count, _BLOCK):
        b = _subsets(np.arange(first, min(first + _BLOCK, count)), len(weights) - split).astype(float)
        own = ((b @ flows[outer, outer]) * (1 - b)).sum(axis=1)
        ratios = np.column_stack([(1 - b) @ across.T, b @ across.T, np.ones(len(b)), own]) @ inner_factors
        lighter = np.add.outer(b @ weights[outer], inner_in)
        np.minimum(lighter, np.add.outer((1 - b) @ weights[outer], inner_out), out=lighter)
        if first == 0:
            ratios[0, 0], lighter[0, 0] = np.inf, 1  # the empty set
        ratios /= lighter
        j, i = divmod(int(ratios.argmin()), len(a))
        if ratios[j, i] < least:
            least, best = ratios[j, i], np.concatenate([a[i], b[j]])
    return best.astype(bool)


def _subsets(codes: Ints, states: int) -> Ints:
    return codes[:, None] >> np.arange(states) & 1


def _bound(flows: sparse.csr_array, weights: Floats) -> tuple[float, list[Array]]:
    """A lower bound, and some sets with little flow."""
    far = csgraph.breadth_first_order(flows, 0)[0][-1]
    coordinates = [np.arange(len(weights)), csgraph.dijkstra(flows, indices=far, unweighted=True)]
    lower = _tree_bound(flows, weights)
    if len(weights) <= DENSE_STATES:
        cheeger, slow_modes = _cheeger_bound(flows, weights)
        lower = max(lower, cheeger)
        coordinates += slow_modes
    orders = [np.argsort(sign * values, kind="stable") for values in coordinates for sign in (1, -1)]
    return lower, [_best_prefix(flows, weights, order) for order in orders]


def _cheeger_bound(flows: sparse.csr_array, weights: Floats) -> tuple[float, list[Floats]]:
    """Half the gap of the reversible chain with these flows, less its rounding; and its slowest modes."""
    root = np.sqrt(weights)
    laplacian = (np.diag(flows.sum(axis=1)) - flows.toarray()) / root / root[:, None]
    values, vectors = linalg.eigh(laplacian, subset_by_index=(1, min(3, len(root) - 1)))
    return float(values[0] / 2 - 2 * len(root) * np.finfo(float).eps), list(vectors.T / root)


def _tree_bound(flows: sparse.csr_array, weights: Floats) -> float:
    """The least flow along an edge of a rooted spanning tree over the weight below that edge.

    The side of a cut without the root lies below the tree's edges that cross the cut, so this
    bounds every set's ratio. It is best with the root at the tree's centre of weight.
    """
    lengths = flows.copy()
    lengths.data = 1 / lengths.data.clip(min=1e-300)
    bound, root = 0.0, weights.argmax()
    for _ in range(3):
        _, parents = csgraph.dijkstra(lengths, indices=root, return_predecessors=True)
        order, _ = csgraph.breadth_first_order(csgraph.reconstruct_path(lengths, parents), root)
        if len(order) < len(weights):  # A flow has underflowed.
            return 0.0
        children, below = order[1:], weights.copy()
        for child in children[::-1]:
            below[parents[child]] += below[child]
        bound = max(bound, float((flows[children, parents[children]] / below[children]).min()))
        root = order[below[order] >= 0.5][-1]
    return bound


def _best_prefix(flows: sparse.csr_array, weights: Floats, order: Ints) -> Array:
    """Of the sets made of the first few states in this order, the light one with the least ratio."""
    ordered = flows[order][:, order]
    out = np.cumsum(sparse.triu(ordered).sum(axis=1) - sparse.tril(ordered).sum(axis=1))
    weight = np.cumsum(weights[order])
    inside = np.zeros(len(order), dtype=bool)
    inside[order[: np.where(weight <= 0.5 + 1e-9, out / weight, np.inf).argmin() + 1]] = True
    return inside
