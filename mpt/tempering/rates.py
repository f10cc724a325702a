"""How often each move is made at each rung: set from its counts at a few points of the warm-up, and then frozen."""

from mpt.models.base import Batch
from mpt.models.model import BatchModel
from mpt.parallel.team import Team
from mpt.tempering.saved import ANY, Group, Held, Part, Spread
from mpt.tempering.spec import RunSpec

RATES = Group("rate_", Spread.COPY, {ANY: "temperature"})
_COUNTS = Group("counted_", Spread.TERMS, {ANY: "temperature"})
_FOR_CONTROLS = Group("control_rate_", Spread.COPY, {ANY: "temperature"})
_STAGES = 6  # each twice as long as the one before
_TUNING_ROUNDS = 1 << _STAGES - 1  # the shortest warm-up that has them all


def can_tune(run: RunSpec) -> bool:
    return run.warmup_rounds >= _TUNING_ROUNDS


def trial_rounds(model: BatchModel, run: RunSpec) -> int:
    """The warm-up that gives a short trial of this run the same moves."""
    return _TUNING_ROUNDS if model.cluster_kernels and can_tune(run) else 0


class MoveRates(Part):
    def __init__(self, team: Team, run: RunSpec, batch: Batch) -> None:
        self._team, self._rates = team, {name: move.rates for name, move in batch.moves.items() if move.rates}
        tuned = any(rates.chosen for rates in self._rates.values())
        self._ends = [(run.warmup_rounds >> stage) * run.sweeps_per_round for stage in range(_STAGES * tuned)]
        self.holds = [
            Held(RATES, {name: rates.per_round for name, rates in self._rates.items()}),
            Held(_COUNTS, {name: rates.counts for name, rates in self._rates.items()}),
            Held(
                _FOR_CONTROLS, {name: r.for_controls for name, r in self._rates.items() if r.for_controls is not None}
            ),
        ]

    def next_event(self, sweeps: int) -> int | None:
        return min((end for end in self._ends if end > sweeps), default=None)

    def event(self, sweeps: int) -> None:
        for rates in self._rates.values():
            if rates.chosen:
                rates.per_round[:] = rates.chosen(self._team.total(rates.counts), sweeps == self._ends[0])
