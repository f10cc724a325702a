"""What `run.target_error` asks of a result."""

from collections.abc import Iterator

import numpy as np

from mpt.analysis.jackknife import Estimate
from mpt.analysis.verdict import rungs_text
from mpt.kernels.arrays import Array, Floats


def misses_target(heat_capacity: Estimate, target: float) -> Array:
    """The rungs with at least a tenth of the largest heat capacity, and a larger relative error than this or none."""
    mean = heat_capacity.mean
    return (mean >= np.fmax.reduce(mean, initial=0) / 10) & ~(heat_capacity.error <= target * mean)


def target_warnings(heat_capacity: Estimate, ladder: Floats, target: float) -> Iterator[str]:
    if (missed := misses_target(heat_capacity, target)).any():
        worst = (heat_capacity.error[missed] / heat_capacity.mean[missed]).max()
        found = f"is up to {worst:.2g}" if np.isfinite(worst) else "is unknown"
        yield (
            f"run.target_error = {target:g} was not reached: the heat capacity's relative error {found} at "
            f"{rungs_text(ladder[missed])}; raise run.sweeps"
        )
