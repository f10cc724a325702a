"""Where each replica is on the ladder, and counts of how it got there."""

from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Floats, Ints, Words
from mpt.ladders.path import Places
from mpt.tempering.saved import Group, Spread

RISING, FALLING = 1, -1  # the last end of the ladder that a replica touched is the cold one, or the hot one


class Counts(NamedTuple):
    """Totals over all replicas since the warm-up, or a rank's part of them. Pair k is rungs k and k + 1."""

    attempts: Ints  # (pair,)
    accepts: Ints  # (pair,)
    rising: Ints  # (rung,); rounds spent here by rising replicas
    falling: Ints  # (rung,)
    transits: Ints  # (2,); from the cold end to the hot end, and the other way
    trip_lengths: Ints  # (64,); entry i counts the round trips that took from 2**i to under 2**(i+1) rounds

    @classmethod
    def zeros(cls, rungs: int) -> "Counts":
        pairs = max(rungs - 1, 0)
        return cls(*(np.zeros(length, np.int64) for length in (pairs, pairs, rungs, rungs, 2, 64)))


class Journeys(NamedTuple):
    """One entry for each replica, or for each of a rank's. In simulated tempering a replica is a walker."""

    rung: Ints
    heading: Ints  # RISING, FALLING, or 0 before it has touched an end
    departure: Ints  # the round in which its present round trip began, or -1
    round_trips: Ints
    trip_rounds: Ints  # the total length of those trips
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


class Walk(NamedTuple):
    """What every method's step works on."""

    places: Places
    scheme: int  # one of `rule.SCHEMES`
    keys: Words  # of the exchange's random numbers, for each copy
    first: int  # this rank's first replica
    values: Floats  # (replica, column); the first is the coordinate
    journeys: Journeys
    counts: Counts


JOURNEYS = Group("replica_", Spread.ROWS, dict.fromkeys(Journeys._fields, "replica"))
TRACES = Group("", Spread.ROWS, {"path": "replica point", "path_energy": "replica point"})
_AXES = "pair", "pair", "temperature", "temperature", "", ""
EXCHANGE_COUNTS = Group("exchange_", Spread.TERMS, dict(zip(Counts._fields, _AXES, strict=True)))
