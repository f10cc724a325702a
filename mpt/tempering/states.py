"""Saving a batch: its configurations, and apart from them each move's random streams."""

import numpy as np

from mpt.models.base import Batch
from mpt.parallel.team import Team
from mpt.tempering.saved import ANY, Group, Held, Part, Saved, Spread, State

CONFIGURATIONS = Group("state_", Spread.ROWS, {ANY: "replica"})
STREAMS = Group("streams_", Spread.ROWS, {ANY: "replica"})


class States(Part):
    def __init__(self, batch: Batch, own: range, total: int, groups: tuple[Group, Group]) -> None:
        """`groups` are for the configurations and for the streams."""
        self._batch, self._own, self._total, self._groups = batch, own, total, groups

    def save(self, team: Team) -> State:
        states = zip(*map(self._batch.state, range(len(self._own))), strict=True)
        stacks = ({name: np.stack([row[name] for row in rows]) for name in rows[0]} for rows in states)
        return Part(*map(Held, self._groups, stacks, [self._total] * 2)).save(team)

    def restore(self, team: Team, saved: Saved) -> None:
        own = slice(self._own.start, self._own.stop)
        stacks = [{name: values[own] for name, values in group.read(saved).items()} for group in self._groups]
        for replica in range(len(self._own)):
            self._batch.restore(replica, *({name: rows[replica] for name, rows in stack.items()} for stack in stacks))
