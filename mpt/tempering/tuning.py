"""Step sizes, one for each rung, tuned in the warm-up towards accepting half the moves."""

import numpy as np

from mpt.kernels.arrays import Floats, Ints
from mpt.models.base import Replicas
from mpt.parallel.team import Team
from mpt.tempering.plan import Plan
from mpt.tempering.saved import Group, Held, Part, Spread

TUNINGS = 64
STEP_SIZES = Group("", Spread.COPY, {"step_size": "temperature"})
_ACCEPTANCE = Group("tuning_", Spread.TERMS, {"accepted": "temperature", "visits": "temperature"})


class Tuning(Part):
    def __init__(self, team: Team, plan: Plan, replicas: Replicas) -> None:
        self._team, self._plan, self._replicas = team, plan, replicas
        self.visits = np.zeros_like(replicas.accepted)  # rounds spent at each rung
        if plan.model.step_size:
            counts = {"accepted": replicas.accepted, "visits": self.visits}
            self.holds = [Held(STEP_SIZES, {"step_size": replicas.step_sizes}), Held(_ACCEPTANCE, counts)]

    def next_event(self, sweeps: int) -> int | None:
        run = self._plan.run
        every = max(run.warmup_rounds // TUNINGS, 1) * run.sweeps_per_round
        due = min((sweeps // every + 1) * every, run.warmup_sweeps)
        return due if self.holds and sweeps < due else None

    def event(self, sweeps: int) -> None:
        plan, sizes, late = self._plan, self._replicas.step_sizes, 2 * sweeps > self._plan.run.warmup
        accepted, visits = self._team.total(np.stack([self._replicas.accepted, self.visits]))
        attempted = visits * plan.run.sweeps_per_round * plan.system.sites
        sizes[:] = tuned(sizes, accepted, attempted, late, plan.model.max_step_size)
        self._replicas.accepted[:] = self.visits[:] = 0


def tuned(step_sizes: Floats, accepted: Ints, attempted: Ints, late: bool, largest: float) -> Floats:
    """The next step sizes. Late changes are gentle, so that the frozen sizes carry little noise."""
    ratio = np.where(attempted > 0, 2 * accepted / np.maximum(attempted, 1), 1.0)
    return np.minimum(step_sizes * (1 + (0.2 if late else 0.7) * (ratio - 1)), largest)
