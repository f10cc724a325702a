"""What a simulation is to do, and how far it has come."""

import math
from dataclasses import dataclass

from mpt.kernels.arrays import Floats
from mpt.ladders.path import Path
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
    ladder: Floats  # the values of the path's parameter
    log_weights: Floats | None
    seed: int
    phase: int = 0
    paired: bool = False  # whether moves between copies are made

    @property
    def path(self) -> Path:
        return self.model.spec.path

    @property
    def temperatures(self) -> Floats:
        return self.path.temperatures(self.ladder)

    @property
    def replicas(self) -> int:
        return self.run.replicas(len(self.ladder))

    @property
    def resolution(self) -> float:
        """The smallest change in the coordinate that matters, as a power of two."""
        least = 1 / self.path.unit_tilt(self.ladder[0])
        return math.ldexp(1.0, math.frexp(max(least, self.model.weakest_coupling))[1] - 11)
