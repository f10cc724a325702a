"""Whether the run and its control replicas, which started in other ways, sample the same states."""

import numpy as np

from mpt.analysis.kept import Kept
from mpt.analysis.series import Series
from mpt.analysis.verdict import MIN_ROUND_TRIPS
from mpt.kernels.arrays import Array
from mpt.tempering.controls import POINTS, differ, energies, may_matter


def remembers_start(part: Kept, run: Series, rungs: Array, round_trips: float) -> Array:
    """For each of the part's rungs, which are these `rungs` of `run`: whether its averages depend on the start."""
    controls, ladder, path = part.sample.controls, part.run.ladder, part.run.model.path
    if controls is None:
        return np.zeros(len(ladder), bool)
    at = rungs[controls.rung]
    mean, error = (np.delete(values[at], 1, axis=1) for values in (run.mean, run.error))
    observed, landmarks = np.split(controls.series, [mean.shape[1]], axis=2)
    # A long run may have been where a control is, so allow for how far its own short stretches stray.
    points = np.clip(controls.sweeps / 2 / part.run.sweeps_per_round, 1, POINTS)
    margin = 1.5 * observed.std(axis=1) + 5 * error * np.sqrt(run.count[at, None] / points) + 1e-11 * abs(mean)
    strays = abs(observed.mean(axis=1) - mean) > margin
    values, system = ladder[controls.rung], part.run.header.system
    energy, temperatures = energies(path, system, values, observed), path.temperatures(values)
    excess = energy.mean(axis=1) - energies(path, system, values, mean[:, None])[:, 0]
    if path.recorded:
        lower = strays.any(axis=1) & (excess < -3 * energy.std(axis=1) - temperatures)
    else:
        lower = strays[:, 0] & (excess < 0) & (energy.mean(axis=1) < part.sample.lowest_energy)
    split, entropy = differ(observed, observed[controls.rung], 1), controls.entropy.copy()
    # The run may have left the usual start for a rival control's state. Then the usual control is the one to count.
    rival = may_matter(excess - excess[controls.rung], energy, temperatures, entropy)
    np.logical_or.at(split, controls.rung, split & rival[:, None])
    entropy[: len(ladder)] = entropy[len(ladder) :].max()
    apart = (strays & split).any(axis=1) | differ(landmarks, landmarks[controls.rung], 2).any(axis=1)
    apart &= may_matter(excess, energy, temperatures, entropy)

    # Round trips free replicas from the traps of colder rungs, but not from the hottest rung's, and they
    # don't excuse a lower state that the run has missed. Then every rung is in doubt.
    hottest = path.hottest(ladder)
    travelled = round_trips >= MIN_ROUND_TRIPS and hottest is not None
    if apart[controls.rung == hottest].any() or (travelled and lower.any()):
        return np.ones(len(ladder), bool)
    return np.isin(np.arange(len(ladder)), controls.rung[(apart | lower) & (not travelled)])
