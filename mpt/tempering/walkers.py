"""Simulated tempering's exchange: each walker changes rung on its own, and needs no message."""

import numpy as np

from mpt.kernels.arrays import Floats, Ints
from mpt.kernels.cache import inline
from mpt.kernels.random import keyed
from mpt.tempering.arrival import arrive
from mpt.tempering.journeys import Walk
from mpt.tempering.rule import LIFTED, steps


@inline
def change_rungs(now: int, walk: Walk, log_weights: Floats, directions: Ints) -> None:
    """A lifted walker keeps its direction until a move fails; a reversible one draws it each round."""
    round_key, counts = keyed(walk.keys[0], now), walk.counts
    for walker in range(len(directions)):
        key, rung = keyed(round_key, walk.first + walker), walk.journeys.rung[walker]
        if walk.scheme != LIFTED:
            directions[walker] = 2 * np.int64(keyed(key, 0) >> np.uint64(63)) - 1
        target, moved = rung + directions[walker], False
        if 0 <= target < len(log_weights):
            moved = steps(walk.places, log_weights, rung, target, walk.values[walker, 0], key)
            counts.attempts[min(rung, target)] += 1
            counts.accepts[min(rung, target)] += moved
        if moved:
            arrive(walk, walker, target, now)
        else:
            directions[walker] = -directions[walker]
