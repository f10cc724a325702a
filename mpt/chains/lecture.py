"""The chains of Krauth's lecture on simulated tempering, on a path of sites x = 1..n.

Level α = 0 is flat and level α = 1 is V-shaped. States are ordered by level, then site, then, if the
chain is lifted, direction: -1 before +1.
"""

from itertools import product
from numbers import Integral

import numpy as np
from scipy import sparse

from mpt.chains.chain import Chain, check_size
from mpt.errors import InputError
from mpt.kernels.arrays import Floats, Ints


def level_weights(sites: int) -> Floats:
    """The flat and the V-shaped distribution, as two rows."""
    if not isinstance(sites, Integral) or sites < 2 or sites % 2:
        raise InputError(f"the number of sites must be even and at least 2, not {sites}")
    check_size(sites)
    x = np.arange(1, sites + 1)
    return np.array([np.full(sites, 1 / sites), 4 / sites**2 * abs((sites + 1) / 2 - x)])


def v_shaped(sites: int, *, lifted: bool = False, p_lift: float | None = None) -> Chain:
    """Metropolis moves in the V-shaped distribution alone. The rates are those of `tempering`."""
    weights = level_weights(sites)[1:]
    return _finish(_moves(weights, lifted), weights, lifted, p_lift)


def tempering(
    sites: int,
    *,
    lifted: bool = False,
    p_copy: float | None = None,
    p_replica: float = 0.5,
    p_lift: float | None = None,
) -> Chain:
    """Simulated tempering between the two levels.

    A step is a move in x and then a move in α. Given `p_copy`, it is the lecture's `temp-rev`: the
    move in α with that probability, and otherwise the move in x. The move in α proposes the other
    level with probability `p_replica`. A lifted chain moves on in its direction, turns when
    rejected, and after each step turns with probability `p_lift`, by default 1/n.
    """
    weights = level_weights(sites)
    check_rates(p_copy=p_copy, p_replica=p_replica)
    moves = _moves(weights, lifted)
    state_weights = weights.repeat(1 + lifted)
    here = np.arange(len(state_weights))
    other = np.roll(here, len(here) // 2)
    changes = _either(p_replica * np.minimum(1, state_weights[other] / state_weights), other, here)
    step = moves @ changes if p_copy is None else (1 - p_copy) * moves + p_copy * changes
    return _finish(step, weights, lifted, p_lift)


def check_rates(**rates: float | None) -> None:
    for name, rate in rates.items():
        if rate is not None and not 0 <= rate <= 1:
            raise InputError(f"{name} must be a probability from 0 to 1, not {rate}")


def turning_rate(sites: int, lifted: bool, p_lift: float | None) -> float:
    check_rates(p_lift=p_lift)
    if p_lift is not None and not lifted:
        raise InputError("p_lift applies only to a lifted chain")
    return 1 / sites if p_lift is None else p_lift


def _either(probability: Floats, first: Ints, second: Ints) -> sparse.csr_array:
    """Each state goes to `first` with its probability, and otherwise to `second`."""
    here = np.arange(len(first))
    entries = np.concatenate([probability, 1 - probability])
    ends = np.tile(here, 2), np.concatenate([first, second])
    return sparse.csr_array((entries, ends), shape=(len(here), len(here)))


def _moves(weights: Floats, lifted: bool) -> sparse.csr_array:
    padded = np.pad(weights, ((0, 0), (1, 1)))
    left, right = (np.minimum(1, ahead / weights).ravel() for ahead in (padded[:, :-2], padded[:, 2:]))
    here = np.arange(weights.size * (1 + lifted))
    if lifted:
        ahead = (here + np.where(here % 2, 2, -2)) % len(here)
        return _either(np.column_stack([left, right]).ravel(), ahead, here ^ 1)
    return (_either(left, np.roll(here, 1), here) + _either(right, np.roll(here, -1), here)) / 2


def _finish(step: sparse.csr_array, weights: Floats, lifted: bool, p_lift: float | None) -> Chain:
    levels, sites = weights.shape
    p_lift = turning_rate(sites, lifted, p_lift)
    if lifted:
        here = np.arange(step.shape[0])
        step = step @ _either(np.full(len(here), p_lift), here ^ 1, here)
    parts = product(
        ["α=0 ", "α=1 "] if levels == 2 else [""],
        [f"x={x}" for x in range(1, sites + 1)],
        ["←", "→"] if lifted else [""],
    )
    return Chain(step, target=weights.repeat(1 + lifted), labels=["".join(part) for part in parts])
