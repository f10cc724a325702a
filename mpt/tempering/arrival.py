"""A replica's arrival at a rung, and the round trips that it completes."""

from mpt.kernels.cache import inline
from mpt.tempering.journeys import FALLING, RISING, Walk


@inline
def arrive(walk: Walk, replica: int, rung: int, now: int) -> None:
    """Move a replica to another rung, in round `now`."""
    journeys, counts = walk.journeys, walk.counts
    journeys.rung[replica] = rung
    journeys.lowest_rung[replica] = min(journeys.lowest_rung[replica], rung)
    journeys.highest_rung[replica] = max(journeys.highest_rung[replica], rung)
    heading = journeys.heading[replica]
    if rung == len(counts.rising) - 1:
        counts.transits[0] += heading == RISING
        journeys.heading[replica] = FALLING
    elif rung == 0 and heading != RISING:
        counts.transits[1] += heading == FALLING
        if journeys.departure[replica] >= 0:
            length, scale = now - journeys.departure[replica], 0
            while length >> scale > 1:
                scale += 1
            counts.trip_lengths[scale] += 1
            journeys.round_trips[replica] += 1
            journeys.trip_rounds[replica] += length
        journeys.heading[replica], journeys.departure[replica] = RISING, now
