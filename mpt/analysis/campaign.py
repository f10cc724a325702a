"""Averages over disorder. Samples stream past, and only a few numbers of each are kept."""

from array import array
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from mpt.analysis import verdict
from mpt.analysis.blocks import Stretch
from mpt.analysis.drift import MIN_BLOCKS, find_drift, student_limit
from mpt.analysis.entropy import AveragedEntropy, Entropy, known_of
from mpt.analysis.exchange import ExchangeTotals
from mpt.analysis.jackknife import BLOCKS, jackknife, leave_one_out, merged
from mpt.analysis.kept import Kept, constant_term, counted_from
from mpt.analysis.overlap import overlap_distribution
from mpt.analysis.quantities import (
    DISCONNECTED,
    RESPONSES,
    Means,
    constant_parts,
    moments_of,
    named,
    thermal,
    with_ratios,
)
from mpt.analysis.random_fields import about_the_mean, less_noise, reweighted_noise
from mpt.analysis.result import Analysis, Curves, SampleResults
from mpt.analysis.reweighting import Reweighter
from mpt.analysis.runs import shared_kinds
from mpt.analysis.structure import SampleGroups
from mpt.analysis.trust import doubts_of_sample
from mpt.errors import InputError, first_few
from mpt.kernels.arrays import Array, Floats
from mpt.models.base import Shapes, width
from mpt.runfile.records import Sample
from mpt.runfile.run import Run

_MAX_LEFT_OUT = 1024  # the jackknife leaves out one sample at a time, or past this many a group
_TIME_BINS = 3  # before the last half: the second quarter, and the first two eighths
_TESTED_AT_ONCE = 2**16  # sums; a test of one sample's few would be nearly all overhead


