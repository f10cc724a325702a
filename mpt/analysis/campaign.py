"""Averages over disorder. Samples stream past, and only a few numbers of each are kept."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from mpt.analysis import verdict
from mpt.analysis.drift import MIN_BLOCKS, NOISE, threshold, watched_columns
from mpt.analysis.exchange import ExchangeTotals
from mpt.analysis.jackknife import BLOCKS, jackknife, leave_one_out, merged
from mpt.analysis.kept import Kept, constant_term, counted_from
from mpt.analysis.overlap import overlap_distribution
from mpt.analysis.quantities import Means, constant_parts, moments_of, named, thermal, with_ratios
from mpt.analysis.result import Curves, Result, Samples
from mpt.analysis.reweighting import Reweighter
from mpt.analysis.runs import shared_kinds
from mpt.errors import InputError
from mpt.kernels.arrays import Array, Floats
from mpt.runfile.records import Sample
from mpt.runfile.run import Run
from mpt.tempering.tally import COUNT, ENERGY

_GROUPS = 1024  # the jackknife leaves out one sample at a time, or past this many a group
_EIGHTHS = np.array([0, 1, 2, 4, 8])  # the edges of the logarithmic time bins
# A variance from a short series is too small, and averaging over samples would not cure that.
_VARIANCES = ("heat_capacity", "susceptibility", "staggered_susceptibility")
_threshold = cache(threshold)


@dataclass(frozen=True)
class _Discard:
    sweeps: int = 0
    share: float = 0.0

    def rounds(self, run: Run, sample: Sample) -> int:
        rounds = max(-(-self.sweeps // run.sweeps_per_round), int(self.share * sample.rounds))
        length = sample.measurements.block_rounds
        return -(-rounds // length) * length


class _Pass:
    """One reading of every sample."""

    def __init__(self, runs: list[Run], discard: _Discard, at: Floats | None) -> None:
        self.runs, self.discard, self.at = runs, discard, at
        self.system, self.ladder = runs[0].header.system, runs[0].ladder
        self.temperatures = self.ladder if at is None else at
        self.totals = ExchangeTotals(self.ladder)
        self.best: Sample | None = None
        self.names: list[str] = []
        self.sweeps = self.discarded = 0
        self._expected = sum(run.header.input.samples for run in runs)
        self._kinds = shared_kinds(runs)
        self._columns = {kind: watched_columns(shapes) for kind, shapes in runs[0].tallies.items()}
        self._values, self._facts = array("d"), array("d")
        self._shifts: list[Floats] = []  # the count, sum and sum of squares of each time bin less the last
        self._overlap_counts: dict[int, Floats] = {}
        for number, run in enumerate(runs):
            for sample in run.samples():
                if self.best is None or sample.lowest_energy < self.best.lowest_energy:
                    self.best = sample
                if sample.rounds >= (1 if sample.finished else MIN_BLOCKS):
                    self._add(number, run, sample)

    def _add(self, number: int, run: Run, sample: Sample) -> None:
        start = self.discard.rounds(run, sample)
        if start >= sample.rounds:
            if sample.finished and self.discard.sweeps:
                sweeps = sample.rounds * run.sweeps_per_round
                raise InputError(verdict.nothing_left(run.path, self.discard.sweeps, sweeps))
            if self.discard.sweeps:
                return
            start = 0
        if self.at is not None:
            start = _histogram_start(run, sample, start)
        zero = constant_term(sample, run.ladder[-1])
        kept = Kept(run, counted_from(sample, zero), start)
        means = self._direct(kept) if self.at is None else self._reweighted(kept)
        for name, part in constant_parts(zero, self.temperatures, run.ladder[0], self.system).items():
            if name in means:
                means[name] = means[name] + part
        self.names = list(means)
        self._values.frombytes(np.array(list(means.values())).tobytes())
        self.sweeps = max(self.sweeps, sample.rounds * run.sweeps_per_round)
        self.discarded = max(self.discarded, start * run.sweeps_per_round)

        trips, drifts = int(sample.exchange.round_trips.sum()), False
        if np.array_equal(run.ladder, self.ladder):
            self.totals.add(sample, run.sweeps_per_round)
            drifts = self._watch(replace(kept, start=0))
            if sample.overlap_counts is not None:
                self._count_overlaps(
                    kept.stretch("overlap").histogram_blocks(sample.overlap_counts), sample.overlap_counts
                )
        good = not drifts and (trips >= verdict.MIN_ROUND_TRIPS or len(run.ladder) == 1)
        self._facts.extend([sample.index, number, trips, good, sample.lowest_energy, sample.lowest_sweep])

    def _direct(self, kept: Kept) -> Means:
        sums = merged(kept.stretch().sums(), 8)
        rows = thermal(moments_of(leave_one_out(sums), kept.sample.measurements.centre), self.ladder, self.system)
        means = {name: values[0] for name, values in rows.items()}
        if len(sums) > 1:
            for name in rows.keys() & _VARIANCES:
                means[name] = len(sums) * rows[name][0] - (len(sums) - 1) * rows[name][1:].mean(axis=0)
        for kind in self._kinds[1:]:
            joint = kept.stretch(kind)
            means |= named(moments_of(joint.sums().sum(axis=0), joint.tally.centre).values, kept.run.tallies[kind])
        return means

    def _reweighted(self, kept: Kept) -> Means:
        assert self.at is not None
        reweighter = Reweighter([kept.stretch()], errors=False)
        reweighter.require(self.at)
        means = thermal(reweighter.moments(self.at), self.at, self.system)
        for kind in self._kinds[1:]:
            means |= Reweighter([kept.stretch(kind)], errors=False).joint(self.at, kept.run.tallies[kind])
        return {name: values[0] for name, values in means.items()}

    def _watch(self, whole: Kept) -> bool:
        """Note how this sample's time bins differ, and say whether that alone shows a drift."""
        sums = whole.stretch().sums()
        if len(sums) < MIN_BLOCKS:
            return False
        observed = [whole.stretch(kind).sums()[..., self._columns[kind]] for kind in self._kinds]
        values = np.concatenate([sums[..., [ENERGY]], *observed], axis=-1)
        edges = _EIGHTHS * len(sums) // 8
        counts = np.add.reduceat(sums[..., COUNT, None], edges[:-1])
        bins = np.add.reduceat(values, edges[:-1]) / counts
        shifts = bins[:-1] - bins[-1]
        shifts *= abs(shifts) > NOISE * (abs(bins[-1]) + abs(whole.sample.measurements.centre[:, None]))
        terms = [np.ones_like(shifts), shifts, shifts**2]
        self._shifts = [old + new for old, new in zip(self._shifts, terms, strict=True)] if self._shifts else terms

        fits = np.repeat(bins[2:], np.diff(edges)[2:], axis=0) * sums[edges[2] :, :, COUNT, None]
        scatter = ((values[edges[2] :] - fits) ** 2).sum(axis=0) / (counts[2] * counts[3])
        # Sample 0's fine blocks are correlated, so count no more of them than the others have.
        freedom = min(len(fits), 24)
        limit = _threshold(shifts[2].size * self._expected, freedom - 2)
        return bool((shifts[2] ** 2 > limit**2 * scatter * len(fits) / freedom).any())

    def _count_overlaps(self, kept: Floats, whole: Floats) -> None:
        # With two blocks, what is left after a discard can be nothing.
        counts = kept.sum(axis=0) if len(kept) else whole.sum(axis=1)
        group = len(self._facts) // 6 % BLOCKS
        shares = counts / counts.sum(axis=-1, keepdims=True)
        self._overlap_counts[group] = self._overlap_counts.get(group, 0) + shares

    def drift(self) -> Array:
        """(time bin, rung): whether the disorder average there differs from the last half's."""
        if not self._shifts:
            return np.zeros((3, len(self.ladder)), bool)
        return _differs_from_zero(*self._shifts).max(axis=-1)

    def _table(self) -> Floats:
        """(sample, name, temperature)."""
        return np.frombuffer(self._values).reshape(-1, len(self.names), len(self.temperatures))

    def _breaks_identity(self) -> Array:
        means = dict(zip(self.names, self._table().swapaxes(0, 1), strict=True))
        excess = self.runs[0].header.input.model.identity_excess(means, self.temperatures, self.system)
        if excess is None:
            return np.zeros(len(self.temperatures), bool)
        return _differs_from_zero(np.full(excess.shape[1], len(excess)), excess.sum(0), (excess**2).sum(0))

    def _trusted(self) -> Array:
        """The scatter of the samples says nothing of a bias that they share."""
        return (np.interp(self.temperatures, self.ladder, self.drift()[-1]) == 0) & ~self._breaks_identity()

    def curves(self) -> Curves:
        values = self._table()
        sizes = leave_one_out(merged(np.ones(len(values)), _GROUPS))
        averages = leave_one_out(merged(values, _GROUPS)) / sizes[:, None, None]
        rows = with_ratios(dict(zip(self.names, averages.swapaxes(0, 1), strict=True)), self.system)
        index, number, trips, good, lowest, sweep = np.frombuffer(self._facts).reshape(-1, 6).T
        samples = Samples(
            index=index.astype(int),
            disorder_seed=np.array([run.disorder_seed for run in self.runs], object)[number.astype(int)],
            round_trips=trips.astype(int),
            equilibrated=good > 0,
            lowest_energy=lowest,
            lowest_sweep=sweep.astype(int),
            observables={name: values[:, place] for place, name in enumerate(self.names) if name in rows},
        )
        trusted = self._trusted()
        observables = {name: jackknife(part, in_time=False)[0].trusted_where(trusted) for name, part in rows.items()}
        return Curves(self.temperatures, observables, rows, {}, self.discarded, samples)

    def result(self) -> Result:
        assert self.best
        curves, exchange = self.curves(), self.totals.diagnostics()
        distribution = None
        if self._overlap_counts:
            rows = leave_one_out(np.array(list(self._overlap_counts.values())))
            trusted = self._trusted() if self.at is None else ~self.drift()[-1]
            distribution = overlap_distribution(rows, self.ladder, self.system.sites, trusted, in_time=False)
        runs, discard = self.runs, self.discard
        return Result(
            runs,
            curves,
            exchange,
            [*self._warnings(curves), *verdict.ladder_warnings(exchange)],
            sweeps=self.sweeps,
            reweighted=self.at is not None,
            overlap_distribution=distribution,
            lowest_energy=self.best.lowest_energy,
            lowest_sweep=self.best.lowest_sweep,
            lowest_state=self.best.lowest_state,
            curves_at=lambda temperatures: _Pass(runs, discard, temperatures).curves(),
        )

    def _warnings(self, curves: Curves) -> Iterator[str]:
        samples = curves.samples
        assert samples
        if (late := self.drift()[-1]).any():
            yield verdict.drifting(self.ladder[late])
        if (off := self._breaks_identity()).any():
            yield verdict.identity_fails(curves.temperatures[off])
        sampled = np.ones(len(curves.temperatures), bool)
        yield from verdict.observable_warnings(curves.observables, curves.temperatures, self.system, sampled)
        if (bad := np.flatnonzero(~samples.equilibrated)).size:
            pooled = len(self.runs) > 1
            names = [
                f"{samples.index[place]}" + f" of disorder_seed {samples.disorder_seed[place]}" * pooled
                for place in bad
            ]
            yield verdict.unequilibrated(names, len(samples.index))
        if len(samples.index) == 1:
            yield "only one sample has been measured, so the disorder average has no error bars"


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
    return total**2 > threshold(total.size, count - 1) ** 2 * variance


def analyse_campaign(runs: list[Run], discard: int | None, at: Floats | None) -> Result | None:
    """None if no sample has measured enough yet."""
    for run in runs:
        if at is None and not np.array_equal(run.ladder, runs[0].ladder):
            raise InputError(f"{runs[0].path} and {run.path} have different ladders; pool them with --at")
    reading = _Pass(runs, _Discard(sweeps=discard or 0), at)
    if not reading.names:
        return None
    drift = reading.drift().max(axis=1)
    if discard is None and drift.any():
        reading = _Pass(runs, _Discard(share=0.5 if drift[1:].any() else 0.25), at)
    return reading.result()
