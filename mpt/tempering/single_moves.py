"""The protocol of Sabo et al. (2008), in which exchanges and single moves alternate."""

from mpt.kernels.arrays import Ints
from mpt.kernels.cache import inline
from mpt.kernels.random import keyed
from mpt.kernels.step import Handle, call
from mpt.tempering.arrival import arrive
from mpt.tempering.journeys import Walk
from mpt.tempering.rule import RANDOM_PAIR, chosen_pair, swaps


@inline
def sweep_by_moves(
    count: int,
    walk: Walk,
    clock: Ints,
    sweeps_per_round: int,
    sites: int,
    move: Handle,
    measure: Handle,
    holder: Ints,
    started: Ints,
) -> None:
    """A sweep is `sites` moves. In each, a random pair tries to swap and the other replicas try a site."""
    for replica in range(len(holder)):
        holder[walk.journeys.rung[replica]] = replica
    for sweep in range(clock[0], clock[0] + count):
        # Running totals never outlive a sweep, so they neither drift nor need saving. A round ends on fresh ones.
        if sweep % sweeps_per_round or not started[0]:
            call(measure, 0)
            started[0] = True
        sweep_key, now = keyed(walk.keys[0], sweep), sweep // sweeps_per_round
        for index in range(sites):
            key = keyed(sweep_key, index)
            pair = chosen_pair(RANDOM_PAIR, key, 0, len(holder) - 1)
            cold, hot = holder[pair], holder[pair + 1]
            walk.counts.attempts[pair] += 1
            if swaps(walk.places, pair, walk.values[cold, 0], walk.values[hot, 0], key):
                walk.counts.accepts[pair] += 1
                holder[pair], holder[pair + 1] = hot, cold
                arrive(walk, cold, pair + 1, now)
                arrive(walk, hot, pair, now)
            call(move, pair)
