"""`mpt.solve`."""

import logging
import signal
from typing import Any

from mpt.driver.stopping import Stop
from mpt.parallel.signals import on_stop_signals
from mpt.parallel.team import world
from mpt.search.ending import Goal
from mpt.search.job import Solution, run_search
from mpt.search.reading import Conventions, read_problem

log = logging.getLogger("mpt")


def solve(
    source: Any,
    problem: str | None = None,
    *,
    target: float | None = None,
    max_time: float | None = None,
    finds: int | None = None,
    states: int = 1,
    seed: int | None = None,
    symmetric: bool = False,
    maximize: bool = False,
    instance: int | None = None,
    repeated_edges: str | None = None,
) -> Solution:
    """Search for the best state of a problem: "maxcut", "ising" or "qubo".

    `source` is a file's path, a dense or sparse matrix, a dict from pairs to weights, a networkx graph or a dimod
    model. The other arguments are the options of `mpt solve`, with `max_time` in seconds. Ctrl-C returns the best so
    far. Under a launcher, call it on every rank.
    """
    goal, team, stop = Goal(target, max_time, finds, states, seed), world(), Stop()
    with team.together():
        posed = read_problem(source, Conventions(problem, symmetric, maximize, instance, repeated_edges))
        for note in posed.notes if team.root else ():
            log.warning(note)
        with on_stop_signals(stop.note):
            solution = run_search(posed, goal, team, stop)
    if stop.signal == signal.SIGTERM:  # It was meant for the whole script.
        signal.raise_signal(stop.signal)
    elif stop.signal == signal.SIGINT and solution.stopped != "signal":  # It cut nothing short, and must not be lost.
        raise KeyboardInterrupt
    elif solution.stopped == "signal" and team.root:
        log.warning(f"the search was stopped; {solution.value} is the best value so far")
    return solution
