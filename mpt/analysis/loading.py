"""From run files to a result."""

import math
import os
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mpt.analysis import verdict
from mpt.analysis.campaign import analyse_campaign
from mpt.analysis.exchange import ExchangeTotals
from mpt.analysis.jackknife import jackknife
from mpt.analysis.quantities import moments_of, thermal, with_ratios
from mpt.analysis.result import Curves, Result, arithmetic, checked_temperatures
from mpt.analysis.runs import is_campaign, read_runs
from mpt.analysis.single import analyse_system
from mpt.errors import InputError
from mpt.kernels.arrays import Floats
from mpt.models.base import width
from mpt.runfile.run import Run
from mpt.runfile.sides import missing_text
from mpt.tempering.tally import OBSERVABLES

PathName = str | os.PathLike[str]


def load(
    paths: PathName | Iterable[PathName], *more: PathName, at: ArrayLike | None = None, discard: int | None = None
) -> Result:
    """Analyse a run file, or pool several.

    `at` reweights to other temperatures. `discard` is the number of measured sweeps to leave out at the
    start of each run; by default, those that still drift.
    """
    if discard is not None and not 0 <= discard < math.inf:
        raise InputError(f"the sweeps to discard must be zero or more, not {discard}")
    discard = None if discard is None else math.ceil(discard)
    temperatures = None if at is None else checked_temperatures(at)
    runs = read_runs([*([paths] if isinstance(paths, str | os.PathLike) else paths), *more])
    return analyse(runs, temperatures, discard)


def analyse(runs: list[Run], temperatures: Floats | None = None, discard: int | None = None) -> Result:
    started = [run for run in runs if run.first]
    with arithmetic():
        if started and is_campaign(runs):
            result = analyse_campaign(started, discard, temperatures)
        elif any(run.first and run.first.rounds for run in runs):
            result = analyse_system(started, discard)
        else:
            result = None
        result = result or _unmeasured(runs)
    result = replace(result, runs=started + [run for run in runs if not run.first])
    result.warnings[:0] = [missing_text(run.missing) for run in runs if run.missing]
    if not result.complete:
        result.warnings.insert(0, verdict.UNFINISHED)
    return result if temperatures is None or result.reweighted else result.at(temperatures)


def _unmeasured(runs: list[Run]) -> Result:
    """A result with every average unknown, as in the pilot or the warm-up."""
    header = runs[0].header
    ladder = np.empty(0) if header.temperatures is None else header.temperatures
    sums = np.zeros((1, len(ladder), OBSERVABLES + width(header.system.observables)))
    rows = with_ratios(thermal(moments_of(sums, ladder), ladder, header.system), header.system)
    curves = Curves(ladder, {name: jackknife(values)[0] for name, values in rows.items()}, rows)
    result = Result(runs, curves, ExchangeTotals(ladder).diagnostics(), [verdict.NO_MEASUREMENTS])
    samples = [run.first for run in runs if run.first and math.isfinite(run.first.lowest_energy)]
    if not samples:
        return result
    best = min(samples, key=lambda sample: sample.lowest_energy)
    return replace(
        result, lowest_energy=best.lowest_energy, lowest_sweep=best.lowest_sweep, lowest_state=best.lowest_state
    )
