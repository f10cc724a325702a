"""The warnings, in plain words: what is wrong, where, and what to do about it."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mpt.analysis.exchange import Diagnostics
from mpt.analysis.jackknife import Estimate
from mpt.analysis.quantities import in_a_field
from mpt.kernels.arrays import Array, Floats
from mpt.models.base import COPIES_COMPARED, System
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


def _pair(ladder: Floats, pair: int) -> str:
    digits = max(4, 1 - math.floor(math.log10(ladder[pair + 1] / ladder[pair] - 1)))
    return f"{ladder[pair]:.{digits}g} and {ladder[pair + 1]:.{digits}g}"


def drifting(temperatures: Floats) -> str:
    return (
        "not equilibrated: the averages still drift between logarithmic time bins at "
        f"{places(temperatures)}; raise run.warmup or run.sweeps"
    )


def too_short(temperatures: Floats, names: Sequence[str], adequacy: float, sweeps: int) -> str:
    # A short series understates its correlation time, so aim well past the least that would do.
    factor = math.ceil(3 / max(adequacy, 1 / 32))
    return (
        f"too short for error bars at {places(temperatures)}, judged by {listed(names)}; "
        f"run at least {factor} times longer (run.sweeps = {factor * sweeps:_})"
    )


def stuck(temperatures: Floats) -> str:
    return (
        f"not equilibrated: at {places(temperatures)} the energy never changed, though the run has seen "
        "a lower one; the replica there is stuck and has no error bars"
    )


def remembers_start(temperatures: Floats) -> str:
    return (
        f"not equilibrated: at {places(temperatures)} the averages depend on the start, since replicas that began "
        "in other ways stayed in other states; raise run.warmup, or extend the ladder to hotter temperatures"
    )


def unmixed(temperatures: Floats, passages: int, needed: int) -> str:
    return (
        f"not equilibrated: the energy has two phases, as at a first-order transition, and replicas made {passages} "
        f"passage{'s' * (passages != 1)} between them where error bars need {needed}. That affects "
        f"{places(temperatures)}; run longer, or make the system smaller"
    )


def observable_warnings(
    observables: dict[str, Estimate], ladder: Floats, system: System, sampled: Array
) -> Iterator[str]:
    for name in system.observables:
        lost = np.isnan(observables[name].mean).reshape(len(ladder), -1).any(axis=1) & sampled
        if lost.any():
            yield f"the observable {name} was not always finite at {places(ladder[lost])}, and has no average there"
    if in_a_field(system) and "overlap" in observables and "connected_overlap_squared" not in observables:
        yield (
            "in a field the spin-glass susceptibility, its correlation length and its Binder ratio need connected "
            f"correlations, and so a new run with run.copies = {COPIES_COMPARED['connected']} or more"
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


def never_swap(exchange: Diagnostics) -> Array:
    return (exchange.acceptance == 0) & (exchange.attempts >= _MIN_ATTEMPTS)


def ladder_warnings(exchange: Diagnostics) -> Iterator[str]:
    ladder = exchange.temperatures
    dead = np.flatnonzero(never_swap(exchange))
    if len(dead):
        pairs = listed([_pair(ladder, pair) for pair in dead.tolist()])
        yield (
            f"the ladder has a gap: replicas never swap between T = {pairs}, so tempering does not help "
            "the colder side; add rungs there"
        )
    ratio = exchange.time_share * len(ladder)
    uneven: Array = (ratio < 1 / _FLAT) | (ratio > _FLAT)
    if uneven.any():  # only in simulated tempering
        yield (
            f"the share of time at each rung is far from flat: from {ratio.min():.2g} to "
            f"{ratio.max():.2g} times an even share, and worst at {places(ladder[uneven])}; "
            "run longer, or add rungs if it stays so"
        )


def travel_warnings(exchange: Diagnostics, replicas: Exchange) -> Iterator[str]:
    ladder, trips, count = exchange.temperatures, exchange.round_trips, len(replicas.round_trips)
    if len(ladder) < 2:
        return
    started, ended = (
        np.bincount(ends, minlength=len(ladder)) for ends in (replicas.lowest_rung, replicas.highest_rung)
    )
    never = count - np.cumsum(started - ended)[:-1]
    if trips < MIN_ROUND_TRIPS:
        yield (
            f"too few round trips: {trips}, where {MIN_ROUND_TRIPS} would show that the cold rungs get fresh "
            "configurations; run longer or improve the ladder"
        )
    # Few replicas ever get near the ends of a blocked ladder. The block is where those from both ends turn back.
    known = np.isfinite(exchange.fraction_up)
    rungs = np.arange(len(ladder))
    drops = -np.diff(np.interp(rungs, rungs[known], exchange.fraction_up[known])) if known.any() else never
    pair = int(np.lexsort((-np.nan_to_num(exchange.acceptance), drops.round(9)))[-1])
    blocked = trips < MIN_ROUND_TRIPS and 2 * never[pair] > count and not never_swap(exchange).any()
    if trapped := never.any() and trips >= _TRAPPED_TRIPS * count:
        pair = int(never.argmax())
    if blocked or trapped:
        yield f"{never[pair]} of {count} replicas never crossed between T = {_pair(ladder, pair)}"
