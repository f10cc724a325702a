"""Configurations kept for each rung, at evenly spaced rounds."""

import numpy as np

from mpt.arrays import Array, Ints
from mpt.models.base import Arrays, Batch
from mpt.parallel.team import Team
from mpt.tempering.state import prefixed


class Snapshots:
    """Twice the slots asked for. When they are full every other one goes, and the spacing doubles."""

    def __init__(self, team: Team, rungs: int, count: int, batch: Batch) -> None:
        self._team, self._rungs, self._batch, self._slots = team, rungs, batch, 2 * count
        shape = (len(team.share(rungs)), self._slots)
        self._rounds = np.full(shape, -1)
        example = batch.configuration(0)
        self._kept = {name: np.zeros(shape + values.shape, values.dtype) for name, values in example.items()}

    @property
    def arrays(self) -> dict[str, Array]:
        return {"rounds_of_snapshots": self._rounds} | prefixed("snapshot", self._kept)

    def _spacing(self, rounds: int) -> int:
        return 1 << ((rounds - 1) // self._slots).bit_length()

    def next_due(self, rounds: int) -> int:
        """The number of measured rounds, above `rounds`, at which to `take`."""
        spacing = self._spacing(rounds + 1)
        return (rounds // spacing + 1) * spacing

    def take(self, rounds: int, rung_of: Ints) -> None:
        slot = rounds // self._spacing(rounds) - 1
        if self._spacing(rounds) > self._spacing(max(rounds - self._spacing(rounds), 1)):
            for values in self.arrays.values():
                values[:, :slot] = values[:, 1::2]
                values[:, slot:] = -1 if values is self._rounds else 0
        parcels: list[dict[int, Arrays]] = [{} for _ in range(self._team.size)]
        for rung, replica in zip(*np.unique(rung_of, return_index=True), strict=True):
            parcels[self._team.holder(rung, self._rungs)][rung] = self._batch.configuration(replica)
        for parcel in reversed(self._team.deal(parcels)):  # where several share a rung, the first stays
            for rung, configuration in parcel.items():
                row = rung - self._team.share(self._rungs).start
                self._rounds[row, slot] = rounds - 1
                for name, values in configuration.items():
                    self._kept[name][row, slot] = values
