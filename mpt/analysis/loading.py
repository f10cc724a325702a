"""From runs to their analysis."""

import math
from dataclasses import replace

import numpy as np

from mpt.analysis.campaign import analyse_campaign
from mpt.analysis.exchange import ExchangeTotals
from mpt.analysis.jackknife import jackknife
from mpt.analysis.posterior import analyse_posterior
from mpt.analysis.quantities import moments_of, thermal, with_ratios
from mpt.analysis.result import Analysis, Curves, arithmetic
from mpt.analysis.runs import is_campaign
from mpt.analysis.single import analyse_system
from mpt.analysis.target import target_warnings
from mpt.analysis.units import in_units
from mpt.kernels.arrays import Floats
from mpt.ladders.path import Power
from mpt.models.base import width
from mpt.runfile.run import Run
from mpt.runfile.sides import missing_text
from mpt.tempering.tally import OBSERVABLES


def analyse(runs: list[Run], at: Floats | None = None, discard: int | None = None) -> Analysis:
    started = [run for run in runs if run.first]
    with arithmetic():
        result = None
        if started and is_campaign(runs):
            result = analyse_campaign(started, discard, at)
        elif any(run.first and run.first.rounds for run in runs):
            result = (analyse_posterior if isinstance(runs[0].model.path, Power) else analyse_system)(started, discard)
        result = result or _unmeasured(runs)
    if not result.samples and (seen := [run.first for run in runs if run.first and run.first.lowest_energy < math.inf]):
        result = result.with_lowest(min(seen, key=lambda sample: sample.lowest_energy))
    result = in_units(replace(result, runs=started + [run for run in runs if not run.first]))
    result.warnings[:0] = [missing_text(run.missing) for run in runs if run.missing]
    target = runs[0].header.input.run.target_error
    if target and result.complete and len(runs) == 1 and discard is None:
        result.warnings.extend(target_warnings(result, target))
    if not result.complete:
        result.warnings.insert(0, "the run is unfinished: these results are from what it has measured so far")
    return result if at is None or result.reweighted else result.at(at)


def _unmeasured(runs: list[Run]) -> Analysis:
    """A result with every average unknown, as in the pilot or the warm-up."""
    header, path = runs[0].header, runs[0].model.path
    ladder = np.empty(0) if header.ladder is None else header.ladder
    sums = np.zeros((1, len(ladder), OBSERVABLES + width(header.system.observables)))
    rows = with_ratios(thermal(moments_of(sums, ladder), ladder, header.system, path), header.system)
    if isinstance(path, Power):
        rows = dict.fromkeys(("log_likelihood", "log_evidence"), rows["energy"])
    curves = Curves(path, ladder, {name: jackknife(values) for name, values in rows.items()}, rows)
    warning = "nothing has been measured, so there are no averages"
    return Analysis(**vars(curves), runs=runs, exchange=ExchangeTotals(ladder, path).diagnostics(), warnings=[warning])
