"""A checked transition matrix, and what follows from which of its entries are zero."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from mpt.chains.stationary import solve_stationary
from mpt.errors import InputError
from mpt.files.matrices import square_matrix
from mpt.kernels.arrays import Floats, Ints
from mpt.kernels.memory import require_memory

MAX_STATES = 200_000
MAX_ENTRIES = 4096**2
DENSE_STATES = 4096
"""Up to this size, methods that cost the cube of the number of states are used."""

_SUM_TOLERANCE = 1e-5  # admits entries printed with six digits
_BALANCE_TOLERANCE = 1e-9


class Chain:
    """A finite Markov chain: `matrix[i, j]` is the probability of a step from state i to state j.

    Every function of this package takes a Chain or a plain matrix, dense or sparse. A Chain remembers
    its stationary distribution between calls. `target` holds the weights that the chain is meant
    to sample, and `labels` the names of the states.
    """

    def __init__(self, matrix: Any, target: Any = None, labels: Sequence[str] | None = None) -> None:
        self.matrix = _stochastic(matrix)
        self.states: int = self.matrix.shape[0]
        self.target = None if target is None else self.distribution(target, "the target")
        self.labels = labels

    def distribution(self, weights: Any, name: str) -> Floats:
        """One weight for each state, normalised."""
        if np.shape(weights) != (self.states,) or np.asarray(weights).dtype.kind not in "biufO":
            raise InputError(f"{name} needs one weight for each of the {self.states} states")
        weights = np.asarray(weights, dtype=float)
        if not np.isfinite(weights).all() or weights.min() < 0 or weights.max() == 0:
            raise InputError(f"the weights of {name} must be finite, not negative and not all zero")
        weights = weights / weights.max()
        return weights / weights.sum()

    @cached_property
    def closed_classes(self) -> list[Ints]:
        """The smallest sets of states that the chain never leaves."""
        _, classes = csgraph.connected_components(self.matrix, connection="strong")
        origin, destination = (classes[ends] for ends in self.matrix.nonzero())
        closed = np.flatnonzero(~np.isin(classes, origin[origin != destination]))
        closed = closed[np.argsort(classes[closed], kind="stable")]
        return sorted(np.split(closed, np.flatnonzero(np.diff(classes[closed])) + 1), key=lambda c: c[0])

    @property
    def irreducible(self) -> bool:
        return len(self.closed_classes[0]) == self.states

    @cached_property
    def period(self) -> int:
        """The period of the states that recur; of several closed classes, the least common multiple."""
        roots = [states[0] for states in self.closed_classes]
        depth, _, root = csgraph.dijkstra(
            self.matrix, indices=roots, unweighted=True, min_only=True, return_predecessors=True
        )
        origin, destination = self.matrix.nonzero()
        recurs = np.isfinite(depth[origin])
        origin, destination = origin[recurs], destination[recurs]
        periods = np.zeros(self.states, dtype=np.int64)
        np.gcd.at(periods, root[origin], (depth[origin] + 1 - depth[destination]).astype(np.int64))
        return int(np.lcm.reduce(periods[roots], dtype=object))

    @cached_property
    def stationary(self) -> Floats:
        """The distribution that a step leaves unchanged. Refused if there is more than one."""
        states, *others = self.closed_classes
        if others:
            raise InputError(
                f"the chain is reducible: it has {len(others) + 1} closed classes, and state {states[0]} "
                f"never leads to state {others[0][0]}, nor back, so where it ends up depends on its start"
            )
        closed = self.matrix[states][:, states]
        stationary = np.zeros(self.states)
        stationary[states] = solve_stationary(closed.toarray() if len(states) <= DENSE_STATES else closed)
        return stationary

    def flows(self, distribution: Floats) -> sparse.csr_array:
        """The probability that passes from i to another state j in one step."""
        return sparse.diags_array(distribution).tocsr() @ (self.matrix - sparse.diags_array(self.matrix.diagonal()))


def as_chain(matrix: Any) -> Chain:
    return matrix if isinstance(matrix, Chain) else Chain(matrix)


def stationary_distribution(matrix: Any) -> Floats:
    return as_chain(matrix).stationary


def is_irreducible(matrix: Any) -> bool:
    return as_chain(matrix).irreducible


def is_aperiodic(matrix: Any) -> bool:
    return as_chain(matrix).period == 1


def has_global_balance(matrix: Any, target: Any = None) -> bool:
    """Whether as much flows into each state as out of it, with the states weighted by the target."""
    flows = _flows_between_states(as_chain(matrix), target)
    return _balanced(flows.sum(axis=0), flows.sum(axis=1))


def has_detailed_balance(matrix: Any, target: Any = None) -> bool:
    """Whether each flow equals its reverse, with the states weighted by the target."""
    flows = _flows_between_states(as_chain(matrix), target)
    return _balanced(flows, flows.T)


def check_size(states: int, entries: int = 0) -> None:
    if states > MAX_STATES:
        raise InputError(f"{states:,} states are more than the limit of {MAX_STATES:,}")
    if entries > MAX_ENTRIES:
        raise InputError(f"{entries:,} stored entries are more than the limit of {MAX_ENTRIES:,}")


def _flows_between_states(chain: Chain, target: Any) -> sparse.csr_array:
    """Without a target, the chain's own is used, or else its stationary distribution."""
    weights = chain.target if target is None else chain.distribution(target, "the target")
    return chain.flows(chain.stationary if weights is None else weights)


def _balanced(forward: Any, backward: Any) -> bool:
    return bool((abs(forward - backward) - _BALANCE_TOLERANCE * (forward + backward)).max() <= 0)


def _stochastic(matrix: Any) -> sparse.csr_array:
    matrix = square_matrix(matrix)
    check_size(matrix.shape[0], matrix.size)
    states = matrix.shape[0]
    dense = 14 * 8 * states**2 if states <= DENSE_STATES else 0  # the squares of a mixing time's bisection
    entries = matrix.nnz if sparse.issparse(matrix) else np.count_nonzero(matrix)
    require_memory(dense + 100 * entries + 1000 * states, f"a chain of {states:,} states")
    matrix = sparse.csr_array(matrix, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    rows, columns = matrix.nonzero()
    # A diagonal computed as one minus the rest can fall just outside [0, 1].
    if not (valid := (matrix.data > -1e-14) & (matrix.data < 1e300)).all():
        row, column, entry = (values[valid.argmin()] for values in (rows, columns, matrix.data))
        raise InputError(f"{_row(row)} has {entry:g} in column {column + 1}, which is not a probability")
    matrix.data = matrix.data.clip(min=0)
    sums = matrix.sum(axis=1)
    if (off := abs(sums - 1) > _SUM_TOLERANCE).any():
        row, hint = off.argmax(), ""
        if (abs(matrix.sum(axis=0) - 1) <= _SUM_TOLERANCE).all():
            hint = "; the columns sum to one, so transpose the matrix: entry (i, j) is the step from i to j"
        elif abs(sums[row] - 1) < 0.02:
            hint = "; if the entries are rounded, give more digits, or fractions such as 1/3"
        raise InputError(f"{_row(row)} sums to {sums[row]:.8g}, not 1{hint}")
    matrix.data /= sums[rows]
    matrix.eliminate_zeros()
    return matrix


def _row(state: int) -> str:
    return f"row {state + 1} (state {state})"
