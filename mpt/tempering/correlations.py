"""The sums that give S(q) at each rung. They are whole numbers, so no order of adding changes a bit.

A measurement takes as long as hundreds of sweeps, so few rounds get one. The gap between them starts at one round and
doubles until they take a small share of the time. Each counts for as many rounds as the gap that follows it.
"""

import math

import numpy as np

from mpt.kernels.arrays import Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.step import Handle, Step, call
from mpt.models.base import Batch
from mpt.parallel.team import Team
from mpt.tempering.budget import Budget
from mpt.tempering.loop import SWEEPS
from mpt.tempering.plan import CORRELATION_CLOCK, CORRELATIONS, Plan
from mpt.tempering.saved import Held, Part, State

_SHARE = 0.02  # of the time that sweeps take at their fastest
_LOG_WORDS, _SITES_AT_ONCE = 2**18, 2**16
_NEXT, _GAP, _SHIFT = range(3)  # the clock: the measured round that is due, its gap, and log₂ of a block's rounds
_RUNG, _ROUND, _WEIGHT, _ROW = range(4)  # the columns of the log


def schedule(plan: Plan, budget: Budget) -> tuple[int, int]:
    """The longest gap in rounds, and how many gaps of each shorter length come first. The input alone decides."""
    run, cost = plan.run, plan.model.displacements.nanoseconds
    sweeps = run.structure_factor_interval or cost / (_SHARE * plan.model.sweep_nanoseconds)
    longest = math.ceil(sweeps / run.sweeps_per_round)
    early = budget.correlation_seconds * 1e9 / (cost * plan.replicas * longest.bit_length())
    return longest, 0 if run.structure_factor_interval else int(early)


class Correlations(Part):
    """`measure` stands in for the batch's, and logs the configurations that are due. They are added up in bulk."""

    def __init__(self, team: Team, plan: Plan, budget: Budget, batch: Batch, rung_of: Ints, clock: Ints) -> None:
        self._team, self._run, self._batch, self._rungs = team, plan.run, batch, len(plan.ladder)
        self._displacements, (longest, early) = plan.model.displacements, schedule(plan, budget)
        shape = len(team.share(self._rungs)), budget.blocks_of_correlations(self._rungs, self._displacements.orbits)
        self._sums, self._weights = np.zeros((*shape, self._displacements.orbits), np.int64), np.zeros(shape, np.int64)
        self._clock, self._logged = np.array([0, 1 if early else longest, 0]), np.zeros(1, np.int64)
        columns = _ROW + batch.rows.shape[1]
        times = max(1, _LOG_WORDS // (columns * -(-plan.replicas // team.size)))
        self._log = np.zeros((times, len(rung_of), columns), np.uint64)
        self.measure = Step(
            _measure,
            measure=batch.measure,
            sweeps=clock,
            timing=(plan.run.warmup_sweeps, plan.run.sweeps_per_round, longest, early),
            clock=self._clock,
            rows=batch.rows,
            rung_of=rung_of,
            log=self._log,
            logged=self._logged,
        )
        sums = Held(CORRELATIONS, {"sums": self._sums, "weights": self._weights}, self._rungs)
        self.holds = [sums, Held(CORRELATION_CLOCK, {"clock": self._clock})]

    def next_event(self, sweeps: int) -> int:
        """When the log can be full at the earliest."""
        last = int(self._clock[_NEXT]) + (len(self._log) - int(self._logged[0]) - 1) * int(self._clock[_GAP])
        return self._run.warmup_sweeps + (last + 1) * self._run.sweeps_per_round

    def event(self, sweeps: int) -> None:
        if not self._logged[0]:
            return
        log, blocks = self._log[: self._logged[0]].reshape(-1, self._log.shape[2]), self._sums.shape[1]
        self._logged[0] = 0
        while int(log[-1, _ROUND]) >> self._clock[_SHIFT] >= blocks:
            self._clock[_SHIFT] += 1
            for sums in (self._sums, self._weights) if self._weights.any() else ():
                sums[:, : blocks // 2], sums[:, blocks // 2 :] = sums[:, ::2] + sums[:, 1::2], 0
        if self._team.size > 1:
            holders = self._team.holder(log[:, _RUNG].astype(int), self._rungs)
            log = self._team.deal_rows(log.view(float), holders).view(np.uint64)
        self._add(log[np.lexsort((log[:, _ROUND], log[:, _RUNG]))])

    def _add(self, log: Words) -> None:
        keys = log[:, :_ROW].astype(np.int64)
        keys[:, _RUNG] -= self._team.share(self._rungs).start
        keys[:, _ROUND] >>= self._clock[_SHIFT]
        np.add.at(self._weights, (keys[:, _RUNG], keys[:, _ROUND]), keys[:, _WEIGHT])
        for first in range(0, len(log), step := 1 + _SITES_AT_ONCE // self._displacements.lattice.sites):
            own, rows = keys[first : first + step], np.ascontiguousarray(log[first : first + step, _ROW:])
            starts = np.flatnonzero(np.diff(own, axis=0, prepend=-1).any(axis=1))
            found = self._displacements.correlations(self._batch.spins(rows), starts)
            np.add.at(self._sums, (own[starts, _RUNG], own[starts, _ROUND]), own[starts, _WEIGHT, None] * found)

    def save(self, team: Team) -> State:
        self.event(0)
        return super().save(team)


@inline
def _measure(
    everything: int,
    measure: Handle,
    sweeps: Ints,
    timing: tuple[int, int, int, int],
    clock: Ints,
    rows: Words,
    rung_of: Ints,
    log: Words,
    logged: Ints,
) -> None:
    call(measure, everything)
    warmup, sweeps_per_round, longest, early = timing
    if sweeps[SWEEPS] < warmup + clock[_NEXT] * sweeps_per_round:  # that clock still shows a sweep of this round
        return
    for replica in range(len(rung_of)):
        entry = log[logged[0], replica]
        entry[_RUNG], entry[_ROUND], entry[_WEIGHT] = rung_of[replica], clock[_NEXT], clock[_GAP]
        for word in range(rows.shape[1]):
            entry[_ROW + word] = rows[replica, word]
    logged[0] += 1
    clock[_NEXT] += clock[_GAP]
    if clock[_NEXT] >= 2 * early * clock[_GAP]:
        clock[_GAP] = min(2 * clock[_GAP], longest)
