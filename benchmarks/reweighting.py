"""Free energies of a 16x16 lattice at 21 temperatures, beside pymbar on the same samples.

Times are CPU seconds. mpt's includes its jackknife errors; pymbar's has no errors.
"""

import logging
import time

import numpy as np

import mpt
from mpt.analysis.blocks import Stretch
from mpt.analysis.result import arithmetic
from mpt.analysis.reweighting import Reweighter
from mpt.tempering.tally import COUNT, ENERGY

HEADERS = ("samples", "mpt", "pymbar", "pymbar / mpt", "largest difference in ln Z")


def row(sweeps):
    logging.getLogger("pymbar").setLevel(logging.ERROR)
    from pymbar import MBAR

    values = {
        "seed": 1,
        "model": {"lattice": "square", "size": 16},
        "ladder": {"t_min": 1.0, "t_max": 6.0, "count": 21},
        "run": {"sweeps": sweeps},
    }
    run = mpt.run(values, output=False).runs[0]
    tally, ladder = run.first.measurements, run.ladder
    # Each bin holds one level, so the histograms give every sample back.
    sums = tally.histogram.total()
    rung, place = np.nonzero(sums[..., COUNT])
    counts = sums[rung, place, COUNT]
    levels = tally.centre[rung] + sums[rung, place, ENERGY] / counts
    assert (levels % 4 == 0).all()
    energies = np.repeat(levels, counts.astype(int))

    with arithmetic():
        start = time.process_time()
        log_z = Reweighter([Stretch(tally, ladder, 0, run.first.rounds)]).moments(ladder).log_z[0]
        middle = time.process_time()
        theirs = MBAR(np.outer(1 / ladder, energies), sums[..., COUNT].sum(axis=1).astype(int)).f_k
        ours, peer = middle - start, time.process_time() - middle
    return len(energies), ours, peer, peer / ours, abs(log_z + theirs).max()


def rows():
    return [row(20_000), row(100_000)]
