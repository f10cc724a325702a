"""From an epoch's records to the sums. Each rung's records meet on one rank, which adds them in order."""

import numpy as np

from mpt.arrays import Array, Floats
from mpt.models.base import BatchModel, System, width
from mpt.parallel.team import Team
from mpt.tempering.budget import Budget
from mpt.tempering.loop import ROUND, RUNG, VALUES
from mpt.tempering.state import prefixed
from mpt.tempering.tally import Tally


class Measurements:
    def __init__(self, team: Team, model: BatchModel, system: System, rungs: int, copies: int, budget: Budget) -> None:
        self._team, self._model, self._rungs, self._copies = team, model, rungs, copies
        self._own = team.share(rungs)
        self._observed = 1 + width(system.observables)
        self._compared = copies > 1 and bool(system.overlaps)
        self.compared_words = model.compared_words() if self._compared else 0
        self.columns = self._observed + self.compared_words  # that a replica's measurement fills
        self.tallies = {"measured": Tally(self._own, width(system.observables), budget)}
        if self._compared:
            self.tallies["overlap"] = Tally(self._own, width(system.overlaps), budget, system.overlap_bins)

    @property
    def by_rung(self) -> dict[str, Array]:
        return {
            name: values
            for kind, tally in self.tallies.items()
            for name, values in prefixed(kind, tally.arrays._asdict()).items()
            if 0 not in values.shape[1:]
        }

    @property
    def common(self) -> dict[str, Array]:
        return {f"{kind}_shifts": tally.shifts for kind, tally in self.tallies.items()}

    def add(self, records: Floats, rounds: int) -> None:
        if self._team.size > 1:
            records = self._team.deal_rows(records, self._team.holder(records[:, RUNG].astype(int), self._rungs))
            records = records[np.argsort(records[:, ROUND], kind="stable")]
        self.tallies["measured"].add(records, rounds)
        if self._compared:
            self.tallies["overlap"].add(self._compare(records), rounds)

    def _compare(self, records: Floats) -> Floats:
        """A record for each copy and the next at the same rung, with the sum of their energies."""
        now, rung, replica = records[:, :VALUES].astype(int).T
        places = ((now - now[:1]) * len(self._own) + rung - self._own.start) * self._copies + replica // self._rungs
        rows = np.empty((len(records) // self._copies, self._copies), int)
        rows.ravel()[places] = np.arange(len(records))
        first, second = rows[:, :-1].ravel(), rows[:, 1:].ravel()
        words = records.view(np.uint64)[:, VALUES + self._observed :]
        overlaps, levels = self._model.compare(words[first], words[second])
        pairs = np.column_stack([records[first, : VALUES + 1], overlaps, levels])
        pairs[:, VALUES] += records[second, VALUES]
        return pairs
