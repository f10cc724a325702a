"""The evidence, by Bennett's bridge between each two rungs.

With x = (β' - β)(-ln L) + a, the ratio Z'/Z is e^a ⟨1/(1 + e^x)⟩ / ⟨1/(1 + e^-x)⟩', for any a. The pilot's guess at
ln(Z'/Z) makes it the most precise. Both functions lie between 0 and 1, however small the likelihood, and the first rung
is the prior itself: so where the likelihood is zero, that part of the prior counts as it should.
"""

import numpy as np

from mpt.analysis.quantities import named
from mpt.kernels.arrays import Floats
from mpt.runfile.records import Header
from mpt.tempering.tally import COUNT, OBSERVABLES


def log_evidence_rows(header: Header, sums: Floats) -> Floats:
    """(row, rung): ln Z at each β, from sums (row, rung, column)."""
    assert header.ladder is not None
    means = named(sums[..., OBSERVABLES:] / sums[..., COUNT, None], header.system.observables)
    guess = np.interp(header.ladder, header.definition["stage_betas"], header.definition["stage_log_z"])
    corrections = np.log(means["bridge_up"][:, :-1] / means["bridge_down"][:, 1:])
    return guess + np.pad(corrections.cumsum(axis=1), ((0, 0), (1, 0)))