class _Pass:
    """One reading of every sample, less its first `discard` sweeps or this `share` of them."""

    def __init__(self, runs: list[Run], at: Floats | None, discard: int, share: float = 0.0) -> None:
        self.runs, self.at, self.discard, self.share = runs, at, discard, share
        self.system, self.ladder = runs[0].header.system, runs[0].ladder
        self.path, self.values = runs[0].model.path, self.ladder if at is None else at
        self.temperatures, self.totals = self.path.temperatures(self.values), ExchangeTotals(self.ladder, self.path)
        self.best: Sample | None = None
        self._controlled: Kept | None = None  # a first sample, which alone has control replicas
        self.shapes: Shapes = {}
        self.sweeps = self.discarded = 0
        self._expected = sum(run.header.input.samples for run in runs)
        self._kinds = shared_kinds(runs)
        self._values, self._facts = array("d"), array("d")
        self._shifts = np.zeros((3, _TIME_BINS, len(self.ladder), 1))  # the count, sum and squares of `Drift.shifts`
        self._untested: dict[int, tuple[Floats, Floats]] = {}  # sums and centres, by the place in the average
        self._drifting: list[int] = []
        self._overlap_counts: dict[int, Floats] = {}
        self._entropy = _averaged_entropy(runs[0])
        self._correlations = SampleGroups()
        for number, run in enumerate(runs):
            for sample in run.samples(histograms=at is not None or bool(self._entropy and self._entropy.wanted)):
                if self.best is None or sample.lowest_energy < self.best.lowest_energy:
                    self.best = sample
                if sample.rounds >= (1 if sample.finished else MIN_BLOCKS):
                    self._add(number, run, sample)
        self._test_drift()

    def _add(self, number: int, run: Run, sample: Sample) -> None:
        rounds = max(-(-self.discard // run.sweeps_per_round), int(self.share * sample.rounds))
        start = -(-rounds // sample.measurements.block_rounds) * sample.measurements.block_rounds
        if start >= sample.rounds:
            if sample.finished and self.discard:
                raise Kept(run, sample).nothing_left(self.discard)
            if self.discard:
                return
            start = 0
        if self.at is not None:
            start = _histogram_start(run, sample, start)
        zero = constant_term(run, sample)
        kept = Kept(run, counted_from(sample, zero), start)
        reweighter = None if self.at is None else Reweighter([kept.stretch()], errors=False)
        means = self._reweighted(kept, reweighter) if reweighter else self._direct(kept)
        if self._entropy:
            means["entropy"] = self._entropy_of(kept, reweighter, zero)
        for name, part in constant_parts(zero, self.temperatures, run.ladder[0], self.system).items():
            if name in means:
                means[name] = means[name] + part
        self.shapes = {name: values.shape[1:] for name, values in means.items()}
        self._values.frombytes(np.hstack([values.reshape(len(values), -1) for values in means.values()]).tobytes())
        self.sweeps = max(self.sweeps, kept.measured_sweeps)
        self.discarded = max(self.discarded, start * run.sweeps_per_round)

        if np.array_equal(run.ladder, self.ladder):
            self.totals.add(sample, run.sweeps_per_round)
            self._controlled = self._controlled or (kept if sample.controls else None)
            self._watch(kept)
            self._correlations.add(kept)
            if sample.overlap_counts is not None:
                self._count_overlaps(kept.stretch("overlap"), sample.overlap_counts)
        trips = int(sample.journeys.round_trips.sum())
        good = trips >= verdict.MIN_ROUND_TRIPS or len(run.ladder) == 1
        self._facts.extend([sample.index, number, trips, good, sample.lowest_energy, sample.lowest_sweep])

    def _watch(self, kept: Kept) -> None:
        """Samples with equally many blocks wait to be tested together."""
        sums = kept.watched_sums(self._kinds)
        first, _ = next(iter(self._untested.values()), (sums, None))
        if first.shape != sums.shape or len(self._untested) * sums.size > _TESTED_AT_ONCE:
            self._test_drift()
        self._untested[len(self._facts) // 6] = sums, kept.sample.measurements.centre

    def _test_drift(self) -> None:
        if not self._untested:
            return
        sums, centres = zip(*self._untested.values(), strict=True)
        drift = find_drift(np.stack(sums, axis=1), np.array(centres), _TIME_BINS, self._expected)
        self._drifting += [place for place, late in zip(self._untested, drift.late, strict=True) if late.any()]
        if drift.shifts.size:
            self._shifts = self._shifts + np.array([(drift.shifts**power).sum(axis=1) for power in range(3)])
        self._untested = {}

    def _direct(self, kept: Kept) -> Means:
        sums = merged(kept.stretch().sums(), 8)
        moments = moments_of(leave_one_out(sums), kept.sample.measurements.centre)
        rows = thermal(moments, self.ladder, self.system, self.path)
        means = {name: values[0] for name, values in rows.items()}
        if len(sums) > 1:
            # A variance from a short series is too small, and averaging over samples would not cure that.
            for name in rows.keys() & {*RESPONSES, DISCONNECTED}:
                means[name] = len(sums) * rows[name][0] - (len(sums) - 1) * rows[name][1:].mean(axis=0)
        for kind in self._kinds[1:]:
            joint = kept.stretch(kind)
            means |= named(moments_of(joint.sums().sum(axis=0), joint.tally.centre).values, kept.run.tallies[kind])
        return means

    def _entropy_of(self, kept: Kept, reweighter: Reweighter | None, zero: float) -> Floats:
        assert self._entropy
        if self._entropy.wanted and not reweighter:
            try:
                start = _histogram_start(kept.run, kept.sample, kept.start)
                reweighter = Reweighter([replace(kept, start=start).stretch()], errors=False)
            except InputError as error:
                self._entropy.give_up(str(error))
        if self._entropy.wanted and reweighter and (known := known_of(kept.run, kept.sample)):
            return self._entropy.add(Entropy(known, reweighter, zero, self.system.sites), self.temperatures)
        return np.full(len(self.temperatures), np.nan)

    def _reweighted(self, kept: Kept, reweighter: Reweighter) -> Means:
        assert self.at is not None
        reweighter.require(self.at)
        means = thermal(reweighter.moments(self.at), self.at, self.system, self.path)
        if DISCONNECTED in means:
            noise = reweighted_noise(kept.stretch(), self.at, self.system)
            means = less_noise(means, noise, self.temperatures, self.system)
        for kind in self._kinds[1:]:
            means |= Reweighter([kept.stretch(kind)], errors=False).joint(self.at, kept.run.tallies[kind])
        return {name: values[0] for name, values in means.items()}

    def _count_overlaps(self, stretch: Stretch, whole: Floats) -> None:
        kept = stretch.histogram_blocks(whole)
        # With two blocks, what is left after a discard can be nothing.
        counts = kept.sum(axis=0) if len(kept) else whole.sum(axis=1)
        group = len(self._facts) // 6 % BLOCKS
        shares = counts / counts.sum(axis=-1, keepdims=True)
        self._overlap_counts[group] = self._overlap_counts.get(group, 0) + shares

    def drift(self) -> Array:
        """(time bin from the latest back, rung): whether the disorder average there differs from the last half's."""
        return _differs_from_zero(*self._shifts).max(axis=-1)

    def _table(self) -> Floats:
        """(sample, place, column)."""
        return np.frombuffer(self._values).reshape(-1, len(self.temperatures), width(self.shapes))

    @cached_property
    def _breaks_identity(self) -> Array:
        means = named(self._table(), self.shapes)
        excess = self.runs[0].header.input.model.identity_excess(means, self.temperatures, self.system)
        if excess is None:
            return np.zeros(len(self.temperatures), bool)
        return _differs_from_zero(np.full(excess.shape[1], len(excess)), excess.sum(0), (excess**2).sum(0))

    @cached_property
    def _doubts(self) -> dict[str, Array]:
        """Warnings with their rungs. Frozen samples show no drift, so the first is looked at more closely."""
        late, first = self.drift()[0], self._controlled
        doubts = {verdict.drifting(self.ladder[late], self.path): late} if late.any() else {}
        return doubts | (doubts_of_sample(first, float(np.median(self._facts[2::6]))) if first else {})

    def _doubted(self) -> Array:
        return np.any([np.zeros(len(self.ladder), bool), *self._doubts.values()], axis=0)

    def _trusted(self) -> Array:
        """The scatter of the samples says nothing of a bias that they share."""
        return (np.interp(self.values, self.ladder, self._doubted()) == 0) & ~self._breaks_identity

    def curves(self) -> Curves:
        values = self._table()
        anchor = self._entropy.anchor(self.temperatures, self.system.sites) if self._entropy else None
        if anchor:
            named(values, self.shapes)["entropy"] += 0 * anchor.bound  # no sample has one unless the anchor holds
        sizes = leave_one_out(merged(np.ones(len(values)), _MAX_LEFT_OUT))
        averages = leave_one_out(merged(values, _MAX_LEFT_OUT)) / sizes[:, None, None]
        rows = with_ratios(about_the_mean(named(averages, self.shapes), sizes, self.system), self.system)
        index, number, trips, good, lowest, sweep = np.frombuffer(self._facts).reshape(-1, 6).T
        samples = SampleResults(
            index=index.astype(int),
            disorder_seed=np.array([run.disorder_seed for run in self.runs], object)[number.astype(int)],
            round_trips=trips.astype(int),
            equilibrated=(good > 0) & ~np.isin(np.arange(len(good)), self._drifting),
            lowest_energy=lowest if self.path.coordinate == "energy" else np.nan * lowest,
            lowest_sweep=sweep.astype(int),
            observables={name: each for name, each in named(values, self.shapes).items() if name in rows},
        )
        trusted = self._trusted()
        observables = {name: jackknife(part, in_time=False).trusted_where(trusted) for name, part in rows.items()}
        if anchor:
            doubted = np.r_[self.ladder[self._doubted()], self.temperatures[~trusted]]
            below = self.temperatures <= doubted.max(initial=0)  # the way up to the anchor passes those
            observables["entropy"] = anchor.widened(observables["entropy"].trusted_where(~below))
        return Curves(self.path, self.values, observables, rows, {}, self.discarded, samples, anchor)

    def result(self) -> Analysis:
        assert self.best
        curves, exchange = self.curves(), self.totals.diagnostics()
        distribution, trusted = None, self._trusted() if self.at is None else ~self._doubted()
        if self._overlap_counts:
            rows = leave_one_out(np.array(list(self._overlap_counts.values())))
            distribution = overlap_distribution(rows, self.ladder, self.path, self.system, trusted, in_time=False)
        runs, discard, share = self.runs, self.discard, self.share
        return Analysis(
            **vars(curves),
            runs=runs,
            exchange=exchange,
            warnings=[*self._warnings(curves), *verdict.ladder_warnings(exchange, self.path)],
            sweeps=self.sweeps,
            reweighted=self.at is not None,
            overlap_distribution=distribution,
            structure_factor=self._correlations.average(runs[0].header.input.model, self.ladder, trusted),
            curves_at=lambda values: _Pass(runs, values, discard, share).curves(),
        ).with_lowest(self.best)

    def _warnings(self, curves: Curves) -> Iterator[str]:
        samples = curves.samples
        assert samples
        yield from self._doubts
        if (off := self._breaks_identity).any():
            yield (
                "not equilibrated: the energy and the link overlap break the identity of Katzgraber, Palassini and "
                f"Young at {verdict.rungs_text(curves.values[off], self.path)}; raise run.warmup or run.sweeps"
            )
        sampled = np.ones(len(curves.values), bool)
        yield from verdict.observable_warnings(curves.observables, curves.values, self.path, self.system, sampled)
        if (bad := np.flatnonzero(~samples.equilibrated)).size:
            label = "{} of disorder_seed {}" if len(self.runs) > 1 else "{}"
            names = first_few([label.format(samples.index[i], samples.disorder_seed[i]) for i in bad])
            yield (
                f"{len(bad):,} of {len(samples.index):,} samples are not equilibrated, with under "
                f"{verdict.MIN_ROUND_TRIPS} round trips or a drift: {names}. They stay in the average; raise run.sweeps"
            )
        if len(samples.index) == 1:
            yield "only one sample has been measured, so the disorder average has no error bars"


def _averaged_entropy(run: Run) -> AveragedEntropy | None:
    if not (run.first and run.first.rounds and (known := known_of(run, run.first))):
        return None
    zero = constant_term(run, run.first)
    reweighter = Reweighter([Kept(run, counted_from(run.first, zero)).stretch()], errors=False)
    return AveragedEntropy(Entropy(known, reweighter, zero, run.header.system.sites))


def _histogram_start(run: Run, sample: Sample, start: int) -> int:
    """The first round from `start` on at which a block of the histograms begins."""
    length = sample.measurements.histogram_rounds
    first = -(-start // length) * length
    if 8 * (sample.rounds - first) < sample.rounds:
        raise InputError(
            f"{run.path}: a campaign's histograms are too coarse in time to reweight without the first "
            f"{start * run.sweeps_per_round:,} sweeps; give --discard 0, or extend the run to "
            f"run.sweeps = {2 * first * run.sweeps_per_round:_}"
        )
    return first


def _differs_from_zero(count: Floats, total: Floats, squares: Floats) -> Array:
    """Student's test of the mean over samples."""
    variance = (squares - total**2 / count) * count / (count - 1)
    return total**2 > student_limit(total.size, count - 1) ** 2 * variance


def analyse_campaign(runs: list[Run], discard: int | None, at: Floats | None) -> Analysis | None:
    """None if no sample has measured enough yet."""
    for run in runs:
        if at is None and not np.array_equal(run.ladder, runs[0].ladder):
            raise InputError(f"{runs[0].path} and {run.path} have different ladders; pool them with --at")
    reading = _Pass(runs, at, discard or 0)
    if not reading.shapes:
        return None
    drift = reading.drift().max(axis=1)
    if discard is None and drift.any():
        reading = _Pass(runs, at, 0, share=0.5 if drift[:-1].any() else 0.25)
    return reading.result()
