"""Solving π P = π for an irreducible chain."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import spsolve

from mpt.errors import InputError
from mpt.kernels.arrays import Floats

_PANEL = 64
_ITERATIONS = 3000
_ITERATION_WORK = 2 * 10**9  # steps times entries
_FACTOR_WORK = 10**11  # the cubes of the numbers of states at each distance from the first


def solve_stationary(matrix: Any) -> Floats:
    """The stationary distribution. A dense matrix is overwritten."""
    with np.errstate(all="ignore"):
        weights = _solve_sparse(matrix) if sparse.issparse(matrix) else _eliminate(matrix)
        weights /= weights.sum()
    if not (weights > 1e-300).all():
        raise InputError("the stationary probabilities span more orders of magnitude than can be computed")
    return weights


def _eliminate(p: Floats) -> Floats:
    """Grassmann, Taksar and Heyman's elimination, in panels.

    It never subtracts, so even the smallest probability of a metastable chain has all its digits.
    """
    states = len(p)
    for stop in range(states, 1, -_PANEL):
        start = max(stop - _PANEL, 1)
        for k in reversed(range(start, stop)):
            done = slice(k + 1, stop)
            p[k, :k] += p[k, done] @ p[done, :k]
            p[:k, k] += p[:k, done] @ p[done, k]
            p[:k, k] /= p[k, :k].sum()
        p[:start, :start] += p[:start, start:stop] @ p[start:stop, :start]
    weights = np.ones(states)
    for k in range(1, states):
        weights[k] = weights[:k] @ p[:k, k]
    return weights


def _solve_sparse(matrix: sparse.csr_array) -> Floats:
    moves = matrix - sparse.diags_array(matrix.diagonal())
    for method in (_from_detailed_balance, _iterate, _factorise):
        if (weights := method(moves)) is not None:
            return weights
    raise InputError(
        "the stationary distribution is out of reach: "
        "the chain is large, slow, not reversible, and too well connected to factorise"
    )


def _from_detailed_balance(moves: sparse.csr_array) -> Floats | None:
    """For a reversible chain: multiply the ratios of the rates along a spanning tree."""
    if ((moves > 0) != (moves.T > 0)).nnz:
        return None
    order, parents = csgraph.breadth_first_order(moves, 0)
    children, parents = order[1:], parents[order[1:]]
    ratios = moves[parents, children] / moves[children, parents]
    weights = np.ones(len(order))
    for child, parent, ratio in zip(children, parents, ratios, strict=True):
        weights[child] = weights[parent] * ratio
    flows = sparse.diags_array(weights) @ moves
    return None if (abs(flows - flows.T) > 1e-11 * flows).nnz else weights


def _iterate(moves: sparse.csr_array) -> Floats | None:
    """For a chain that mixes quickly."""
    leaving = moves.sum(axis=1)
    weights = np.ones(len(leaving))
    for _ in range(min(_ITERATIONS, _ITERATION_WORK // moves.nnz)):
        balanced = weights @ moves / leaving
        if (abs(balanced - weights) <= 1e-14 * weights).all():
            return weights
        weights = (weights + balanced) / 2
    return None


def _factorise(moves: sparse.csr_array) -> Floats | None:
    """For a chain with narrow cuts, whose factors stay sparse."""
    _, widths = np.unique(csgraph.dijkstra(moves, directed=False, indices=0, unweighted=True), return_counts=True)
    if (widths.astype(float) ** 3).sum() > _FACTOR_WORK:
        return None
    laplacian = (sparse.diags_array(moves.sum(axis=1)) - moves).T.tocsc()[1:]
    return np.append(1, spsolve(laplacian[:, 1:], -laplacian[:, [0]].toarray()))
