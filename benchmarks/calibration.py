"""The root mean square of (estimate - exact) / error over 400 seeds, on 16x16 near the critical point.

Right error bars give 1, within 0.04. Values that a warning left without one are not counted.
"""

import numpy as np

import mpt

HEADERS = ("sweeps a round", "estimate", "energy", "heat capacity", "runs with a warning", "with a discard")
LADDER = [2.1, 2.2, 2.3, 2.4, 2.55]
BETWEEN = [2.15, 2.269, 2.35]


def deviations(result):
    thermo = result.runs[0].header.input.model.exact()
    return [
        (result[name].mean - getattr(thermo, name)(result.temperatures) / result.sites) / result[name].error
        for name in ("energy", "heat_capacity")
    ]


def rows(seeds=400):
    table = []
    for sweeps_per_round in 1, 10:
        direct, reweighted, warned, discarded = [], [], 0, 0
        for seed in range(seeds):
            values = {
                "seed": seed,
                "model": {"lattice": "square", "size": 16},
                "ladder": {"temperatures": LADDER},
                "run": {"sweeps": 20_000, "warmup": 1000, "sweeps_per_round": sweeps_per_round},
            }
            result = mpt.run(values, output=False)
            direct.append(deviations(result))
            reweighted.append(deviations(result.at(BETWEEN)))
            warned += bool(result.warnings)
            discarded += bool(result.discarded_sweeps)
        for name, found in ("direct", direct), ("reweighted", reweighted):
            rms = np.sqrt(np.nanmean(np.square(found), axis=(0, 2)))
            table.append((sweeps_per_round, name, *rms, warned, discarded))
    return table
