"""Driving a simulation by the wall clock: checkpoints, progress and stopping between its epochs."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple, Protocol

import numpy as np

from mpt.driver.fewer_ranks import Review
from mpt.driver.stopping import Stop
from mpt.parallel.team import Team
from mpt.tempering.plan import Plan
from mpt.tempering.saved import Saved, State

_FIRST_CHECKPOINT = 1.0  # seconds; so that a new run soon has a file to look at
_SHORTEST_INTERVAL = 5.0
_CHECKPOINT_SHARE = 0.01  # of the wall time


class Progress(NamedTuple):
    stage: str
    done: int  # sweeps
    total: int
    may_end_early: bool = False  # at a target


Watcher = Callable[[Progress], None]


class Running(Protocol):
    """A `Simulation`, or a pilot that stands in for one."""

    plan: Plan
    team: Team

    @property
    def sweeps(self) -> int: ...

    @property
    def finished(self) -> bool: ...

    @property
    def waited(self) -> float: ...

    def epoch(self) -> None: ...

    def save(self) -> State: ...

    def restore(self, saved: Saved) -> None: ...


class Pace:
    def __init__(self, stop: Stop, watch: Watcher | None = None, interval: float | None = None) -> None:
        """`interval` fixes the seconds between checkpoints. By default it follows from what they cost."""
        self.stop, self.stopped, self._watch, self._interval = stop, False, watch, interval
        self._due = self._cost = self._waiting_share = self._started_at = 0.0
        self._before = (0, 0.0)

    def begin(self, sweeps_before: int, seconds_before: float) -> None:
        """Time the rate afresh, from the next epoch on."""
        self._before, self._started_at = (sweeps_before, seconds_before), 0.0

    @property
    def seconds(self) -> float:
        """Spent sampling, by this job and those before."""
        return self._before[1] + (time.time() - self._started_at if self._started_at else 0.0)

    def timing(self, ranks: int) -> dict[str, float]:
        now = time.time()
        return {
            "ranks": ranks,
            "started_at": self._started_at or now,
            "saved_at": now,
            "sweeps_before": self._before[0],
            "seconds_before": self._before[1],
            "waiting_share": self._waiting_share,
            "checkpoint_seconds": self._cost,
        }

    def drive(
        self, simulation: Running, checkpoint: Callable[[], None], start: Progress, review: Review | None = None
    ) -> None:
        """Run epochs until the simulation is finished or `stopped` is set. The caller saves the end."""
        team, began = simulation.team, time.monotonic()
        self._started_at = self._started_at or time.time()
        self._due = self._due or began + min(_FIRST_CHECKPOINT, self._interval or _FIRST_CHECKPOINT)
        while not (simulation.finished or self.stopped):
            simulation.epoch()
            if self._watch:
                self._watch(start._replace(done=start.done + simulation.sweeps))
            self.stopped, due, review_due = self._agree(team, review)
            if review and review_due and not (self.stopped or simulation.finished):
                review()
            if due or self.stopped or simulation.finished:
                waited = team.total(np.array([simulation.waited]))[0]
                self._waiting_share = float(waited / team.size / (time.monotonic() - began))
            if due and not self.stopped:
                with review.paused() if review else nullcontext():
                    self._timed(checkpoint)

    def _agree(self, team: Team, review: Review | None) -> list[bool]:
        now = time.monotonic()
        due = self.stop.due(2 * self._cost), now >= self._due, review is not None and now >= review.due
        return [bool(flag) for flag in team.largest(np.array(due, float))]

    def _timed(self, checkpoint: Callable[[], None]) -> None:
        began = time.monotonic()
        checkpoint()
        self._cost = time.monotonic() - began
        self._due = time.monotonic() + (self._interval or max(_SHORTEST_INTERVAL, self._cost / _CHECKPOINT_SHARE))
