"""Whether the run and its control replicas, which started in other ways, sample the same states."""

import numpy as np

from mpt.analysis.kept import Kept
from mpt.analysis.series import Series
from mpt.analysis.verdict import MIN_ROUND_TRIPS
from mpt.kernels.arrays import Array
from mpt.tempering.controls import POINTS, differ, may_matter


def remembers_start(part: Kept, run: Series, rungs: Array, round_trips: float) -> Array:
    """For each of the part's rungs, which are these `rungs` of `run`: whether its averages depend on the start."""
    controls, ladder = part.sample.controls, part.run.ladder
    if controls is None:
        return np.zeros(len(ladder), bool)
    at = rungs[controls.rung]
    mean, error = (np.delete(values[at], 1, axis=1) for values in (run.mean, run.error))
    observed, landmarks = np.split(controls.series, [mean.shape[1]], axis=2)
    # A long run may have been where a control is, so allow for how far its own short stretches stray.
    points = np.clip(controls.sweeps / 2 / part.run.sweeps_per_round, 1, POINTS)
    margin = 1.5 * observed.std(axis=1) + 5 * error * np.sqrt(run.count[at, None] / points) + 1e-11 * abs(mean)
    excess = observed.mean(axis=1) - mean
    lower = (excess[:, 0] < -margin[:, 0]) & (observed[..., 0].mean(axis=1) < part.sample.lowest_energy)
    split, entropy = differ(observed, observed[controls.rung], 1), controls.entropy.copy()
    # The run may have left the usual start for a rival control's state. Then the usual control is the one to count.
    rival = may_matter(excess[:, 0] - excess[controls.rung, 0], observed, ladder[controls.rung], entropy)
    np.logical_or.at(split, controls.rung, split & rival[:, None])
    entropy[: len(ladder)] = entropy[len(ladder) :].max()
    apart = ((abs(excess) > margin) & split).any(axis=1)
    apart |= differ(landmarks, landmarks[controls.rung], 2).any(axis=1)
    apart &= may_matter(excess[:, 0], observed, ladder[controls.rung], entropy)

    # Round trips free replicas from the traps of colder rungs, but not from the hottest rung's, and they
    # don't excuse a lower state that the run has missed. Then every rung is in doubt.
    travelled = round_trips >= MIN_ROUND_TRIPS
    if apart[controls.rung == len(ladder) - 1].any() or (travelled and lower.any()):
        return np.ones(len(ladder), bool)
    return np.isin(np.arange(len(ladder)), controls.rung[(apart | lower) & (not travelled)])
