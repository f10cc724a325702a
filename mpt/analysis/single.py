"""The analysis of one system, from one run or from several with different seeds."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mpt.analysis import quantities, verdict
from mpt.analysis.blocks import joined_sums
from mpt.analysis.energies import coordinate_of
from mpt.analysis.entropy import Entropy, known_of
from mpt.analysis.exchange import Diagnostics, ExchangeTotals
from mpt.analysis.jackknife import Estimate, jackknife, leave_one_out
from mpt.analysis.kept import Kept, constant_term, counted_from
from mpt.analysis.overlap import OverlapDistribution, overlap_distribution
from mpt.analysis.peaks import Peak, find_peaks
from mpt.analysis.phases import MIN_PASSAGES, FirstOrder, find_phases
from mpt.analysis.profile import profile_of
from mpt.analysis.quantities import Means, Moments, constant_parts, moments_of, named, thermal, with_ratios
from mpt.analysis.random_fields import unbiased_rows
from mpt.analysis.result import Analysis, Autocorrelation, Curves
from mpt.analysis.reweighting import DensityOfStates, Reweighter
from mpt.analysis.runs import shared_kinds
from mpt.analysis.structure import structure_of_runs
from mpt.analysis.trust import Trust
from mpt.kernels.arrays import Array, Floats
from mpt.ladders.path import Umbrella
from mpt.runfile.run import Run
from mpt.tempering.tally import COUNT

_RARE = 100  # excitations; with fewer, their own scatter is a poor guide to the error
_UNSEEN = 1e-10  # per site; smaller effects of excitations that were never seen count as none
_LEANING = 3  # a rung's histogram shapes the places whose coordinates are within this many of its deviations
_INCONSISTENT = 5  # standard errors
_FROM_COLDEST = ("free_energy_difference", "entropy_difference")
_HEAVY_TAIL = 10  # ⟨Q⁴⟩/⟨Q²⟩², which is 3 in a paramagnet
_FROM_CONNECTED = ("spin_glass_susceptibility", "overlap_binder", "overlap_xi_over_length")


class _Averages:
    """The averages at each rung, and by reweighting between them. Inside, energies count from `zero`."""

    def __init__(self, kept: list[Kept], ladder: Floats, doubted: Array, zero: float) -> None:
        self.system, self.ladder, self._kept, self._zero = kept[0].run.header.system, ladder, kept, zero
        self.path = path = kept[0].run.model.path
        self.discarded = sum(part.start * part.run.sweeps_per_round for part in kept)
        stretches = [part.stretch() for part in kept]
        self.reweighter = Reweighter(stretches)
        known = known_of(kept[0].run, kept[0].sample)
        self._entropy = Entropy(known, self.reweighter, zero, self.system.sites) if known else None
        sums, centre = joined_sums(stretches, ladder)
        moments = moments_of(leave_one_out(sums), centre)
        self.counts, self._energy, self._variance = sums[..., COUNT].sum(axis=0), moments.energy[0], moments.variance[0]
        means = thermal(moments, ladder, self.system, path)
        self._joint, self._joint_counts = [], {}
        for kind in shared_kinds([part.run for part in kept])[1:]:
            stretches, shapes = [part.stretch(kind) for part in kept], kept[0].run.tallies[kind]
            sums, centre = joined_sums(stretches, ladder)
            means |= named(moments_of(leave_one_out(sums), centre).values, shapes)
            self._joint.append((Reweighter(stretches), shapes))
            self._joint_counts[kind] = sums[..., COUNT].sum(axis=0)
        self.doubted = doubted
        self.first_order, self.unmixed = self._first_order()
        self.inconsistent = self._inconsistent(moments) & ~doubted
        self.doubted = doubted | self.unmixed | self.inconsistent
        self._direct = self._curves(means, ladder, self.doubted)
        self.seldom_connected = self._seldom_connected(means, ladder) & ~self.doubted & (self.counts > 0)

    def _first_order(self) -> tuple[FirstOrder | None, Array]:
        """The transition, if any, and the rungs that too few passages between its phases leave in doubt."""
        phases = None if isinstance(self.path, Umbrella) else find_phases(self.reweighter)
        if phases is None:
            return None, np.zeros(len(self.ladder), bool)
        passages = sum(
            phases.passages(part.sample.energies[:, part.start // part.sample.stride :]) for part in self._kept
        )
        felt, mixed = phases.felt_at(self.ladder), passages >= MIN_PASSAGES
        trusted = mixed and not self.doubted[felt].any()
        return phases.summary(self.system.sites, passages, trusted), felt & (not mixed)

    def _inconsistent(self, own: Moments) -> Array:
        """The windows whose mean or width is not what all together imply. An author's sweep may mistake the bias."""
        found = np.zeros(len(self.ladder), bool)
        if isinstance(self.path, Umbrella):
            sampled, implied = self.counts > 0, self.reweighter.whole.moments(self.reweighter.rungs)
            deviation = np.sqrt(implied.variance)
            for rows, expected in (own.energy, implied.energy), (np.sqrt(own.variance), deviation):
                seen = jackknife(rows[:, sampled])
                found[sampled] |= abs(seen.mean - expected) > _INCONSISTENT * seen.error + 0.01 * deviation
        return found

    def _seldom_connected(self, means: Means, values: Floats) -> Array:
        """Where a few measurements carry Q². It is zero unless two copies are excited at the same sites at once.

        So a run that sees many excitations may still miss the large ones that dominate it.
        """
        if "connected" not in self._joint_counts:
            return np.zeros(len(values), bool)
        count = np.interp(values, self.ladder, self._joint_counts["connected"])
        squared, fourth = (means[f"connected_overlap_{power}"][0] for power in ("squared", "fourth"))
        return count * squared**2 <= np.minimum(_RARE, count / _HEAVY_TAIL) * fourth

    def _curves(self, means: Means, values: Floats, doubted: Array) -> Curves:
        constants = constant_parts(self._zero, values, self.reweighter.ladder[0], self.system)
        doubted_from = self.ladder[self.doubted].min(initial=np.inf)
        colder = self._leans_on_doubt(self.ladder[:1]).any() | (values >= doubted_from)
        rows, estimates = (
            with_ratios(unbiased_rows(means, self.path.temperatures(values), self.system), self.system),
            {},
        )
        lost = dict.fromkeys(_FROM_COLDEST, colder)
        lost |= dict.fromkeys((*self.system.connected, *_FROM_CONNECTED), self._seldom_connected(means, values))
        for name, each in rows.items():
            estimate = jackknife(each).trusted_where(~(doubted | lost.get(name, False)))
            estimates[name] = replace(estimate, mean=estimate.mean + constants[name]) if name in constants else estimate
        anchor = None
        if self._entropy:
            anchor = self._entropy.anchor(values)
            if "entropy" in estimates:
                hotter = self._entropy.leans_on(self.ladder[self.doubted], self._leans_on_doubt, values)
                estimates["entropy"] = anchor.widened(estimates["entropy"].trusted_where(~hotter))
        return Curves(self.path, values, estimates, rows, constants, self.discarded, entropy_anchor=anchor)

    def _leans_on_doubt(self, values: Floats) -> Array:
        """Whether reweighting to each value uses a rung that has no error bars."""
        sampled = self.counts > 0
        leans = np.interp(values, self.ladder[sampled], self.doubted[sampled]) > 0
        tilts, doubted = (self.path.at(each).tilts for each in (values, self.ladder[self.doubted]))
        for tilt, variance in zip(doubted, self._variance[self.doubted], strict=True):
            leans |= (variance > 0) & ((tilts - tilt) ** 2 * variance < _LEANING**2)
        return leans

    def _has_rare_excitations(self) -> Array:
        excited = np.zeros(len(self.ladder))
        for part in self._kept:
            counts = part.stretch().bins()[..., COUNT]
            excited[np.searchsorted(self.ladder, part.run.ladder)] += counts.sum(axis=1) - counts.max(axis=1)
        return excited < np.minimum(_RARE, self.counts / 2)

    def direct(self) -> Curves:
        """Each rung's own averages, and from reweighting what they alone cannot give."""
        sampled, rare = self.counts > 0, self._has_rare_excitations()
        observables = dict(self._direct.observables)
        for name, reweighted in self.at(self.ladder[sampled]).observables.items():
            mean, error = np.full((2, len(self.ladder), *reweighted.mean.shape[1:]), np.nan)
            mean[sampled], error[sampled] = reweighted.mean, reweighted.error
            if own := observables.get(name):
                # Hotter rungs know how many excitations a nearly frozen one should have seen.
                missed = np.nan_to_num(abs(own.mean - mean), posinf=0)
                floor = (missed.T * rare).T * (missed > _UNSEEN)
                mean, error = own.mean, np.maximum(own.error, floor)
            observables[name] = Estimate(mean, error)
        return replace(self._direct, observables=observables)

    def at(self, values: Floats) -> Curves:
        self.reweighter.require(values)
        return self._curves(self._means(values), values, self._leans_on_doubt(values))

    def covered(self) -> Curves:
        grid, known = self.reweighter.grid()
        means = {name: (rows.T + np.where(known, 0, np.nan)[:, None]).T for name, rows in self._means(grid).items()}
        return self._curves(means, grid, self._leans_on_doubt(grid))

    def _means(self, values: Floats) -> Means:
        means = thermal(self.reweighter.moments(values), values, self.system, self.path)
        for reweighter, shapes in self._joint:
            means |= reweighter.joint(values, shapes)
        return means | ({"entropy": self._entropy.rows(values)} if self._entropy else {})

    def peaks(self, blocked: Array) -> dict[str, Peak]:
        """None is quoted across a pair that is `blocked`, or between phases that did not mix."""
        blocked = blocked | (self.unmixed[1:] & self.unmixed[:-1])
        peaks = {}
        for name, peak in find_peaks(self.reweighter, self.system).items():
            if not np.r_[False, blocked, False][np.searchsorted(self.ladder, peak.value.mean)]:
                peaks[name] = peak.trusted_where(~self._leans_on_doubt(peak.value.mean[None])[0])
        return peaks

    def density_of_states(self) -> DensityOfStates:
        """It is scaled at the coldest rung, so its errors end where the first rung in doubt begins."""
        states = self.reweighter.density_of_states()
        reach = (self._energy - 2 * _LEANING * np.sqrt(self._variance))[self.doubted].min(initial=np.inf)
        trusted = (states.energy < reach) & ~self._leans_on_doubt(self.ladder[:1])
        return DensityOfStates(states.energy + self._zero, states.width, states.log_g.trusted_where(trusted))

    def autocorrelation(self, sweeps_per_measurement: float) -> dict[str, Autocorrelation]:
        direct, (name, unit) = self._direct.observables, coordinate_of(self.path, self.system)
        variances = {name: self._variance * unit**2}
        for first, second in quantities.order_parameter(self.system)[:2], ("abs_overlap", "overlap_squared"):
            if first in direct and second in direct:
                variances[first] = quantities.spread(direct[second].mean, direct[first].mean)
        found = {}
        for name, variance in variances.items():
            error = direct[name].error
            effective = variance / np.where(error > 0, error, np.nan) ** 2
            found[name] = Autocorrelation(self.counts / effective / 2 * sweeps_per_measurement, effective)
        return found


