"""Eigenvalues of a transition matrix."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import ArpackNoConvergence, eigs

from mpt.arrays import Array
from mpt.chains.chain import DENSE_STATES, Chain, as_chain, has_detailed_balance
from mpt.errors import InputError

_LEADING = 6
_ARNOLDI_WORK = 10_000_000  # restarts times states


def eigenvalues(matrix: Any) -> Array:
    """The eigenvalues by decreasing modulus: a real array if all are real, else a complex one.

    Past `DENSE_STATES` states, only the leading few.
    """
    chain = as_chain(matrix)
    if chain.states > DENSE_STATES:
        values = _leading(chain)
    elif _reversible(chain):
        root = np.sqrt(chain.matrix.toarray())
        values = np.linalg.eigvalsh(root * root.T)  # similar to the matrix, and symmetric
    else:
        values = np.linalg.eigvals(chain.matrix.toarray())
    values = np.real_if_close(values)
    return values[np.lexsort((-values.imag, -values.real, -abs(values).round(12)))]


def spectral_gap(matrix: Any) -> float:
    """One minus the second largest modulus: zero if the chain is periodic or has two closed classes."""
    chain = as_chain(matrix)
    return gap_of(chain, eigenvalues(chain))


def gap_of(chain: Chain, values: Array) -> float:
    if len(chain.closed_classes) > 1 or chain.period > 1:
        return 0.0
    return max(0.0, 1 - float(abs(values[1:]).max(initial=0)))


def _reversible(chain: Chain) -> bool:
    try:
        return chain.irreducible and has_detailed_balance(chain, chain.stationary)
    except InputError:  # the stationary distribution underflows; the general method does without it
        return False


def _leading(chain: Chain) -> Array:
    transposed: sparse.csr_array = chain.matrix.T.tocsr()
    start = np.random.default_rng(0).random(chain.states)
    restarts = _ARNOLDI_WORK // max(chain.states, transposed.nnz // 20)
    try:
        return eigs(transposed, _LEADING, v0=start, ncv=40, maxiter=restarts, return_eigenvectors=False)
    except ArpackNoConvergence:
        raise InputError(
            f"past {DENSE_STATES} states the eigenvalues are found by iteration, "
            "and this chain's lie too close together for that"
        ) from None
