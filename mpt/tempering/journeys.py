"""Where each replica is on the ladder, and counts of how it got there. `records.Exchange` explains them."""

from typing import NamedTuple

import numpy as np

from mpt.arrays import Ints
from mpt.kernels.cache import inline

RISING, FALLING = 1, -1


class Counts(NamedTuple):
    """This rank's part of totals over all replicas."""

    attempts: Ints
    accepts: Ints
    rising: Ints
    falling: Ints
    transits: Ints
    trip_lengths: Ints

    @classmethod
    def zeros(cls, rungs: int) -> "Counts":
        return cls(*(np.zeros(length, np.int64) for length in (rungs - 1, rungs - 1, rungs, rungs, 2, 64)))


class Journeys(NamedTuple):
    """One entry for each of this rank's replicas."""

    rung: Ints
    heading: Ints  # RISING, FALLING, or 0 before it has touched an end
    departure: Ints  # the round in which its present round trip began, or -1
    round_trips: Ints
    trip_rounds: Ints
    lowest_rung: Ints
    highest_rung: Ints

    @classmethod
    def starting_at(cls, rung: Ints, rungs: int) -> "Journeys":
        heading = np.where(rung == 0, RISING, np.where(rung == rungs - 1, FALLING, 0))
        return cls(rung, heading, np.where(rung == 0, 0, -1), 0 * rung, 0 * rung, rung.copy(), rung.copy())


def forget(journeys: Journeys, counts: Counts) -> None:
    """Start counting afresh. Trips under way still count when they end."""
    for array in *counts, journeys.round_trips, journeys.trip_rounds:
        array[:] = 0
    journeys.lowest_rung[:] = journeys.highest_rung[:] = journeys.rung


@inline
def arrive(journeys: Journeys, counts: Counts, replica: int, rung: int, now: int) -> None:
    """Move a replica to another rung, in round `now`."""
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
