"""The analysis of one system, from one run or from several with different seeds."""

from dataclasses import replace

import numpy as np

from mpt.analysis import verdict
from mpt.analysis.blocks import Stretch, joined_sums
from mpt.analysis.drift import Drift, find_drift, watched_columns
from mpt.analysis.exchange import ExchangeTotals
from mpt.analysis.jackknife import MIN_INDEPENDENT, Estimate, jackknife, leave_one_out
from mpt.analysis.overlap import overlap_distribution
from mpt.analysis.peaks import Peak, find_peaks
from mpt.analysis.quantities import Means, moments_of, named, order_parameter, spread, thermal, with_ratios
from mpt.analysis.result import Autocorrelation, Curves, OverlapDistribution, Result
from mpt.analysis.reweighting import Reweighter
from mpt.analysis.runs import Run
from mpt.arrays import Array, Floats
from mpt.errors import InputError
from mpt.runfile.records import COUNT, Sample

_RARE = 100  # excitations; with fewer, their own scatter is a poor guide to the error
_FROZEN = 1e-10  # per site; smaller effects of excitations that were never seen count as none


class _Kept:
    """One run's sample, less its early rounds."""

    def __init__(self, run: Run, sample: Sample, discard: int | None) -> None:
        self.run, self.sample = run, sample
        system = run.header.system
        tallies = [(sample.measurements, system.observables), (sample.overlaps, system.overlaps)]
        drifts: list[Drift] = [
            find_drift(Stretch(tally, run.ladder, 0, sample.rounds).sums(), tally.centre, watched_columns(shapes))
            for tally, shapes in tallies
            if tally
        ]
        self.drifts_early = run.ladder[np.any([drift.early for drift in drifts], axis=0)]
        self.drifts_late = run.ladder[np.any([drift.late for drift in drifts], axis=0)]
        if discard is None:
            start = max(drift.blocks for drift in drifts) * sample.measurements.block_rounds
        else:
            start = -(-discard // run.sweeps_per_round)
        length = max(tally.histogram_rounds for tally, _ in tallies if tally)
        self.start = -(-start // length) * length
        if self.start >= sample.rounds:
            if discard is not None:
                raise InputError(verdict.nothing_left(run.path, discard, sample.rounds * run.sweeps_per_round))
            self.start = 0
        self.measurements = Stretch(sample.measurements, run.ladder, self.start, sample.rounds)
        self.overlaps = sample.overlaps and Stretch(sample.overlaps, run.ladder, self.start, sample.rounds)


class _Averages:
    """The averages at each rung, and by reweighting between them."""

    def __init__(self, kept: list[_Kept], ladder: Floats, lowest_energy: float) -> None:
        self.system, self.ladder = kept[0].run.header.system, ladder
        stretches = [part.measurements for part in kept]
        overlaps = [part.overlaps for part in kept if part.overlaps]
        self.discarded = sum(part.start * part.run.sweeps_per_round for part in kept)
        self.reweighter = Reweighter(stretches)
        self._overlap_reweighter = Reweighter(overlaps) if overlaps else None

        sums, centre = joined_sums(stretches, ladder)
        moments = moments_of(leave_one_out(sums), centre)
        means = thermal(moments, ladder, self.system)
        if overlaps:
            overlap_sums, overlap_centre = joined_sums(overlaps, ladder)
            means |= named(moments_of(leave_one_out(overlap_sums), overlap_centre).values, self.system.overlaps)
        self._rows = with_ratios(means, self.system)
        self.counts, self.variance = sums[..., COUNT].sum(axis=0), moments.variance[0]
        blocks_used = np.count_nonzero(sums[..., COUNT], axis=0)
        above_lowest = moments.energy[0] - lowest_energy > 1e-9 * abs(lowest_energy)
        self.stuck = (self.variance == 0) & above_lowest & (blocks_used >= MIN_INDEPENDENT)

        self.independent: Means = {}
        self._direct = {}
        for name, rows in self._rows.items():
            estimate, independent = jackknife(rows)
            independent = (independent.T * blocks_used / len(sums)).T
            unsupported = ((independent < MIN_INDEPENDENT).T | self.stuck).T
            self._direct[name] = Estimate(estimate.mean, np.where(unsupported, np.nan, estimate.error))
            self.independent[name] = independent.reshape(len(ladder), -1).min(axis=1, initial=np.inf)
        self._rare = self._has_rare_excitations(stretches)

    def _has_rare_excitations(self, stretches: list[Stretch]) -> Array:
        excited = np.zeros(len(self.ladder))
        for stretch in stretches:
            counts = stretch.bins()[..., COUNT]
            excited[np.searchsorted(self.ladder, stretch.temperatures)] += counts.sum(axis=1) - counts.max(axis=1)
        return excited < np.minimum(_RARE, self.counts / 2)

    def direct(self) -> Curves:
        """Each rung's own averages, and from reweighting what they alone cannot give."""
        sampled = self.counts > 0
        observables = dict(self._direct)
        for name, reweighted in self._reweighted(self.ladder[sampled]).observables.items():
            mean, error = np.full((2, len(self.ladder), *reweighted.mean.shape[1:]), np.nan)
            mean[sampled], error[sampled] = reweighted.mean, reweighted.error
            if own := observables.get(name):
                # Hotter rungs know how many excitations a nearly frozen one should have seen.
                missed = np.nan_to_num(abs(own.mean - mean))
                floor = (missed.T * self._rare).T * (missed > _FROZEN)
                mean, error = own.mean, np.maximum(own.error, floor)
            observables[name] = Estimate(mean, error)
        return Curves(self.ladder, observables, self._rows, self.discarded)

    def at(self, temperatures: Floats) -> Curves:
        self.reweighter.require(temperatures)
        return self._reweighted(temperatures)

    def _reweighted(self, temperatures: Floats) -> Curves:
        means = thermal(self.reweighter.moments(temperatures), temperatures, self.system)
        if self._overlap_reweighter:
            means |= self._overlap_reweighter.overlaps(temperatures, self.system)
        rows = with_ratios(means, self.system)
        observables = {}
        for name, values in rows.items():
            estimate = jackknife(values)[0]
            unsupported = self._unsupported(name, temperatures)
            observables[name] = Estimate(estimate.mean, np.where(unsupported, np.nan, estimate.error.T).T)
        return Curves(temperatures, observables, rows, self.discarded)

    def _unsupported(self, name: str, temperatures: Floats) -> Array:
        """Whether the rung on either side has too short a series. Their finer blocks are the better judge."""
        short = (self.independent.get(name, self.independent["energy"]) < MIN_INDEPENDENT) | self.stuck
        sampled = self.counts > 0
        return np.interp(temperatures, self.ladder[sampled], short[sampled]) > 0

    def peaks(self) -> dict[str, Peak]:
        peaks = find_peaks(self.reweighter, self.system)
        for name, peak in peaks.items():
            if self._unsupported(name, peak.temperature.mean):
                unknown = np.array(np.nan)
                peaks[name] = Peak(replace(peak.temperature, error=unknown), replace(peak.height, error=unknown))
        return peaks

    def autocorrelation(self, sweeps_per_measurement: float) -> dict[str, Autocorrelation]:
        variances = {"energy": self.variance / self.system.sites**2}
        for first, second in order_parameter(self.system)[:2], ("abs_overlap", "overlap_squared"):
            if first in self._direct and second in self._direct:
                variances[first] = spread(self._direct[second].mean, self._direct[first].mean)
        found = {}
        for name, variance in variances.items():
            error = self._direct[name].error
            effective = variance / np.where(error > 0, error, np.nan) ** 2
            found[name] = Autocorrelation(self.counts / effective / 2 * sweeps_per_measurement, effective)
        return found


def analyse_system(runs: list[Run], discard: int | None) -> Result:
    """At least one of the runs has measured a round."""
    kept = [_Kept(run, run.first, discard) for run in runs if run.first and run.first.rounds]
    best = min((run.first for run in runs if run.first), key=lambda sample: sample.lowest_energy)
    ladder = np.unique(np.concatenate([part.run.ladder for part in kept]))
    averages = _Averages(kept, ladder, best.lowest_energy)

    alike = [part for part in kept if np.array_equal(part.run.ladder, kept[0].run.ladder)]
    totals = ExchangeTotals(kept[0].run.ladder)
    for part in alike:
        totals.add(part.sample, part.run.sweeps_per_round)
    rounds = sum(part.sample.rounds - part.start for part in kept)
    sweeps = sum(part.sample.rounds * part.run.sweeps_per_round for part in kept)
    return Result(
        runs,
        averages.direct(),
        totals.diagnostics(),
        _warnings(kept, averages),
        sweeps=sweeps,
        autocorrelation=averages.autocorrelation((sweeps - averages.discarded) / rounds),
        peaks=averages.peaks(),
        overlap_distribution=_overlap_distribution(alike),
        lowest_energy=best.lowest_energy,
        lowest_sweep=best.lowest_sweep,
        lowest_state=best.lowest_state,
        reweighter=averages.reweighter,
        curves_at=averages.at,
    )


def _overlap_distribution(kept: list[_Kept]) -> OverlapDistribution | None:
    blocks = [
        part.overlaps.histogram_blocks(part.sample.overlap_counts)
        for part in kept
        if part.overlaps and part.sample.overlap_counts is not None
    ]
    if not blocks:
        return None
    run = kept[0].run
    return overlap_distribution(leave_one_out(np.concatenate(blocks)), run.ladder, run.header.system.sites, True)


def _warnings(kept: list[_Kept], averages: _Averages) -> list[str]:
    ladder, independent = averages.ladder, averages.independent
    least = np.min(list(independent.values()), axis=0)
    short = (least < MIN_INDEPENDENT) & (averages.counts > 0)
    warnings = []
    # A slow drift looks like a long correlation, which hides it from the last bin's test.
    drifting = np.zeros(len(ladder), bool)
    for part in kept:
        drifting |= np.isin(ladder, part.drifts_late) | (np.isin(ladder, part.drifts_early) & short)
    if drifting.any():
        warnings.append(verdict.drifting(ladder[drifting]))
    if averages.stuck.any():
        warnings.append(verdict.stuck(ladder[averages.stuck]))
    if short.any():
        names = [name for name, counts in independent.items() if (counts[short] < MIN_INDEPENDENT).any()]
        longest = max(part.sample.rounds * part.run.sweeps_per_round for part in kept)
        warnings.append(verdict.too_short(ladder[short], names, least[short].min(), longest))
    for part in kept:
        totals = ExchangeTotals(part.run.ladder)
        totals.add(part.sample, part.run.sweeps_per_round)
        found = [
            *verdict.ladder_warnings(totals.diagnostics(), part.run.header.input.run.simulated),
            *verdict.travel_warnings(part.sample.exchange, part.run.ladder),
        ]
        warnings += [f"seed {part.run.header.input.seed}: {text}" if len(kept) > 1 else text for text in found]
    return warnings
