"""Solving π P = π for an irreducible chain."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from mpt.arrays import Floats
from mpt.errors import InputError

_PANEL = 64
_ITERATIONS = 2000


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
    """Iterate, which suits well-connected chains, or else factorise, which suits the others."""
    moves = (matrix - sparse.diags_array(matrix.diagonal())).T.tocsr()
    leaving = moves.sum(axis=0)
    weights = np.ones(len(leaving))
    for _ in range(_ITERATIONS):
        balanced = moves @ weights / leaving
        if (abs(balanced - weights) <= 1e-14 * weights).all():
            return weights
        weights = (weights + balanced) / 2
    heaviest = weights.argmax()
    rest = np.arange(len(weights)) != heaviest
    laplacian = (sparse.diags_array(leaving) - moves).tocsr()[rest]
    weights[heaviest] = 1
    weights[rest] = spsolve(laplacian[:, rest].tocsc(), -laplacian[:, [heaviest]].toarray())
    return weights
