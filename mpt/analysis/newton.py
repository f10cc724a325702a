"""One step of Newton's method for the multiple-histogram equations, with work linear in the rungs.

The Hessian joins every two rungs that overlap, so a crowded ladder fills it. But rungs that are nearly
alike can be lumped into groups, and each group overlaps only a few others. The groups' Hessian is then a
narrow band, and so good a guide to the whole one that conjugate gradients need only a few products.
"""

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse.linalg import LinearOperator, cg

from mpt.kernels.arrays import Floats, Ints

# Some rungs; each one's share of some nodes (node, rung), times the root of the node's count; that root.
Shares = list[tuple[slice, Floats, Floats]]

_RIDGE = 1e-9  # fixes the free constant, and one more for each gap in the ladder
_GROUP_WIDTH = 0.5  # in standard deviations of the energy
_FEW_RUNGS = 64  # these are solved faster without groups
_MAX_PRODUCTS = 30


def grouped(tilts: Floats, energy: Floats, variance: Floats) -> Ints:
    """A group's number for each rung, from its energy's mean and variance."""
    if len(tilts) <= _FEW_RUNGS:
        return np.arange(len(tilts))
    distance = abs(np.diff(tilts)) * np.sqrt(np.maximum(variance[1:], variance[:-1]) + np.diff(energy) ** 2)
    return np.unique(np.append(0, distance.cumsum()) // _GROUP_WIDTH, return_inverse=True)[1]


def newton_step(shares: Shares, counts: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """The step in ln Z, and how many more measurements each rung should have had than it did."""
    expected = np.zeros(len(counts))
    for rungs, weights, root in shares:
        expected[rungs] += root @ weights
    excess, diagonal = expected - counts, expected + _RIDGE * counts.max()
    lumped = np.bincount(groups, diagonal).astype(float)
    factor = cholesky_banded(_hessian_band(shares, groups, lumped), lower=True), True
    if len(lumped) == len(counts):
        return cho_solve_banded(factor, excess), excess

    def product(step: Floats) -> Floats:
        found = diagonal * step
        for rungs, weights, _ in shares:
            found[rungs] -= weights @ step[rungs] @ weights
        return found

    def guide(rest: Floats) -> Floats:
        totals = np.bincount(groups, rest)
        return rest / diagonal + (cho_solve_banded(factor, totals) - totals / lumped)[groups]

    hessian, inverse = (LinearOperator((len(counts),) * 2, apply, dtype=float) for apply in (product, guide))
    return cg(hessian, excess, rtol=1e-7, maxiter=_MAX_PRODUCTS, M=inverse)[0], excess


def _hessian_band(shares: Shares, groups: Ints, diagonal: Floats) -> Floats:
    """The groups' Hessian: row d holds the d-th diagonal below the main one."""
    band = np.zeros((max(groups[rungs.stop - 1] - groups[rungs.start] for rungs, _, _ in shares) + 1, len(diagonal)))
    band[0] = diagonal
    for rungs, weights, _ in shares:
        own = groups[rungs]
        if own[-1] - own[0] + 1 < len(own):
            weights = np.add.reduceat(weights, np.flatnonzero(np.diff(own, prepend=-1)), axis=1)
        row, column = np.nonzero(np.tri(weights.shape[1], dtype=bool))
        band[row - column, own[0] + column] -= (weights.T @ weights)[row, column]
    return band
