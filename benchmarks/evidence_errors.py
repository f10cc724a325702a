"""The error of ln Z over 50 seeds, against exact answers: at the target 0.05, and in runs that are far too short."""

import numpy as np

import benchmarks.timing  # noqa: F401, for its quiet log
import mpt
from tests.models.posterior.problems import PROBLEMS, TIMED

HEADERS = ("problem", "run", "with an error", "rms of deviation / error", "mean", "largest")
SEEDS = 50
RUNS = {"to 0.05": {"sweeps": 1e7, "target_error": 0.05}, "300 sweeps": {"sweeps": 300}}


def row(name, length):
    problem, run = PROBLEMS[name], RUNS[length]
    found = [mpt.run({"seed": seed, "model": problem.posterior(), "run": run}, False) for seed in range(SEEDS)]
    deviations = np.array([(each.log_evidence.mean - problem.log_evidence) / each.log_evidence.error for each in found])
    known = deviations[np.isfinite(deviations)]
    figures = (np.sqrt(np.mean(known**2)), known.mean(), abs(known).max()) if len(known) else ()
    return name, length, len(known), *figures


def rows():
    return [row(name, length) for name in TIMED for length in RUNS]
