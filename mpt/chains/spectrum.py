"""Eigenvalues of a transition matrix."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import ArpackNoConvergence, eigs

from mpt.chains.chain import DENSE_STATES, Chain, as_chain, has_detailed_balance
from mpt.errors import InputError
from mpt.kernels.arrays import Array

_LEADING = 6
_ARNOLDI_WORK = 10_000_000  # restarts times states


def eigenvalues(matrix: Any) -> Array:
    """The eigenvalues by decreasing modulus: a real array if all are real, else a complex one.

    Past `DENSE_STATES` states, only the leading few.
    """
    chain = as_chain(matrix)
    values: Array = np.real_if_close(_leading(chain) if chain.states > DENSE_STATES else _all(chain))
    return values[np.lexsort((-values.imag, -values.real, -abs(values).round(12)))]


def spectral_gap(matrix: Any) -> float:
    """One minus the second largest modulus: zero if the chain is periodic or has two closed classes."""
    chain = as_chain(matrix)
    return gap_of(chain, eigenvalues(chain))


def gap_of(chain: Chain, values: Array) -> float:
    if len(chain.closed_classes) > 1 or chain.period > 1:
        return 0.0
    return max(0.0, 1 - float(abs(values[1:]).max(initial=0)))


def _all(chain: Chain) -> Array:
    """From the similar matrix √π P / √π: far better conditioned, and symmetric if P is reversible."""
    matrix = chain.matrix.toarray()
    with suppress(InputError):  # π may underflow, and the eigenvalues can do without it.
        if chain.irreducible:
            root = np.sqrt(chain.stationary)
            matrix *= root[:, None] / root
            if has_detailed_balance(chain, chain.stationary):
                return np.linalg.eigvalsh(matrix)
    return np.linalg.eigvals(matrix)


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
