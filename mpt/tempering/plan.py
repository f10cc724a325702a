"""What a simulation is to do, and how far it has come."""

import math
from dataclasses import dataclass

from mpt.kernels.arrays import Floats
from mpt.models.base import System
from mpt.models.model import BatchModel
from mpt.tempering.saved import ANY, Group, Spread
from mpt.tempering.spec import RunSpec

CLOCK = Group("", Spread.COPY, {"sweeps": "", "path_stride": ""})
DISORDER = Group("disorder_", Spread.COPY, {"couplings": "bond", ANY: ""})
CORRELATIONS = Group(
    "correlation_",
    Spread.ROWS,
    {"sums": "temperature correlation_block orbit", "weights": "temperature correlation_block"},
)
CORRELATION_CLOCK = Group("correlation_", Spread.COPY, {"clock": ""})


@dataclass(frozen=True)
class Plan:
    """All that decides a simulation's results, but for the sample."""

    model: BatchModel
    system: System  # what to measure: the model's, or as much of that as an older run began with
    run: RunSpec
    temperatures: Floats
    log_weights: Floats | None
    seed: int
    phase: int = 0

    @property
    def replicas(self) -> int:
        return self.run.replicas(len(self.temperatures))

    @property
    def resolution(self) -> float:
        """The smallest change in energy that matters, as a power of two."""
        return math.ldexp(1.0, math.frexp(max(self.temperatures[0], self.model.weakest_coupling))[1] - 11)
