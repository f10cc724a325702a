"""The round loop. It is compiled once, and reaches the model and the exchange through steps."""

import math
from typing import NamedTuple

import numpy as np

from mpt.errors import RunError
from mpt.kernels.arrays import Array, Floats, Ints
from mpt.kernels.cache import inline
from mpt.kernels.step import Handle, call
from mpt.tempering.journeys import FALLING, RISING, Walk
from mpt.tempering.lowest import EXACT, HOLDER, ROUNDED, WHEN
from mpt.tempering.tally import REPLICA, ROUND, RUNG, VALUES

SWEEPS, STRIDE, LOGGED = range(3)  # the entries of the clock


class Rounds(NamedTuple):
    clock: Ints
    sweeps: int  # in each
    warmup: int
    resolution: float  # of the energy


class Logs(NamedTuple):
    records: Floats  # this epoch's measurements, in the order of round and replica
    rungs: Array  # (replica, point): the thinned series
    energies: Floats
    visits: Ints  # (rung,): rounds spent there, for tuning
    lowest: Floats


@inline
def idle(_: int) -> None:
    pass


@inline
def advance(
    until: int, rounds: Rounds, walk: Walk, logs: Logs, sweep: Handle, measure: Handle, keep: Handle, exchange: Handle
) -> None:
    """Go on until `until` sweeps are done, which may be within a round.

    If the model raises, the clock still shows the unfinished round, whose exchange is yet to come.
    """
    clock, sweeps_per_round, warmup_rounds, resolution = rounds
    first, values, journeys, counts = walk.first, walk.values, walk.journeys, walk.counts
    now = clock[SWEEPS] // sweeps_per_round
    while clock[SWEEPS] < until:
        end, measured = (now + 1) * sweeps_per_round, now - warmup_rounds
        call(sweep, min(until, end) - clock[SWEEPS])
        if end <= until:
            call(measure, measured >= 0)
            _note_lowest(values, first, end, resolution, logs.lowest, keep)
            for replica in range(len(values)):
                rung, heading = np.uint64(journeys.rung[replica]), journeys.heading[replica]
                logs.visits[rung] += 1
                counts.rising[rung] += heading == RISING
                counts.falling[rung] += heading == FALLING
            if measured >= 0:
                _record(measured, first, values, journeys.rung, clock, logs.records)
                _trace(measured, values, journeys.rung, clock, logs)
            call(exchange, now)
        clock[SWEEPS], now = min(until, end), now + 1


@inline
def _note_lowest(values: Floats, first: int, sweep: int, resolution: float, lowest: Floats, keep: Handle) -> None:
    best = -1
    for replica in range(len(values)):
        energy = values[replica, 0]
        if not math.isfinite(energy):
            raise RunError("the model gave an energy or a coordinate that is not a finite number; try 'mpt check'")
        # Ranked by its leading 40 bits, so that rounding can't make a mirror image pass for a new state.
        scaled = energy * (2**13 + 1)
        ranked = scaled - (scaled - energy) if abs(energy) < 2.0**40 * resolution else energy
        if ranked < lowest[ROUNDED]:
            lowest[ROUNDED], lowest[EXACT], lowest[WHEN], lowest[HOLDER] = (ranked, energy, sweep, first + replica)
            best = replica
    if best >= 0:
        call(keep, best)


@inline
def _record(measured: int, first: int, values: Floats, rungs: Ints, clock: Ints, records: Floats) -> None:
    for replica in range(len(values)):
        record, own = records[clock[LOGGED] + replica], values[replica]
        record[ROUND], record[RUNG], record[REPLICA] = measured, rungs[replica], first + replica
        for column in range(len(own)):
            record[np.uint64(VALUES + column)] = own[column]
    clock[LOGGED] += len(values)


@inline
def _trace(measured: int, values: Floats, rungs: Ints, clock: Ints, logs: Logs) -> None:
    """Add to the thinned series. When it is full, every other point goes."""
    points = logs.rungs.shape[1]
    if points == 0 or measured & (clock[STRIDE] - 1):
        return
    if measured == points * clock[STRIDE]:
        clock[STRIDE] *= 2
        for replica in range(len(values)):
            for point in range(points):
                kept = 2 * point < points
                logs.rungs[replica, point] = logs.rungs[replica, 2 * point] if kept else -1
                logs.energies[replica, point] = logs.energies[replica, 2 * point] if kept else 0
    for replica in range(len(values)):
        logs.rungs[replica, measured // clock[STRIDE]] = rungs[replica]
        logs.energies[replica, measured // clock[STRIDE]] = values[replica, 0]
