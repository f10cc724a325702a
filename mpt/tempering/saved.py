"""Saved arrays. The part that owns some declares them once, with named axes, for the writer and the reader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from mpt.kernels.arrays import Array
from mpt.models.base import Arrays
from mpt.parallel.team import Team

ANY = "*"  # stands for arrays that the model names


class Share(NamedTuple):
    """One rank's rows of an array."""

    values: Array
    start: int
    shape: tuple[int, ...]  # of the whole


State = dict[str, Share]
Saved = Mapping[str, Any]  # whole arrays, or anything that slices like them, such as HDF5 datasets


def whole(arrays: Mapping[str, Any]) -> State:
    return {name: Share(np.asarray(values), 0, np.shape(values)) for name, values in arrays.items()}


class Spread(Enum):
    """What each rank has of an array. None of it shows in the file."""

    ROWS = "its share of the first axis"
    TERMS = "a term of the sum"
    COPY = "all of it"


class Group:
    """Arrays saved under one prefix, each with the names of its leading axes."""

    def __init__(self, prefix: str, spread: Spread, axes: dict[str, str]) -> None:
        self.prefix, self.spread, self.axes = prefix, spread, axes
        _GROUPS.append(self)

    def field(self, name: str) -> str | None:
        """What the owner calls the saved array of this name, if it is one of these."""
        field = name.removeprefix(self.prefix)
        return field if name.startswith(self.prefix) and (field in self.axes or ANY in self.axes) else None

    def read(self, saved: Saved) -> dict[str, Any]:
        return {field: saved[name] for name, field in _fields(self, tuple(saved))}

    def named(self, arrays: Mapping[str, Array]) -> Arrays:
        """Those of these arrays that are declared here and not empty by design, under their saved names."""
        return {self.prefix + f: a for f, a in arrays.items() if self.field(self.prefix + f) and all(a.shape[1:])}


_GROUPS: list[Group] = []


@cache  # every sample of a campaign has the same names
def _fields(group: Group, names: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(name, field) for name in names if (field := group.field(name))]


def axes_of(name: str, count: int) -> list[str]:
    """Of a saved array with this many axes. Those that no group declares are named after the array."""
    found = (group.axes.get(field, group.axes.get(ANY, "")) for group in _GROUPS if (field := group.field(name)))
    declared = next(found, "").split()
    return [declared[axis] if axis < len(declared) else f"{name}_axis_{axis}" for axis in range(count)]


@dataclass(frozen=True)
class Held:
    """One rank's arrays of a group."""

    group: Group
    arrays: Mapping[str, Array]
    rows: int = 0  # on all ranks


class Part:
    """A part of a simulation that has arrays to save, or work that falls on sweeps which the input decides."""

    holds: Sequence[Held] = ()

    def __init__(self, *holds: Held) -> None:
        self.holds = holds

    def next_event(self, sweeps: int) -> int | None:
        """The first sweep after this one at which `event` is due."""
        return None

    def event(self, sweeps: int) -> None:
        """Collective."""

    def save(self, team: Team) -> State:
        """Collective. The arrays are not copies."""
        state: State = {}
        for held in self.holds:
            for name, values in held.group.named(held.arrays).items():
                if held.group.spread is Spread.ROWS:
                    state[name] = Share(values, team.share(held.rows).start, (held.rows, *values.shape[1:]))
                else:
                    total = team.total(values) if held.group.spread is Spread.TERMS else values
                    state |= whole({name: total} if team.root else {})
        return state

    def restore(self, team: Team, saved: Saved) -> None:
        for held in self.holds:
            share, spread = team.share(held.rows), held.group.spread
            for name, values in held.group.named(held.arrays).items() if team.root or spread != Spread.TERMS else ():
                values[...] = saved[name][slice(share.start, share.stop) if spread is Spread.ROWS else ...]
