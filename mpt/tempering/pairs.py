"""Whether a run makes Houdayer moves. They join two copies, and so keep a sample's replicas on one rank."""

import numpy as np

from mpt.errors import InputError
from mpt.ladders.spec import LadderTable
from mpt.models.model import BatchModel
from mpt.tempering.spec import RunSpec


def is_paired(model: BatchModel, run: RunSpec, ladder: LadderTable, begun: dict[str, int] | None = None) -> bool:
    """The ranks have no say in it. A run that has `begun` with these kernels goes on as it was."""
    if run.clusters == "houdayer":
        if not model.pair_kernels:
            raise InputError("run.clusters = 'houdayer' needs model.kind = 'ising'")
        return True
    if begun is not None:
        return any(name in begun for name, _ in model.pair_kernels)
    # They keep the overlap of a pair, so they gain only where exchanges bring new partners.
    if not (run.clusters == "auto" and model.pair_kernels and run.copies > 1 and ladder.rungs != 1):
        return False
    return model.pairs_pay(float(model.spec.path.temperatures(np.array(ladder.limits)).min()))
