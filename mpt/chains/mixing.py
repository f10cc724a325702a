"""The total variation distance from the stationary distribution, and the time it takes to fall.

Short times are reached step by step, and long ones by squaring the matrix. The distance from any one
start never rises, so the squares also serve a bisection.
"""

from collections.abc import Iterator
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from mpt.chains.chain import DENSE_STATES, Chain, as_chain
from mpt.errors import InputError
from mpt.kernels.arrays import Floats

MAX_DOUBLINGS = 60

_KEPT_SQUARES = 8


def distances(matrix: Any, times: Any, start: Any = 0) -> Floats:
    """The total variation distance after each number of steps, from a state or a distribution."""
    chain = as_chain(matrix)
    times = np.atleast_1d(times)
    if times.dtype.kind not in "iu" or times.ndim != 1 or times.min() < 0:
        raise InputError("the times must be a list of whole numbers, none negative")
    initial = initial_distribution(chain, start)
    last = int(times.max())
    if last <= _step_budget(chain) or chain.states > DENSE_STATES:
        return np.fromiter(_stepped_distances(chain, initial), float, last + 1)[times]
    rows = np.tile(initial, (len(times), 1))
    power = chain.matrix.toarray()
    for bit in range(last.bit_length()):
        power = _square(power) if bit else power
        odd = times >> bit & 1 == 1
        rows[odd] = rows[odd] @ power
    return _distance(chain, rows)


def mixing_time(matrix: Any, start: Any = 0, threshold: float = 0.25) -> int:
    """The first step at which the distance is under the threshold, from a state or a distribution."""
    chain = _converging(matrix, threshold)
    initial = initial_distribution(chain, start)
    budget = _step_budget(chain)
    for time, distance in enumerate(islice(_stepped_distances(chain, initial), budget + 1)):
        if distance < threshold:
            return time
    if chain.states > DENSE_STATES:
        raise InputError(
            f"the chain has not mixed after {budget:,} steps, "
            f"and longer times are computed only up to {DENSE_STATES} states"
        )
    return _bisect(chain, initial[None], threshold)


def worst_mixing_time(matrix: Any, threshold: float = 0.25) -> int:
    """The longest mixing time of any start."""
    chain = _converging(matrix, threshold)
    if chain.states > DENSE_STATES:
        raise InputError(f"the worst start is found only up to {DENSE_STATES} states")
    return _bisect(chain, None, threshold)


def initial_distribution(chain: Chain, start: Any) -> Floats:
    if np.ndim(start):
        return chain.distribution(start, "the start")
    if not isinstance(start, Integral) or not 0 <= int(start) < chain.states:
        raise InputError(f"the start must be a state from 0 to {chain.states - 1}, not {start}")
    return (np.arange(chain.states) == start).astype(float)


def _converging(matrix: Any, threshold: float) -> Chain:
    chain = as_chain(matrix)
    if not 1e-10 <= threshold < 1:
        raise InputError(f"the threshold must be at least 1e-10 and under 1, not {threshold}")
    if len(chain.closed_classes) == 1 and chain.period > 1:
        raise InputError(
            f"the chain is periodic: it returns to a state only after a multiple of {chain.period} steps, "
            "so it never mixes; the lazy chain (I + P)/2 does, to the same distribution"
        )
    return chain


def _step_budget(chain: Chain) -> int:
    """About as many steps as cost the same as squaring would; for large chains, some ten seconds' worth."""
    return min(chain.states, DENSE_STATES) ** 3 // (8 * (chain.matrix.nnz + 10_000))


def _distance(chain: Chain, distributions: Floats) -> Floats:
    return abs(distributions - chain.stationary).sum(axis=-1) / 2


def _stepped_distances(chain: Chain, distribution: Floats) -> Iterator[Floats]:
    step = chain.matrix.T.tocsr()
    while True:
        yield _distance(chain, distribution)
        distribution = step @ distribution


def _square(power: Floats) -> Floats:
    power = power @ power
    power[power < 1e-150] = 0  # Subnormal products are slow.
    power /= power.sum(axis=1, keepdims=True)  # Rounding in the sums would double with each square.
    return power


def _bisect(chain: Chain, starts: Floats | None, threshold: float) -> int:
    """The first time at which all the starts have mixed. None stands for every state."""

    def unmixed(rows: Floats) -> Floats:
        return rows[_distance(chain, rows) >= threshold]

    rows = unmixed(np.eye(chain.states) if starts is None else starts)
    if not len(rows):
        return 0
    time, level = 0, 0
    powers = {0: chain.matrix.toarray()}  # P to the 2**level; to save memory, some are computed twice
    while len(later := unmixed(powers[level] if starts is None else starts @ powers[level])):
        if level == MAX_DOUBLINGS:
            raise InputError(f"the chain has not mixed after 2^{MAX_DOUBLINGS} steps")
        rows, time, level = later, 2**level, level + 1
        powers[level] = _square(powers[level - 1])
        if level % _KEPT_SQUARES:
            powers.pop(level - _KEPT_SQUARES, None)
    for bit in reversed(range(level - 1)):
        for known in range(max(k for k in powers if k <= bit), bit):
            powers[known + 1] = _square(powers[known])
        if len(later := unmixed(rows @ powers[bit])):
            rows, time = later, time + 2**bit
        powers = {k: power for k, power in powers.items() if k < bit}
    return time + 1
