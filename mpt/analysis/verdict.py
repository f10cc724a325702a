"""The warnings, in plain words: what is wrong, where, and what to do about it."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mpt.analysis.exchange import Diagnostics
from mpt.analysis.jackknife import MIN_INDEPENDENT
from mpt.arrays import Array, Floats
from mpt.runfile.records import Exchange

MIN_ROUND_TRIPS = 10
_MIN_ATTEMPTS = 20  # before a pair that has not swapped is blamed on the ladder
_TRAPPED_TRIPS = 20  # where the average replica has made this many, each should have seen every rung
_FLAT = 3  # the largest fair ratio between a rung's share of time and an even share, either way
_LISTED = 6

UNFINISHED = "the run is unfinished: these results are from what it has measured so far"
NO_MEASUREMENTS = "nothing has been measured, so there are no averages"


def listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + more


def places(temperatures: Floats) -> str:
    if len(temperatures) > _LISTED:
        return f"{len(temperatures)} rungs from T = {temperatures[0]:.4g} to {temperatures[-1]:.4g}"
    return "T = " + listed([f"{temperature:.4g}" for temperature in temperatures])


def drifting(temperatures: Floats) -> str:
    return (
        "not equilibrated: the averages still drift between logarithmic time bins at "
        f"{places(temperatures)}; raise run.warmup or run.sweeps"
    )


def too_short(temperatures: Floats, names: Sequence[str], independent: float, sweeps: int) -> str:
    # A short series understates its correlation time, so aim well past the least that would do.
    factor = math.ceil(4 * MIN_INDEPENDENT / max(independent, 1))
    return (
        f"too short for error bars on {listed(names)} at {places(temperatures)}; "
        f"run at least {factor} times longer (run.sweeps = {factor * sweeps:_})"
    )


def stuck(temperatures: Floats) -> str:
    return (
        f"not equilibrated: at {places(temperatures)} the energy never changed, though the run has seen "
        "a lower one; the replica there is stuck and has no error bars"
    )


def identity_fails(temperatures: Floats) -> str:
    return (
        "not equilibrated: the energy and the link overlap break the identity of Katzgraber, Palassini and "
        f"Young at {places(temperatures)}; raise run.warmup or run.sweeps"
    )


def unequilibrated(samples: Sequence[str], total: int) -> str:
    return (
        f"{len(samples):,} of {total:,} samples are not equilibrated, with under {MIN_ROUND_TRIPS} round "
        f"trips or a drift: {listed(samples)}. They stay in the average; raise run.sweeps"
    )


def nothing_left(path: Path, discard: int, measured: int) -> str:
    return f"{path}: discarding {discard:,} sweeps, in whole blocks, leaves none of the {measured:,} measured"


def ladder_warnings(exchange: Diagnostics, simulated: bool) -> Iterator[str]:
    ladder = exchange.temperatures
    dead = np.flatnonzero((exchange.acceptance == 0) & (exchange.attempts >= _MIN_ATTEMPTS))
    if len(dead):
        pairs = listed([f"{ladder[pair]:.4g} and {ladder[pair + 1]:.4g}" for pair in dead])
        yield (
            f"the ladder has a gap: replicas never swap between T = {pairs}, so tempering does not help "
            "the colder side; add rungs there"
        )
    ratio = exchange.time_share * len(ladder)
    uneven: Array = (ratio < 1 / _FLAT) | (ratio > _FLAT)
    if simulated and uneven.any():
        yield (
            f"the share of time at each rung is far from flat: from {ratio.min():.2g} to "
            f"{ratio.max():.2g} times an even share, and worst at {places(ladder[uneven])}; "
            "run longer, or add rungs if it stays so"
        )


def travel_warnings(exchange: Exchange, ladder: Floats) -> Iterator[str]:
    if len(ladder) < 2:
        return
    trips, replicas = int(exchange.round_trips.sum()), len(exchange.round_trips)
    if trips < MIN_ROUND_TRIPS:
        yield (
            f"too few round trips: {trips}, where {MIN_ROUND_TRIPS} would show that the cold rungs get fresh "
            "configurations; run longer or improve the ladder"
        )
    pairs = np.arange(len(ladder) - 1)[:, None]
    never = replicas - ((exchange.lowest_rung <= pairs) & (pairs < exchange.highest_rung)).sum(axis=1)
    worst = int(never.argmax())
    split = trips < MIN_ROUND_TRIPS and 2 * never[worst] > replicas and exchange.accepts.all()
    if split or (never[worst] and trips >= _TRAPPED_TRIPS * replicas):
        yield (
            f"{never[worst]} of {replicas} replicas never crossed between T = {ladder[worst]:.4g} and "
            f"{ladder[worst + 1]:.4g}"
        )