def analyse_system(runs: list[Run], discard: int | None) -> Analysis:
    """At least one of the runs has measured a round."""
    measured = [(run, run.first) for run in runs if run.first and run.first.rounds]
    ladder = np.unique(np.concatenate([run.ladder for run, _ in measured]))
    zero = constant_term(*measured[0])
    trust = Trust([Kept(run, counted_from(sample, zero)) for run, sample in measured], ladder, discard)
    kept = trust.kept
    averages = _Averages(kept, ladder, trust.doubted, zero)
    path = averages.path

    alike = [part for part in kept if np.array_equal(part.run.ladder, kept[0].run.ladder)]
    exchange, curves = exchange_of(alike), averages.direct()
    blocked = verdict.never_swap(exchange) if len(alike) == len(kept) else np.zeros(len(ladder) - 1, bool)
    rounds = sum(part.sample.rounds - part.start for part in kept)
    sweeps = sum(part.measured_sweeps for part in kept)
    return Analysis(
        **vars(curves),
        runs=runs,
        exchange=exchange,
        warnings=[*trust.warnings(), *_warnings(kept, averages, curves)],
        sweeps=sweeps,
        autocorrelation=averages.autocorrelation((sweeps - averages.discarded) / rounds),
        peaks=averages.peaks(blocked),
        first_order=averages.first_order,
        profile=profile_of(averages.reweighter, path, not averages.doubted.any())
        if isinstance(path, Umbrella)
        else None,
        overlap_distribution=_overlaps_of(alike, averages),
        structure_factor=structure_of_runs(alike, ~averages.doubted[np.searchsorted(ladder, alike[0].run.ladder)]),
        reweighter=averages.reweighter,
        curves_at=averages.at,
        covered=averages.covered,
        states=averages.density_of_states,
    )


