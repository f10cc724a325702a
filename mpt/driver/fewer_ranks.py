"""Telling the user, once, that a run would go faster on fewer ranks.

The time that a team computes, against the time that passes, says what its ranks gain. An uneven load, or a rank that
compiles, never brings that gain below one, since some rank is always at work. Only messages and a lack of cores do.
"""

import logging
import math
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mpt.parallel.cores import Clocks, Machine, read_clocks

if TYPE_CHECKING:
    from mpt.tempering.simulation import Simulation

_FIRST_SECONDS = 0.7  # each later stretch is twice as long, so that a passing disturbance goes unremarked
_LEAST_GAIN = 1.2  # that is worth a warning
_MESSAGES_ON_FREE_CORES, _MESSAGES_ON_BUSY_CORES = 1e-5, 1.5e-4  # seconds a round, generous for one machine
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
    cores: float  # its part of those that the job may use
    others: float = 0.0  # the cores' worth that other programs ask of them


class Advice(NamedTuple):
    ranks: int
    gain: float
    causes: list[str]


def advise(layout: Layout, usage: Usage) -> Advice | None:
    """The better number of ranks, if it is smaller."""

    def turns(ranks: int) -> int:
        """The processes on the busiest core."""
        return math.ceil((ranks + usage.others - _NEARLY_FREE) / usage.cores)

    def seconds(ranks: int) -> float:
        messages = 0.0 if ranks == 1 else _MESSAGES_ON_FREE_CORES if turns(ranks) == 1 else _MESSAGES_ON_BUSY_CORES
        return turns(ranks) * usage.work * math.ceil(usage.replicas / ranks) / usage.replicas + messages

    causes = []
    if layout.cores < layout.ranks:
        causes.append(f"they have only {_counted(layout.cores, 'core')}")
    if usage.others > _NEARLY_FREE and turns(usage.ranks) > 1:
        causes.append("other programs are using their cores")
    # With a core for every rank, fewer would wait as long for messages and compute longer. Only a lone one sends none.
    most = min(usage.ranks - 1, usage.ranks * layout.cores // layout.ranks) if causes else 1
    best = min([1, *range(2, most + 1)], key=seconds)
    if usage.round_seconds < _LEAST_GAIN * seconds(best):
        return None
    if not causes or (best == 1 and usage.work < _MESSAGES_ON_FREE_CORES):
        causes.append(f"a round's work ({usage.work * 1e6:,.1f} µs) is too short to pay for its messages")
    return Advice(best * layout.teams, usage.round_seconds / seconds(best), causes)


def warning(layout: Layout, advice: Advice) -> str:
    gain, causes = f"{advice.gain:,.{int(advice.gain < 10)}f}", "; ".join(advice.causes)
    return (
        f"{layout.ranks} ranks make this run slower: {causes}. On {_counted(advice.ranks, 'rank')} "
        f"it would go about {gain} times as fast. If you stop it, it can continue on any number of ranks"
    )


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def computing(spent: Clocks, messaging: float) -> float:
    """The most that a rank can have computed. A model may also sleep, or wait for a file, and that is work too."""
    busy = spent.wall - messaging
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
        messaging = simulation.method.waited + simulation.team.message_seconds
        return np.array([*read_clocks(self._machine.cores), messaging, simulation.sweeps])

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave out a checkpoint, which is no part of the rounds."""
        began = self._read()
        yield
        pause = self._read() - began
        self._before, self.due = self._before + pause, self.due + pause[0]

    def _usage(self) -> Usage:
        team, plan, now = self._simulation.team, self._simulation.plan, self._read()
        (*clocks, messaging, sweeps), self._before = now - self._before, now
        spent, rounds = Clocks(*clocks), sweeps / plan.run.sweeps_per_round
        cores, idle = np.array([len(self._machine.cores), spent.idle]) / self._machine.ranks
        own = np.array([spent.wall, spent.running, spent.queued, idle, cores, computing(spent, messaging)])
        wall, running, queued, idle, cores, work = team.total(own).tolist()
        wall /= team.size
        # Other programs were held up as the ranks were, so they want more than they got.
        others = max(cores - (running + idle) / wall, 0) * (1 + queued / max(running, 1e-9))
        return Usage(team.size, plan.replicas, wall / rounds, work / rounds, cores, others)

    def __call__(self) -> None:
        """Collective."""
        advice = advise(self._layout, self._usage())
        self._seconds = math.inf if advice and self._advised else 2 * self._seconds
        if advice and self._advised and self._simulation.team.root:
            logging.getLogger(__name__).warning("%s", warning(self._layout, advice))
        self._advised, self.due = bool(advice), self._before[0] + self._seconds
