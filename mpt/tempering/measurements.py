"""From an epoch's records to the sums. Each rung's records meet on one rank, which adds them in order."""

import numpy as np

from mpt.kernels.arrays import Array, Floats
from mpt.models.base import width
from mpt.parallel.team import Team
from mpt.tempering.adding import Adder
from mpt.tempering.budget import Budget
from mpt.tempering.plan import Plan
from mpt.tempering.saved import Held, Part
from mpt.tempering.tally import ROUND, RUNG, TALLIES, VALUES


class Measurements(Part):
    def __init__(self, team: Team, plan: Plan, budget: Budget) -> None:
        self._team, self._model, self._rungs, self._copies = team, plan.model, len(plan.temperatures), plan.run.copies
        self._own, system, kinds = team.share(self._rungs), plan.system, plan.system.tallies(self._copies)
        self._observed = 1 + width(system.observables)
        self._compared, self._connected = "overlap" in kinds, len(kinds.get("connected", ()))
        self.compared_words = plan.model.compared_words() if self._compared else 0
        self.tallies = {
            kind: Adder(self._own, width(shapes), budget, plan.resolution, system.overlap_bins * (kind == "overlap"))
            for kind, shapes in kinds.items()
        }
        self.holds = [
            Held(group, adder.arrays._asdict() | {"shifts": adder.shifts}, self._rungs)
            for kind, adder in self.tallies.items()
            for group in TALLIES[kind]
        ]

    def add(self, records: Floats, rounds: int) -> None:
        if self._team.size > 1:
            records = self._team.deal_rows(records, self._team.holder(records[:, RUNG].astype(int), self._rungs))
            records = records[np.argsort(records[:, ROUND], kind="stable")]
        self.tallies["measured"].add(records, rounds)
        if self._compared:
            self._compare(records, rounds)

    def _compare(self, records: Floats, rounds: int) -> None:
        """Add a record for each copy and the next at the same rung, and for each four in a row."""
        now, rung, replica = records[:, :VALUES].astype(int).T
        places = ((now - now[:1]) * len(self._own) + rung - self._own.start) * self._copies + replica // self._rungs
        rows = np.empty((len(records) // self._copies, self._copies), int)
        rows.ravel()[places] = np.arange(len(records))
        words = records.view(np.uint64)[:, VALUES + self._observed :]
        pairs = _in_a_row(rows, 2)
        overlaps, levels, q = self._model.compare(words[pairs[0]], words[pairs[1]])
        self.tallies["overlap"].add(_joint(records, pairs, overlaps, levels), rounds)
        if self._connected:
            # Q = (s1 - s3)(s2 - s4)/2 per site, whose square has the mean [(⟨s s⟩ - ⟨s⟩⟨s⟩)²] over pairs of sites.
            fours = _in_a_row(rows, 4)
            q12, q23, q34 = _in_a_row(q.reshape(len(rows), self._copies - 1, 3), 3)
            squares = ((q12 - q23 + q34 - self._model.compare(words[fours[3]], words[fours[0]])[2]) / 2) ** 2
            moments = squares[:, 0], squares[:, 0] ** 2, squares[:, 1] + squares[:, 2]
            self.tallies["connected"].add(_joint(records, fours, *moments[: self._connected]), rounds)


def _in_a_row(values: Array, count: int) -> list[Array]:
    """From (measurement, copy, ...): the first, second, ... member of each `count` successive copies."""
    groups = values.shape[1] - count + 1
    return [values[:, place : place + groups].reshape(-1, *values.shape[2:]) for place in range(count)]


def _joint(records: Floats, members: list[Array], *columns: Array) -> Floats:
    """A record for each group of copies. Its energy is the sum of theirs, as reweighting needs."""
    joint = np.column_stack([records[members[0], : VALUES + 1], *columns])
    for member in members[1:]:
        joint[:, VALUES] += records[member, VALUES]
    return joint
