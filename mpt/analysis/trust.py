"""Which rungs get error bars, and the warning for each that does not."""

import math
from collections.abc import Iterator

import numpy as np

from mpt.analysis.blocks import joined_sums
from mpt.analysis.drift import find_drift
from mpt.analysis.jackknife import MIN_INDEPENDENT
from mpt.analysis.kept import Kept
from mpt.analysis.runs import shared_kinds
from mpt.analysis.series import FINE_BLOCKS, Series, judge_series
from mpt.analysis.starts import remembers_start
from mpt.analysis.verdict import drifting, rungs_text
from mpt.errors import first_few
from mpt.kernels.arrays import Array, Floats
from mpt.ladders.path import Path
from mpt.tempering.controls import energies

_OF_BRIDGES = "bridge_up", "bridge_down", "likelihood_calls"
_EXCUSED = 32  # a discard of up to one part in this many is like a longer warm-up
_FAR_TOO_SHORT = 0.5  # of the length that error bars need
_OFF_CENTRE = 3e4  # deviations; sums around an energy further from the mean than this lose the variance
_TRIPS_EACH = 10  # of each replica, before a glass is judged by the usual length


class _Length:
    """Each rung's series, in every tally."""

    def __init__(self, kept: list[Kept], ladder: Floats, strict: bool = True) -> None:
        series, self.centre = [], np.empty(0)
        for kind in reversed(shared_kinds([part.run for part in kept])):
            sums, self.centre = joined_sums([part.stretch(kind) for part in kept], ladder, FINE_BLOCKS)
            series.append(judge_series(sums, self.centre, kept[0].run.tallies[kind], len(kept)))
        self.measured = series[-1]
        adequacies = np.array([one.adequacy for one in series])
        self.adequacy = adequacies.min(axis=0)
        if strict and any(map(_has_valleys, kept)):
            self.adequacy = _across_valleys(self.adequacy, kept, ladder)
        self.slowest = [series[place].slowest[rung] for rung, place in enumerate(adequacies.argmin(axis=0))]
        self.short = (self.adequacy < 1) & (self.measured.count > 0)


def _has_valleys(part: Kept) -> bool:
    """As in a glass; and Houdayer moves, in any model, only deal out again what the copies hold."""
    model, sample = part.run.model, part.sample
    return "houdayer" in sample.rates or model.is_glass(model.definition_of(sample.index, part.run.header.definition))


def _across_valleys(adequacy: Floats, kept: list[Kept], ladder: Floats) -> Floats:
    """Quick noise within the valleys that the replicas hold hides how slowly they find others.

    New valleys come down the ladder. So a rung is no better than any hotter one, and few round trips call for more.
    """
    trips = min(part.sample.journeys.round_trips.mean() for part in kept)
    lengths = 1 if trips >= _TRIPS_EACH else 2 if trips >= 1 or len(ladder) == 1 else 3
    downwards = slice(None, None, -1 if kept[0].run.model.path.hottest(ladder) else 1)
    return np.fmin.accumulate(adequacy[downwards])[downwards] / lengths


def _hotter(path: Path) -> str:
    return "extend the ladder to hotter temperatures" if path.symbol == "T" else "raise ladder.temperature"


def _depends_on_start(values: Floats, path: Path) -> str:
    return (
        f"not equilibrated: at {rungs_text(values, path)} the averages depend on the start, since replicas that began "
        f"in other ways stayed in other states; raise run.warmup, or {_hotter(path)}"
    )


def doubts_of_sample(part: Kept, round_trips: float) -> dict[str, Array]:
    """Each warning that a campaign's first sample gives for all, with its rungs. `round_trips` are a typical sample's.

    Samples may be short, but their round trips mean nothing unless the hottest rung forgets quickly.
    """
    ladder, path = part.run.ladder, part.run.model.path
    length, hottest = _Length([part], ladder, strict=False), path.hottest(ladder)
    remembers = remembers_start(part, length.measured, np.arange(len(ladder)), round_trips)
    doubts = {_depends_on_start(ladder[remembers], path): remembers} if remembers.any() else {}
    slow = (length.adequacy < _FAR_TOO_SHORT) & (length.measured.count >= 2 * MIN_INDEPENDENT)
    if hottest is not None and slow[hottest]:
        text = (
            f"too short for error bars: the first sample is slow even at {'the hottest rung, ' * (path.symbol == 'T')}"
            f"{rungs_text(ladder[[hottest]], path)}; {_hotter(path)}, or raise run.sweeps"
        )
        doubts[text] = np.ones(len(ladder), bool)
    return doubts


