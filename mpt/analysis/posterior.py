"""The analysis of a posterior, from one run or from several with different seeds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from mpt.analysis.blocks import joined_sums
from mpt.analysis.draws import MIN_EFFECTIVE, Inference
from mpt.analysis.drift import FALSE_ALARMS
from mpt.analysis.evidence import log_evidence_rows
from mpt.analysis.jackknife import Estimate, jackknife, leave_one_out
from mpt.analysis.kept import Kept
from mpt.analysis.quantities import Means, moments_of, named
from mpt.analysis.result import Analysis
from mpt.analysis.single import exchange_of, travel_warnings
from mpt.analysis.trust import Trust
from mpt.analysis.verdict import MIN_ROUND_TRIPS, rungs_text
from mpt.errors import first_few
from mpt.kernels.arrays import Floats
from mpt.models.base import parameter_names
from mpt.runfile.run import Run
from mpt.tempering.draws import stride

_LARGEST_PAIR_ERROR = 0.15  # in ln Z; a bridge that is less certain rests on too few draws to show its scatter


class _Reading(NamedTuple):
    """Of one run."""

    kept: Kept
    rows: Means
    observables: dict[str, Estimate]
    calls: float
    warnings: list[str]
    trusted: bool


def _read(kept: Kept, discard: int | None) -> _Reading:
    run, trust = kept.run, Trust([kept], kept.run.ladder, discard)
    kept, header = trust.kept[0], run.header
    sums, centre = joined_sums([kept.stretch()], run.ladder)
    moments = moments_of(sums := leave_one_out(sums), centre)
    means = named(moments.values, header.system.observables)
    # Under the prior its mean may well be infinite.
    likelihood = np.where(run.ladder > 0, -moments.energy, np.nan)
    rows = {"log_likelihood": likelihood, "log_evidence": log_evidence_rows(header, sums)}
    weak = ~(jackknife(np.diff(rows["log_evidence"])).error < _LARGEST_PAIR_ERROR)
    warnings = [*trust.warnings(), *_weak_bridges(run, weak & ~trust.doubted[1:]), *travel_warnings([kept])]
    if unsettled := not header.definition["pilot_settled"][0]:
        warnings.append(
            "no error bars: the pilot never came to the end of the likeliest region, as in a funnel or on a spike. "
            "Write a hierarchical model in its non-centred form, or raise ladder.pilot_points"
        )
    # Only round trips bring the modes that the pilot has missed.
    trusted = (
        not (trust.doubted.any() or weak.any() or unsettled)
        and kept.sample.journeys.round_trips.sum() >= MIN_ROUND_TRIPS
    )
    observables = {name: jackknife(values).trusted_where(np.array(trusted)) for name, values in rows.items()}
    calls = means["likelihood_calls"][0].sum() * kept.sample.sweeps * header.input.run.copies
    return _Reading(kept, rows, observables, calls + header.definition["pilot_calls"][0], warnings, bool(trusted))


def _weak_bridges(run: Run, weak: np.ndarray) -> Iterator[str]:
    if weak.any():
        yield (
            f"too short for an error bar on ln Z: few draws link {rungs_text(run.ladder[:-1][weak], run.model.path)} "
            "to the next rung, as when the likelihood is zero on most of the prior; raise run.sweeps"
        )


def _chains(kept: Kept) -> list[Floats]:
    stored = kept.sample.draws
    assert stored is not None
    spacing = stride(kept.sample.rounds, len(stored))
    last = -(-kept.sample.rounds // spacing)
    chains = stored[min(-(-kept.start // spacing), last - 1) : last].swapaxes(0, 1).copy()
    chains[..., 0] *= -1
    return list(chains)


def _pooled(readings: list[_Reading]) -> tuple[Estimate, bool]:
    """ln Z, weighted by the sweeps and not by the errors, which would favour lucky runs; and whether they agree."""
    evidences = [each.observables["log_evidence"] for each in readings]
    means, errors = np.array([(found.mean[-1], found.error[-1]) for found in evidences]).T
    shares = np.array([float(each.kept.measured_sweeps * each.kept.run.header.input.run.copies) for each in readings])
    mean, error = shares @ means / shares.sum(), np.linalg.norm(shares * errors) / shares.sum()
    agree = len(means) == 1 or not (((means - mean) / errors) ** 2).sum() > chdtri(len(means) - 1, FALSE_ALARMS)
    return Estimate(mean, error * (1 if agree else np.nan)), agree


def analyse_posterior(runs: list[Run], discard: int | None) -> Analysis:
    """At least one of the runs has measured a round. Each has its own ladder, and the curves are the first's."""
    readings = [_read(Kept(run, run.first), discard) for run in runs if run.first and run.first.rounds]
    first, (evidence, agree), names = readings[0], _pooled(readings), parameter_names(runs[0].header.definition)
    chains, calls = [chain for each in readings for chain in _chains(each.kept)], sum(each.calls for each in readings)
    inference = Inference(names, evidence, chains, round(calls), agree and all(each.trusted for each in readings))
    warnings = [
        f"seed {each.kept.run.header.input.seed}: " * (len(readings) > 1) + text
        for each in readings
        for text in each.warnings
    ]
    if not agree:
        warnings.append("the runs disagree on ln Z, as when some have missed a mode; raise run.sweeps")
    if inference.trusted and (slow := [name for name, own in inference.marginals.items() if np.isnan(own.mean.error)]):
        warnings.append(f"too short for error bars on {first_few(slow)}, with under {MIN_EFFECTIVE} effective draws")
    return Analysis(
        path=runs[0].model.path,
        values=first.kept.run.ladder,
        observables=first.observables,
        rows=first.rows,
        discarded_sweeps=sum(each.kept.start * each.kept.run.sweeps_per_round for each in readings),
        runs=runs,
        exchange=exchange_of([first.kept]),
        warnings=warnings,
        sweeps=sum(each.kept.measured_sweeps for each in readings),
        posterior=inference,
    )
