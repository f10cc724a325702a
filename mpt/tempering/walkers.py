"""Simulated tempering's exchange: each walker changes rung on its own, and needs no message."""

import numpy as np

from mpt.arrays import Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.random import keyed
from mpt.tempering.journeys import Counts, Journeys, arrive
from mpt.tempering.rule import LIFTED, accepts


@inline
def change_rungs(
    now: int,
    scheme: int,
    keys: Words,
    betas: Floats,
    values: Floats,
    journeys: Journeys,
    counts: Counts,
    log_weights: Floats,
    directions: Ints,
    first: int,
) -> None:
    """A lifted walker keeps its direction until a move fails; a reversible one draws it each round."""
    round_key = keyed(keys[0], now)
    for walker in range(len(directions)):
        key, rung = keyed(round_key, first + walker), journeys.rung[walker]
        if scheme != LIFTED:
            directions[walker] = 2 * np.int64(keyed(key, 0) >> np.uint64(63)) - 1
        target, moved = rung + directions[walker], False
        if 0 <= target < len(betas):
            gain = log_weights[target] - log_weights[rung] - (betas[target] - betas[rung]) * values[walker, 0]
            moved = accepts(gain, key, 0)
            counts.attempts[min(rung, target)] += 1
            counts.accepts[min(rung, target)] += moved
        if moved:
            arrive(journeys, counts, walker, target, now)
        else:
            directions[walker] = -directions[walker]
