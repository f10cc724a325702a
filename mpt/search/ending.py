"""When a search ends: what the user asks for, and how the ranks agree."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from mpt.driver.stopping import Stop
from mpt.errors import InputError
from mpt.parallel.team import Team
from mpt.search.best import Best
from mpt.search.problem import Problem
from mpt.search.search import Search

FINDS = 8
SITES_PER_ATTEMPT, MOST_ATTEMPTS = 10, 200  # In a large problem, a near miss may be found far more often than the best.
ATTEMPTS_IF_FROZEN = 50  # Among penalties the anneals freeze, and the first attempts may all end in one near miss.
PATIENCE = 5  # times as many of both, with a target or a time of the user's
DEFAULT_SECONDS = 60.0
MOST_STATES = 100_000

_LONGEST_APART = 0.1  # seconds between the ranks' meetings


@dataclass(frozen=True)
class Goal:
    target: float | None = None
    max_time: float | None = None
    finds: int | None = None
    states: int = 1
    seed: int | None = None

    def __post_init__(self) -> None:
        wholes = (
            ("finds", self.finds, 0, math.inf),
            ("states", self.states, 1, MOST_STATES),
            ("seed", self.seed, 0, math.inf),
        )
        for name, value, least, most in wholes:
            if (value is not None or least) and not (isinstance(value, Integral) and least <= int(value) <= most):
                limit = f" to {most:,}" if most < math.inf else ""
                raise InputError(f"{name} must be a whole number from {least}{limit}, not {value!r}")
        if self.target is not None and not (isinstance(self.target, Real) and math.isfinite(self.target)):
            raise InputError(f"the target must be a finite number, not {self.target!r}")
        if self.max_time is not None and not (isinstance(self.max_time, Real) and float(self.max_time) >= 0):
            raise InputError(f"max_time must be a number of seconds from 0, not {self.max_time!r}")

    def limits(self, sites: int) -> tuple[float, int, float]:
        """The finds and the attempts that together end the search, and the seconds that do."""
        seconds = math.inf if self.max_time is None else self.max_time
        if self.finds is not None:
            return self.finds or math.inf, 0, seconds
        attempts = min(sites // SITES_PER_ATTEMPT, MOST_ATTEMPTS)
        if self.target is None and self.max_time is None:
            return FINDS, attempts, DEFAULT_SECONDS
        return PATIENCE * FINDS, PATIENCE * attempts, seconds


class Report(NamedTuple):
    """What a rank tells the others."""

    energy: float
    finds: int
    attempts: int
    seconds: float
    stopped: str | None
    annealed: float = math.inf


Progress = Callable[[float, float, int], None]  # takes the best value, its seconds, and its finds


class Watch:
    """Decides, with the other ranks, when a search ends."""

    def __init__(self, problem: Problem, goal: Goal, team: Team, stop: Stop, best: Best, began: float) -> None:
        self._problem, self._team, self._stop, self._best, self._began = problem, team, stop, best, began
        self._target = -math.inf
        if goal.target is not None:
            self._target = problem.energy_of(goal.target) + min(math.ulp(goal.target), 0.1)  # it too was rounded
        self._finds, self._attempts, seconds = goal.limits(len(problem.labels))
        self._attempts_if_frozen = max(self._attempts, ATTEMPTS_IF_FROZEN * (goal.finds is None))
        self._deadline = began + seconds

    def over(self, search: Search, progress: Progress | None) -> Report:
        slices, meeting = search.slices(), 0.0
        while True:
            next(slices)
            now, reason = time.monotonic(), self._reason()
            if self._team.size > 1 and now < meeting and not reason:
                continue
            report = self._meet(search, reason)
            if report.stopped:
                break
            meeting = time.monotonic() + min((now - self._began) / 4, _LONGEST_APART)
            if progress and report.energy < math.inf:
                sense = -1 if self._problem.maximises else 1
                progress(sense * report.energy + self._problem.offset, report.seconds, report.finds)
        if report.stopped in ("time", "signal"):  # An anneal that is cut short may still hold the best state.
            search.end()
            for _ in slices:
                pass
            last = self._meet(search, None)
            return last._replace(stopped="target" if last.stopped == "target" else report.stopped)
        return report

    def _reason(self) -> str | None:
        if self._best.states and self._best.reaches(self._target):
            return "target"
        if self._stop.due(0):
            return "signal"
        return "time" if time.monotonic() >= self._deadline else None

    def _meet(self, search: Search, reason: str | None) -> Report:
        """The whole team's report. Ranks that lag are given the best state."""
        best = self._best
        seconds, reason = best.seen_at - self._began, reason or self._reason()
        reports = self._team.gather(Report(best.energy, best.finds, best.attempts, seconds, reason, search.annealed))
        leader = min(range(len(reports)), key=lambda rank: reports[rank].energy)
        level = [report for report in reports if report.energy <= reports[leader].energy + best.resolution]
        if len(level) < len(reports):
            mine = best.states[0][1] if self._team.rank == leader else np.zeros(0, np.int8)
            search.adopt(self._team.broadcast(mine, leader))
        finds, reasons = sum(report.finds for report in level), {report.stopped for report in reports}
        attempts = sum(report.attempts for report in reports)
        frozen = min(report.annealed for report in reports) > level[0].energy + best.resolution
        if finds >= self._finds and attempts >= (self._attempts_if_frozen if frozen else self._attempts):
            reasons.add("repeated")
        stopped = next((reason for reason in ("target", "signal", "time", "repeated") if reason in reasons), None)
        return Report(level[0].energy, finds, attempts, min(report.seconds for report in level), stopped)
