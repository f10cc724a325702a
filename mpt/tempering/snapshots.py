"""Configurations kept for each rung, at evenly spaced rounds."""

import numpy as np

from mpt.kernels.arrays import Ints
from mpt.models.base import Arrays, Batch
from mpt.parallel.team import Team
from mpt.tempering.plan import Plan
from mpt.tempering.saved import ANY, Group, Held, Part, Spread

SNAPSHOTS = Group("snapshot_", Spread.ROWS, {ANY: "temperature snapshot"})
SNAPSHOT_ROUNDS = Group("", Spread.ROWS, {"rounds_of_snapshots": "temperature snapshot"})


class Snapshots(Part):
    """Twice the slots asked for. When they are full every other one goes, and the spacing doubles."""

    def __init__(self, team: Team, plan: Plan, batch: Batch, rung_of: Ints) -> None:
        self._team, self._run, self._batch, self._rung_of = team, plan.run, batch, rung_of
        self._rungs, self._slots = len(plan.ladder), 2 * plan.run.snapshots
        self._rounds = np.full((len(team.share(self._rungs)), self._slots), -1)
        self._kept = {
            name: np.zeros(self._rounds.shape + a.shape, a.dtype) for name, a in batch.configuration(0).items()
        }
        rounds = Held(SNAPSHOT_ROUNDS, {"rounds_of_snapshots": self._rounds}, self._rungs)
        self.holds = [rounds, Held(SNAPSHOTS, self._kept, self._rungs)]

    def _spacing(self, rounds: int) -> int:
        return 1 << ((rounds - 1) // self._slots).bit_length()

    def next_event(self, sweeps: int) -> int:
        spacing = self._spacing((rounds := self._run.measured_rounds(sweeps)) + 1)
        return self._run.warmup_sweeps + (rounds // spacing + 1) * spacing * self._run.sweeps_per_round

    def event(self, sweeps: int) -> None:
        rounds = self._run.measured_rounds(sweeps)
        slot = rounds // self._spacing(rounds) - 1
        if self._spacing(rounds) > self._spacing(max(rounds - self._spacing(rounds), 1)):
            for values in self._rounds, *self._kept.values():
                values[:, :slot] = values[:, 1::2]
                values[:, slot:] = -1 if values is self._rounds else 0
        parcels: list[dict[int, Arrays]] = [{} for _ in range(self._team.size)]
        for rung, replica in zip(*np.unique(self._rung_of, return_index=True), strict=True):
            parcels[self._team.holder(rung, self._rungs)][rung] = self._batch.configuration(replica)
        for parcel in reversed(self._team.deal(parcels)):  # where several share a rung, the first stays
            for rung, configuration in parcel.items():
                row = rung - self._team.share(self._rungs).start
                self._rounds[row, slot] = rounds - 1
                for name, values in configuration.items():
                    self._kept[name][row, slot] = values
