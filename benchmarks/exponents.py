"""Critical points from `mpt compare`, against the known ones.

On the square lattice, errors that are right give a root mean square of about 1 over the 20 seeds. On the cubic
lattice, T_c must be known to 2e-4 and nu to 0.01, and both must lie within 3 errors.
"""

import math
import time

import numpy as np

import benchmarks.timing  # noqa: F401, which silences the ladders' warnings
import mpt
from mpt.analysis.comparison import Comparison

HEADERS = ("lattice", "quantity", "found (known)", "error", "rms errors off", "worst", "fits", "CPU seconds")
# T_c, nu, gamma/nu and beta/nu. The cubic lattice's last follows from the one before by hyperscaling.
KNOWN = {"square": (2 / math.log(1 + 2**0.5), 1, 7 / 4, 1 / 8), "cubic": (1 / 0.221654626, 0.62997, 1.9637, 0.51815)}
SQUARE_SWEEPS = dict.fromkeys((8, 12, 16, 24, 32), 300_000)
CUBIC_SWEEPS = dict.fromkeys((8, 12, 16, 24, 32, 48), 20_000_000)


def fitted(lattice, sweeps_by_size, ladder, seed):
    results = []
    for size, sweeps in sweeps_by_size.items():
        values = {"seed": 100 * seed + size, "model": {"lattice": lattice, "size": size}}
        values |= {"ladder": {"temperatures": ladder(size)}, "run": {"sweeps": sweeps}}
        results.append(mpt.run(values, output=False))
    return Comparison(results).scaling


def judged(lattice, sweeps_by_size, ladder, seeds):
    start = time.process_time()
    fits = [fitted(lattice, sweeps_by_size, ladder, seed) for seed in seeds]
    seconds, good = time.process_time() - start, [fit for fit in fits if not fit.problem]
    if not good:
        return [(lattice, fits[0].problem, *[None] * 4, f"0 of {len(fits)}", seconds)]
    table = []
    for name, known in zip(good[0].estimates, KNOWN[lattice], strict=True):
        mean, error = np.array([(fit.estimates[name].mean, fit.estimates[name].error) for fit in good]).T
        off, found = abs(mean - known) / error, (f"{mean.mean():.7g} ({known:.7g})", np.median(error))
        table.append(
            (lattice, name, *found, np.sqrt(np.mean(off**2)), off.max(), f"{len(good)} of {len(fits)}", seconds)
        )
    return table


def square(seeds=range(1, 21)):
    return judged("square", SQUARE_SWEEPS, lambda size: [2.275 + step / size for step in (-0.8, 0, 0.8)], seeds)


def cubic(sweeps_by_size=CUBIC_SWEEPS, seeds=(1,)):
    """One rung, at a rough guess of T_c."""
    return judged("cubic", sweeps_by_size, lambda _: [4.511], seeds)


def rows():
    return square() + cubic()
