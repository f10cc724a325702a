"""A whole search: on all ranks, until something stops it."""

import secrets
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from mpt.driver.stopping import Stop
from mpt.kernels.memory import require_memory
from mpt.kernels.seeds import Purpose, seed_for
from mpt.parallel.team import Team
from mpt.search import exhaustive
from mpt.search.best import Best
from mpt.search.ending import Goal, Progress, Report, Watch
from mpt.search.problem import Problem
from mpt.search.reduction import Reduced, reduce, unreduced
from mpt.search.search import Search, load_kernels
from mpt.search.terms import Spins, make_terms

_BYTES_PER_SITE, _BYTES_PER_EDGE = 500, 160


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


def run_search(problem: Problem, goal: Goal, team: Team, stop: Stop, progress: Progress | None = None) -> Solution:
    """Call it on all ranks of the team, which get the same answer. It is timed without the loading of compiled code."""
    sites = len(problem.labels)
    if (needed := (_BYTES_PER_SITE + 100 * goal.states) * sites + _BYTES_PER_EDGE * len(problem.edges)) > 2**26:
        require_memory(needed, f"a search for {goal.states:,} state(s) of {sites:,} variables")
    seed = team.broadcast(secrets.randbits(32) if goal.seed is None else int(goal.seed))
    _load(large := sites > exhaustive.MOST_SITES)
    team.meet()
    began = time.monotonic()
    terms = problem.terms()
    # Removal keeps one ground state, but not the others.
    reduced = reduce(terms) if goal.states == 1 and large else unreduced(terms)
    mirrored, resolution = problem.kind != "qubo" and not terms.fields.any(), terms.resolution()
    best = Best(goal.states, resolution, mirrored)
    if not large or reduced.terms.sites <= exhaustive.MOST_SITES_LEFT:
        for state in exhaustive.lowest_states(reduced.terms, goal.states, mirrored):
            best.offer(*state)
        report = Report(best.energy, 1, 1, best.seen_at - began, "proved")
    else:
        random = np.random.default_rng(seed_for(seed, Purpose.SEARCH, team.rank))
        search = Search(reduced.terms, best, random)
        report = Watch(problem, goal, team, stop, best, began).over(search, progress)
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
