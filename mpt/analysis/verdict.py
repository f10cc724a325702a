"""The warnings that runs and campaigns share. Each says what is wrong, where, and what to do about it."""

import math
from collections.abc import Iterator

import numpy as np

from mpt.analysis.exchange import Diagnostics
from mpt.analysis.jackknife import Estimate
from mpt.analysis.quantities import in_a_field
from mpt.errors import MAX_NAMED, first_few
from mpt.kernels.arrays import Array, Floats
from mpt.ladders.path import Path
from mpt.models.base import COPIES_COMPARED, System
from mpt.tempering.journeys import Journeys

MIN_ROUND_TRIPS = 10
_MIN_ATTEMPTS = 20  # before a pair that has not swapped is blamed on the ladder
_TRAPPED_TRIPS = 20  # where the average replica has made this many, each should have seen every rung
_FLAT = 3  # the largest fair ratio between a rung's share of time and an even share, either way


def rungs_text(values: Floats, path: Path) -> str:
    if len(values) > MAX_NAMED:
        return f"{len(values)} rungs from {path.symbol} = {values[0]:.4g} to {values[-1]:.4g}"
    return f"{path.symbol} = " + first_few([f"{value:.4g}" for value in values])


def _ends(ladder: Floats, first_pair: int, last_pair: int) -> str:
    low, high = ladder[first_pair], ladder[last_pair + 1]
    digits = max(4, 1 - math.floor(math.log10((high - low) / (abs(low) or high))))
    return f"{low:.{digits}g} and {high:.{digits}g}"


def drifting(values: Floats, path: Path) -> str:
    return (
        "not equilibrated: the averages still drift between logarithmic time bins at "
        f"{rungs_text(values, path)}; raise run.warmup or run.sweeps"
    )


def observable_warnings(
    observables: dict[str, Estimate], ladder: Floats, path: Path, system: System, sampled: Array
) -> Iterator[str]:
    for name in system.observables:
        lost = np.isnan(observables[name].mean).reshape(len(ladder), -1).any(axis=1) & sampled
        if lost.any():
            where = rungs_text(ladder[lost], path)
            yield f"the observable {name} was not always finite at {where}, and has no average there"
    if in_a_field(system) and "overlap" in observables and "connected_overlap_squared" not in observables:
        yield (
            "in a field the spin-glass susceptibility, its correlation length and its Binder ratio need connected "
            f"correlations, and so a new run with run.copies = {COPIES_COMPARED['connected']} or more"
        )


def never_swap(exchange: Diagnostics) -> Array:
    return (exchange.acceptance == 0) & (exchange.attempts >= _MIN_ATTEMPTS)


def ladder_warnings(exchange: Diagnostics, path: Path) -> Iterator[str]:
    ladder = exchange.values
    dead = np.flatnonzero(never_swap(exchange))
    if len(dead):
        stretches = np.split(dead, np.flatnonzero(np.diff(dead) > 1) + 1)
        pairs = first_few([_ends(ladder, stretch[0], stretch[-1]) for stretch in stretches])
        yield (
            f"the ladder has a gap: replicas never swap between {path.symbol} = {pairs}, so tempering does not help "
            f"{'the colder side' if path.symbol == 'T' else 'across it'}; add rungs there"
        )
    ratio = exchange.time_share * len(ladder)
    uneven: Array = (ratio < 1 / _FLAT) | (ratio > _FLAT)
    if uneven.any():  # only in simulated tempering
        yield (
            f"the share of time at each rung is far from flat: from {ratio.min():.2g} to "
            f"{ratio.max():.2g} times an even share, and worst at {rungs_text(ladder[uneven], path)}; "
            "run longer, or add rungs if it stays so"
        )


def travel_warnings(exchange: Diagnostics, replicas: Journeys, path: Path) -> Iterator[str]:
    ladder, trips, count = exchange.values, exchange.round_trips, len(replicas.round_trips)
    if len(ladder) < 2:
        return
    started, ended = (
        np.bincount(ends, minlength=len(ladder)) for ends in (replicas.lowest_rung, replicas.highest_rung)
    )
    never = count - np.cumsum(started - ended)[:-1]
    if trips < MIN_ROUND_TRIPS:
        yield (
            f"too few round trips: {trips}, where {MIN_ROUND_TRIPS} would show that "
            f"{'the cold' if path.symbol == 'T' else 'all'} rungs get fresh configurations; "
            "run longer or improve the ladder"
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
        yield f"{never[pair]} of {count} replicas never crossed between {path.symbol} = {_ends(ladder, pair, pair)}"
