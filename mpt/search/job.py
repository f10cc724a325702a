"""A whole search: on all ranks, until something stops it."""

import math
import secrets
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from mpt.driver.stopping import Stop
from mpt.errors import InputError
from mpt.kernels.memory import require_memory
from mpt.kernels.seeds import Purpose, seed_for
from mpt.parallel.team import Team
from mpt.search import exhaustive
from mpt.search.best import Best
from mpt.search.problem import Problem
from mpt.search.reduction import Reduced, reduce, unreduced
from mpt.search.search import Search, load_kernels
from mpt.search.terms import Spins, make_terms

FINDS, MOST_FINDS, SITES_PER_FIND = 10, 50, 50  # Larger problems hide their best state behind more near misses.
PATIENCE = 5  # times as many, with a target or a time of the user's
DEFAULT_SECONDS = 60.0
MOST_STATES = 100_000

_LONGEST_APART = 0.1  # seconds between the ranks' meetings
_BYTES_PER_SITE, _BYTES_PER_EDGE = 500, 160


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

    def limits(self, sites: int) -> tuple[float, float]:
        """The finds and the seconds that end the search."""
        plain = self.target is None and self.max_time is None
        usual = min(FINDS + sites // SITES_PER_FIND, MOST_FINDS) * (1 if plain else PATIENCE)
        finds = usual if self.finds is None else self.finds or math.inf
        if self.max_time is not None:
            return finds, self.max_time
        return finds, DEFAULT_SECONDS if plain and self.finds is None else math.inf


class Found(NamedTuple):
    value: int | float
    state: dict[Hashable, int]


@dataclass(frozen=True)
class Solution:
    value: int | float
    state: dict[Hashable, int] = field(repr=False)  # by the input's labels: -1 or +1, or in a QUBO 0 or 1
    seconds: float  # from the start of the search to the first sight of the value
    total_seconds: float
    objective: str
    stopped: str  # "proved", "target", "repeated", "time" or "signal"
    finds: int  # how often the value was found independently
    seed: int
    states: list[Found] = field(repr=False)  # distinct, from the best down


class _Report(NamedTuple):
    """What a rank tells the others."""

    energy: float
    finds: int
    seconds: float
    stopped: str | None


Progress = Callable[[float, float, int], None]  # takes the best value, its seconds, and its finds


def run_search(problem: Problem, goal: Goal, team: Team, stop: Stop, progress: Progress | None = None) -> Solution:
    """Call it on all ranks of the team, which get the same answer. It is timed without the loading of compiled code."""
    sites = len(problem.labels)
    if (needed := (_BYTES_PER_SITE + 100 * goal.states) * sites + _BYTES_PER_EDGE * len(problem.edges)) > 2**26:
        require_memory(needed, f"a search for {goal.states:,} state(s) of {sites:,} variables")
    seed = team.broadcast(secrets.randbits(32) if goal.seed is None else int(goal.seed))
    _load(searching=sites > exhaustive.MOST_SITES)
    team.meet()
    began = time.monotonic()
    terms = problem.terms()
    # Removal keeps one ground state, but not the others.
    reduced = reduce(terms) if goal.states == 1 and sites > exhaustive.MOST_SITES else unreduced(terms)
    mirrored, resolution = problem.kind != "qubo" and not terms.fields.any(), terms.resolution()
    best = Best(goal.states, resolution, mirrored)
    if reduced.terms.sites <= exhaustive.MOST_SITES:
        for state in exhaustive.lowest_states(reduced.terms, goal.states, mirrored):
            best.offer(*state)
        report = _Report(best.energy, 1, best.seen_at - began, "proved")
    else:
        random = np.random.default_rng(seed_for(seed, Purpose.SEARCH, team.rank))
        search = Search(reduced.terms, best, random)
        report = _Watch(problem, goal, team, stop, best, began).over(search, progress)
    if team.size > 1:
        report, lists = team.broadcast(report), team.gather(best.states)
        best = Best(goal.states, resolution, mirrored)
        for state in (state for states in lists for state in states):
            best.offer(*state)
    if report.stopped != "proved":
        best.add_neighbours(reduced.terms)
    found = sorted(
        (_found(problem, reduced, spins) for _, spins in best.states),
        key=lambda state: -state.value if problem.maximises else state.value,
    )
    total = team.broadcast(time.monotonic() - began)
    return Solution(
        *found[0], report.seconds, total, problem.objective(), str(report.stopped), report.finds, seed, found
    )


@cache
def _load(searching: bool) -> None:
    make_terms(np.zeros((0, 2)), np.zeros(0), np.zeros(0), 0.0)
    if searching:
        load_kernels()


def _found(problem: Problem, reduced: Reduced, spins: Spins) -> Found:
    spins = reduced.expand(spins)
    return Found(problem.value(spins), dict(zip(problem.labels, problem.variables(spins).tolist(), strict=True)))


class _Watch:
    """Decides, with the other ranks, when a search ends."""

    def __init__(self, problem: Problem, goal: Goal, team: Team, stop: Stop, best: Best, began: float) -> None:
        self._problem, self._team, self._stop, self._best, self._began = problem, team, stop, best, began
        self._target = -math.inf
        if goal.target is not None:
            self._target = problem.energy_of(goal.target) + (math.ulp(goal.target) if problem.offset % 1 else 0)
        self._finds, seconds = goal.limits(len(problem.labels))
        self._deadline = began + seconds

    def over(self, search: Search, progress: Progress | None) -> _Report:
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

    def _meet(self, search: Search, reason: str | None) -> _Report:
        """The whole team's report. Ranks that lag are given the best state."""
        best = self._best
        reports = self._team.gather(
            _Report(best.energy, best.finds, best.seen_at - self._began, reason or self._reason())
        )
        leader = min(range(len(reports)), key=lambda rank: reports[rank].energy)
        level = [report for report in reports if report.energy <= reports[leader].energy + best.resolution]
        if len(level) < len(reports):
            mine = best.states[0][1] if self._team.rank == leader else np.zeros(0, np.int8)
            search.adopt(self._team.broadcast(mine, leader))
        finds, reasons = sum(report.finds for report in level), {report.stopped for report in reports}
        reasons |= {"repeated"} if finds >= self._finds else set()
        stopped = next((reason for reason in ("target", "signal", "time", "repeated") if reason in reasons), None)
        return _Report(level[0].energy, finds, min(report.seconds for report in level), stopped)
