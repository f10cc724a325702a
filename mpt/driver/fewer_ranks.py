"""Telling the user, once, that a run would go faster on fewer ranks.

The time that a team computes, against the time that passes, says what its ranks gain. An uneven load, or a rank that
compiles, never brings that gain below one, since some rank is always at work. Only messages and a lack of cores do.
"""

import logging
import math
import socket
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mpt.parallel.cores import Clocks, Machine, read_clocks

if TYPE_CHECKING:
    from mpt.tempering.simulation import Simulation

_FIRST_SECONDS = 0.7  # each later stretch is twice as long, so that a passing disturbance goes unremarked
_LEAST_GAIN = 1.2  # that is worth a warning
_MESSAGE_SECONDS = 1e-5  # a round's, between ranks that have cores of their own; generous for one machine
_NEARLY_FREE = 0.3  # of a core may be taken, and it still counts as free


class Layout(NamedTuple):
    """The whole job's."""

    ranks: int  # that work
    cores: int  # that they may use, up to one each
    teams: int = 1


class Usage(NamedTuple):
    """One team's, over a stretch of time."""

    ranks: int
    replicas: int
    round_seconds: float  # by the wall clock
    work: float  # the seconds of a round that its ranks compute, together
    free: float  # the cores that other programs leave to it
    share: float = 1.0  # of a core, that a rank gets when it is ready to run


class Advice(NamedTuple):
    ranks: int
    gain: float
    causes: list[str]


def advise(layout: Layout, usage: Usage) -> Advice | None:
    """The better number of ranks, if it is smaller."""
    cores = usage.ranks * layout.cores / layout.ranks
    free = min(usage.free, cores)
    crowded = free + _NEARLY_FREE < usage.ranks

    def seconds(ranks: int) -> float:
        if ranks == 1:
            return usage.work / max(min(free, 1), usage.share)
        return usage.work * math.ceil(usage.replicas / ranks) / usage.replicas + _MESSAGE_SECONDS

    # With a core for every rank, fewer would wait as long for messages and compute longer. Only a lone one sends none.
    best = min([1, *range(2, int(free + _NEARLY_FREE) + 1 if crowded else 0)], key=seconds)
    if usage.round_seconds < _LEAST_GAIN * seconds(best):
        return None
    causes = []
    if layout.cores < layout.ranks:
        causes.append(f"they have only {_counted(layout.cores, 'core')}")
    if free + _NEARLY_FREE < cores:
        causes.append("other programs are using their cores")
    if not causes or (best == 1 and usage.work < _MESSAGE_SECONDS):
        causes.append(f"a round's work ({usage.work * 1e6:,.1f} µs) is too short to pay for its messages")
    return Advice(best * layout.teams, usage.round_seconds / seconds(best), causes)


def warning(layout: Layout, advice: Advice) -> str:
    gain = f"{advice.gain:,.{int(advice.gain < 10)}f}"
    return (
        f"{layout.ranks} ranks make this run slower: {', and '.join(advice.causes)}. On {_counted(advice.ranks, 'rank')} "
        f"it would go about {gain} times as fast. If you stop it, it can continue on any number of ranks"
    )


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def computing(spent: Clocks, waited: float) -> float:
    """The most that a rank can have computed. A model may also sleep, or wait for a file, and that is work too."""
    busy = spent.wall - waited
    return min(busy, max(spent.running, busy - spent.queued))


class Review:
    """Measures one team in stretches, and warns when two in a row give advice."""

    def __init__(self, simulation: "Simulation", machines: dict[str, Machine], teams: int) -> None:
        self._simulation, self._machine = simulation, machines[socket.gethostname()]
        cores = sum(min(machine.ranks, len(machine.cores)) for machine in machines.values())
        self._layout = Layout(sum(machine.ranks for machine in machines.values()), cores, teams)
        self._before, self._advised, self._seconds = self._read(), False, _FIRST_SECONDS
        self.due = self._before[0] + self._seconds  # on the monotonic clock

    def _read(self) -> np.ndarray:
        simulation = self._simulation
        waited = simulation.method.waited + simulation.team.waited
        return np.array([*read_clocks(self._machine.cores), waited, simulation.sweeps])

    def _usage(self) -> Usage:
        team, plan, now = self._simulation.team, self._simulation.plan, self._read()
        (*clocks, waited, sweeps), self._before = now - self._before, now
        spent, rounds = Clocks(*clocks), sweeps / plan.run.sweeps_per_round
        own = spent._replace(idle=spent.idle / self._machine.ranks)
        wall, running, queued, idle, work = team.total(np.array([*own, computing(spent, waited)])).tolist()
        wall /= team.size
        share = running / (running + queued) if queued else 1.0
        return Usage(team.size, plan.replicas, wall / rounds, work / rounds, (running + idle) / wall, share)

    def __call__(self) -> None:
        """Collective."""
        advice = advise(self._layout, self._usage())
        self._seconds = math.inf if advice and self._advised else 2 * self._seconds
        if advice and self._advised and self._simulation.team.root:
            logging.getLogger(__name__).warning("%s", warning(self._layout, advice))
        self._advised, self.due = bool(advice), self._before[0] + self._seconds