def exchange_of(alike: list[Kept]) -> Diagnostics:
    totals = ExchangeTotals(alike[0].run.ladder, alike[0].run.model.path)
    for part in alike:
        totals.add(part.sample, part.run.sweeps_per_round)
    return totals.diagnostics()


def _overlaps_of(kept: list[Kept], averages: _Averages) -> OverlapDistribution | None:
    blocks = [
        part.stretch("overlap").histogram_blocks(part.sample.overlap_counts)
        for part in kept
        if part.sample.overlap_counts is not None
    ]
    if not blocks:
        return None
    ladder = kept[0].run.ladder
    trusted = ~averages.doubted[np.searchsorted(averages.ladder, ladder)]
    return overlap_distribution(
        leave_one_out(np.concatenate(blocks)), ladder, averages.path, averages.system, trusted, True
    )


def _warnings(kept: list[Kept], averages: _Averages, curves: Curves) -> Iterator[str]:
    ladder, path, reweighter = averages.ladder, averages.path, averages.reweighter
    if averages.first_order and averages.unmixed.any():
        passages = averages.first_order.passages
        yield (
            f"not equilibrated: the {path.coordinate} has two phases, as at a first-order transition, and replicas "
            f"made {passages} passage{'s' * (passages != 1)} between them where error bars need {MIN_PASSAGES}. That "
            f"affects {verdict.rungs_text(ladder[averages.unmixed], path)}; run longer, or make the system smaller"
        )
    if averages.inconsistent.any():
        yield (
            f"the windows at {verdict.rungs_text(ladder[averages.inconsistent], path)} disagree with their "
            "neighbours; see that the sweep's acceptance has the change in window.bias, and run 'mpt check'"
        )
    if averages.seldom_connected.any():
        yield (
            f"at {verdict.rungs_text(ladder[averages.seldom_connected], path)} too few measurements found two copies "
            "excited at the same sites, so connected correlations have no error bars there; raise run.sweeps"
        )
    if isinstance(path, Umbrella) and reweighter.gaps.any():
        last = reweighter.ladder[:-1][reweighter.gaps][:1]
        yield (
            f"the profile ends after the window at {verdict.rungs_text(last, path)}, "
            "which overlaps the next too little; add windows there, or make them stiffer if they slide apart"
        )
    yield from verdict.observable_warnings(curves.observables, ladder, path, averages.system, averages.counts > 0)
    yield from travel_warnings(kept)


def travel_warnings(kept: list[Kept]) -> Iterator[str]:
    for part in kept:
        exchange, path, journeys = exchange_of([part]), part.run.model.path, part.sample.journeys
        for text in (*verdict.ladder_warnings(exchange, path), *verdict.travel_warnings(exchange, journeys, path)):
            yield f"seed {part.run.header.input.seed}: {text}" if len(kept) > 1 else text