class Trust:
    """Chooses what to keep of each run, and judges each rung by it."""

    def __init__(self, whole: list[Kept], ladder: Floats, discard: int | None) -> None:
        self._ladder, self._path = ladder, whole[0].run.model.path
        drifts = [find_drift(part.watched_sums(part.run.tallies), part.sample.measurements.centre) for part in whole]
        early, late = (np.zeros(len(ladder), bool) for _ in range(2))
        for part, drift in zip(whole, drifts, strict=True):
            early |= np.isin(ladder, part.run.ladder[drift.early])
            late |= np.isin(ladder, part.run.ladder[drift.late])

        # A slow swing looks like a drift, and what is left without it looks calm. So a run is judged with it.
        cuts = [(part, d.blocks * part.sample.measurements.block_rounds) for part, d in zip(whole, drifts, strict=True)]
        self.kept = [
            part.without(min(cut, part.sample.rounds // _EXCUSED)) if discard is None else part.discarding(discard)
            for part, cut in cuts
        ]
        self._length = _Length(self.kept, ladder)
        self._short = self._length.short
        if discard is None and (self._short & early).any():
            self.kept = [part.without(cut) for part, cut in cuts]
            self._short = self._short | _Length(self.kept, ladder).short

        series = self._length.measured
        energy, variance = series.mean[:, 0], series.mean[:, 1]
        far = abs(energy - self._length.centre) > _OFF_CENTRE * np.sqrt(
            abs(variance) + self._path.unit_tilt(ladder[-1]) ** -2
        )
        # A slow drift looks like a long correlation, which hides it from the last bin's test.
        self._drifting = late | (early & self._short) | far
        self._stuck = self._is_stuck(whole, series)
        self._remembering = np.zeros(len(ladder), bool)
        for part in self.kept:
            rungs = np.searchsorted(ladder, part.run.ladder)
            self._remembering[rungs] |= remembers_start(part, series, rungs, part.sample.journeys.round_trips.sum())
        self.doubted = self._short | self._drifting | self._stuck | self._remembering

    def _is_stuck(self, whole: list[Kept], series: Series) -> Array:
        stuck = (series.error[:, 0] == 0) & (series.count >= MIN_INDEPENDENT)
        energy, lowest = series.mean[stuck, 0], min(part.sample.lowest_energy for part in whole)
        if self._path.recorded:  # each rung has an energy of its own, which the others' states may lower
            means = np.delete(series.mean, 1, axis=1)[None]
            table = energies(self._path, whole[0].run.header.system, self._ladder[stuck], means)
            energy, lowest = table[:, stuck].diagonal(), np.fmin.reduce(table, axis=1)
        stuck[stuck] = energy - lowest > 1e-9 * abs(lowest)
        return stuck

    def warnings(self) -> Iterator[str]:
        ladder, length, path = self._ladder, self._length, self._path
        if self._drifting.any():
            yield drifting(ladder[self._drifting], path)
        if self._stuck.any():
            yield (
                f"not equilibrated: at {rungs_text(ladder[self._stuck], path)} the {path.coordinate} never changed, "
                f"though the run has seen a {'lower one' if path.symbol == 'T' else 'likelier state'}; the replica "
                "there is stuck and has no error bars"
            )
        if self._remembering.any():
            yield _depends_on_start(ladder[self._remembering], path)
        if self._short.any():
            # What only feeds the path's own formulas means nothing to users.
            inner = () if path.symbol == "T" else ("energy", "heat_capacity", *_OF_BRIDGES)
            own = dict.fromkeys(inner, f"the {path.coordinate}") | dict.fromkeys(path.recorded, "the energy")
            names = list(dict.fromkeys(own.get(name, name) for name in np.array(length.slowest)[self._short]))
            longest = max(part.measured_sweeps for part in self.kept)
            # A short series understates its correlation time, so aim well past the least that would do.
            factor = math.ceil(3 / max(length.adequacy[self._short].min(), 1 / 32))
            yield (
                f"too short for error bars at {rungs_text(ladder[self._short], path)}, judged by {first_few(names)}; "
                f"run at least {factor} times longer (run.sweeps = {factor * longest:_})"
            )
