"""What `run.target_error` asks of a result: of the heat capacity, of a profile, or of the evidence."""

from collections.abc import Iterator

import numpy as np

from mpt.analysis.evidence import log_evidence_rows
from mpt.analysis.jackknife import Estimate, jackknife, leave_one_out
from mpt.analysis.quantities import moments_of, thermal
from mpt.analysis.result import Analysis
from mpt.analysis.verdict import rungs_text
from mpt.kernels.arrays import Array, Floats
from mpt.ladders.path import Power, Umbrella
from mpt.runfile.records import Header

_SLACK = 1.2  # reweighting and a discard may still change the errors


def misses_target(heat_capacity: Estimate, target: float) -> Array:
    """The rungs with at least a tenth of the largest heat capacity, and a larger relative error than this or none."""
    mean = heat_capacity.mean
    return (mean >= np.fmax.reduce(mean, initial=0) / 10) & ~(heat_capacity.error <= target * mean)


def may_reach(header: Header, sums: Floats, target: float) -> bool:
    """From a quick look at sums (block, rung, column), which spares most full analyses."""
    path, ladder = header.input.model.path, header.ladder
    assert ladder is not None
    if isinstance(path, Umbrella):
        return True
    if isinstance(path, Power):
        return bool(jackknife(log_evidence_rows(header, leave_one_out(sums))[:, -1]).error <= target)
    rows = leave_one_out(sums[len(sums) // 16 :])
    heat_capacity = thermal(moments_of(rows, 0 * ladder), ladder, header.system, path)["heat_capacity"]
    return not misses_target(jackknife(heat_capacity), _SLACK * target).any()


def target_warnings(result: Analysis, target: float) -> Iterator[str]:
    where = ""
    if result.posterior:
        name, errors = "the error of ln Z", result.log_evidence.error
    elif result.profile:
        name, errors = "the profile's error", result.profile.free_energy.error
    elif "heat_capacity" in result.observables:
        missed = misses_target(heat := result["heat_capacity"], target)
        name, errors = "the heat capacity's relative error", heat.error[missed] / heat.mean[missed]
        where = f" at {rungs_text(result.values[missed], result.path)}"
    else:
        return
    if not np.all(errors <= target):
        found = f"is up to {errors.max():.2g}" if np.isfinite(errors.max()) else "is unknown"
        yield f"run.target_error = {target:g} was not reached: {name} {found}{where}; raise run.sweeps"
