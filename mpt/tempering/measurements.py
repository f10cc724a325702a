"""From an epoch's records to the sums. Each rung's records meet on one rank, which adds them in order."""

import numpy as np

from mpt.kernels.arrays import Floats
from mpt.models.base import COPIES_COMPARED, Arrays, Comparison, width
from mpt.parallel.team import Team
from mpt.tempering.adding import Adder
from mpt.tempering.budget import Budget
from mpt.tempering.draws import Draws
from mpt.tempering.groups import Groups
from mpt.tempering.plan import Plan
from mpt.tempering.saved import Held, Part
from mpt.tempering.tally import ROUND, RUNG, TALLIES, VALUES


class Measurements(Part):
    def __init__(self, team: Team, plan: Plan, budget: Budget, disorder: Arrays) -> None:
        self._team, self._rungs, self._copies = team, len(plan.ladder), plan.run.copies
        self._own, system, kinds = team.share(self._rungs), plan.system, plan.system.tallies(self._copies)
        self._holders = team.holder(np.arange(self._rungs), self._rungs)
        self._comparer = plan.model.comparer(disorder) if "overlap" in kinds else None
        self._connected = len(kinds.get("connected", ()))
        self.compared_words = words = self._comparer.words if self._comparer else 0
        budget = budget._replace(bins=2) if plan.model.keeps_draws else budget  # nothing is reweighted
        self.tallies = {
            kind: Adder(self._own, width(shapes), budget, plan.resolution, system.overlap_bins * (kind == "overlap"))
            for kind, shapes in kinds.items()
        }
        self._groups = {
            kind: Groups(self._own, plan, COPIES_COMPARED[kind], width(shapes) + (kind == "overlap"), words)
            for kind, shapes in kinds.items()
            if kind != "measured"
        }
        self.holds = [
            Held(group, adder.arrays._asdict() | {"shifts": adder.shifts}, self._rungs)
            for kind, adder in self.tallies.items()
            for group in TALLIES[kind]
        ]
        self._draws = Draws(team, plan) if plan.model.keeps_draws else None
        self.holds += [self._draws.held] if self._draws else []

    def add(self, records: Floats, rounds: int) -> None:
        if self._team.size > 1:
            with self._team.messaging():
                records = self._team.deal_rows(records, self._holders.take(records[:, RUNG].astype(int)))
                records = records.take(np.argsort(records[:, ROUND], kind="stable"), axis=0)
        self.tallies["measured"].add(records, rounds)
        if self._draws:
            self._draws.add(records, rounds)
        if self._comparer:
            self._compare(self._comparer, records, rounds)

    def _compare(self, compare: Comparison, records: Floats, rounds: int) -> None:
        """Add a record for each copy and the next at the same rung, and for each four in a row."""
        pairs, words = self._groups["overlap"].of(records)
        pairs[:, VALUES + 1 : -1], pairs[:, -1], q = compare(words[0], words[1])
        self.tallies["overlap"].add(pairs, rounds)
        if self._connected:
            # Q = (s1 - s3)(s2 - s4)/2 per site, whose square has the mean [(⟨s s⟩ - ⟨s⟩⟨s⟩)²] over pairs of sites.
            fours, words = self._groups["connected"].of(records)
            q = q.reshape(-1, self._copies - 1, *(shape := q.shape[1:]))
            chain = (q[:, :-2] - q[:, 1:-1].mT + q[:, 2:]).reshape(-1, *shape)  # q12 - q32 + q34
            squares = (((chain - compare(words[3], words[0])[2].mT) / 2) ** 2).sum((2, 3))
            moments = squares[:, 0], squares[:, 0] ** 2, squares[:, 1] + squares[:, 2]
            for column, moment in enumerate(moments[: self._connected], VALUES + 1):
                fours[:, column] = moment
            self.tallies["connected"].add(fours, rounds)
