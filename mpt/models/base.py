"""What the round loop shares with a model: what is measured, the replicas, and their moves."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple, Protocol

import msgspec
import numpy as np
from numpy.random import SeedSequence

from mpt.kernels.arrays import Array, Floats, Ints, Words
from mpt.kernels.seeds import ReplicaPart, part_of

if TYPE_CHECKING:
    from mpt.kernels.step import Step

Arrays = dict[str, Array]
Shapes = dict[str, tuple[int, ...]]

LOCAL = "local"  # the move that every batch has, in one of two forms:
SWEEP = "sweep"  # its step (count) sweeps each replica `count` times
# Its step (rung) tries one random site in each replica not at `rung` or `rung + 1`, and keeps `values` up to date.
SINGLE_SITE = "single-site"
COPIES_COMPARED = {"measured": 1, "overlap": 2, "connected": 4}  # in each kind of tally


class InfiniteTemperature(msgspec.Struct, frozen=True):
    """What is known exactly of a discrete model where all states are equally likely."""

    log_states: float
    cumulants: tuple[
        float, ...
    ] = ()  # of the whole system's energy: none, or the mean, the variance and up to two more


class System(msgspec.Struct, frozen=True):
    """All that a run file says of its model, so that analysis never needs the model itself."""

    sites: int
    # What a measurement gives after the coordinate, in order. A number has the shape ().
    observables: Shapes
    # What comparing two copies gives, and the number of bins for the overlap's distribution.
    overlaps: Shapes = {}
    overlap_bins: int = 0
    # What comparing four copies gives, where a field makes the plain overlap's moments say nothing of order.
    connected: Shapes = {}
    # The whole system's, added to the measured heat capacity for display only.
    kinetic_heat_capacity: float = 0.0
    # Numbers that formulas need, such as a lattice's `length`.
    constants: dict[str, float] = {}
    # A hash of what the input only points to: a graph's edges, a model's source.
    fingerprint: str = ""
    # For a model whose input alone doesn't tell.
    infinite_temperature: InfiniteTemperature | None = None
    # The observable along which umbrella windows lie.
    coordinate: str = ""

    def tallies(self, copies: int) -> dict[str, Shapes]:
        """What a run with this many copies adds up, for one copy, for two and for four."""
        joint = {"overlap": self.overlaps, "connected": self.connected}
        return {"measured": self.observables} | {
            kind: shapes for kind, shapes in joint.items() if shapes and copies >= COPIES_COMPARED[kind]
        }

    def differs_from(self, other: System) -> bool:
        """In what the inputs only point to."""
        return bool(self.fingerprint and other.fingerprint) and self.fingerprint != other.fingerprint

    def cut(self, energy: float) -> float | None:
        """The cut value of a state with this energy, for a graph with `sign = 1` and no fields."""
        if self.constants.get("cut_scale", 0) >= 0:
            return None
        return self.constants["cut_offset"] + self.constants["cut_scale"] * energy


def width(shapes: Shapes) -> int:
    """The number of columns that these observables fill."""
    return sum(math.prod(shape) for shape in shapes.values())


def column_names(shapes: Shapes) -> list[str]:
    """The observable in each of those columns."""
    return [name for name, shape in shapes.items() for _ in range(math.prod(shape))]


def parameter_names(definition: Arrays) -> list[str]:
    """Of a posterior."""
    return [name.decode() if isinstance(name, bytes) else name for name in definition["parameter_names"].tolist()]


class Start(IntEnum):
    """How a control replica begins."""

    USUAL = 0
    HEATED = 1  # these two begin as usual, and spend their first sweeps at another temperature
    COOLED = 2
    SCATTERED = 3  # these two are the model's to make
    MIRRORED = 4


class Mix(NamedTuple):
    """What a run asks of the moves that come on top of its sweeps."""

    clusters: str = "none"  # these two as in `[run]`
    overrelaxation: int | str = 0
    sweeps_per_round: int = 1
    tuned: bool = False  # whether there is a warm-up to choose their rates in
    paired: bool = False  # whether moves between copies are made; the batch then holds all of them


@dataclass(frozen=True)
class Replicas:
    """One rank's replicas of one sample. The round loop and the batch share these arrays."""

    seeds: list[SeedSequence]  # per replica
    disorder: Arrays
    ladder: Floats  # per rung: the value of the path's parameter
    betas: Floats  # per rung
    fields: Floats  # per rung: a uniform field on top of the model's own; zero unless it is the parameter
    rungs: Ints  # per replica; the loop changes them between calls
    values: Floats  # a row per replica: the coordinate, the observables, then `Comparison.words` of raw bits
    step_sizes: Floats  # per rung; the loop tunes them in the warm-up
    accepted: Ints  # per rung; a batch with step sizes adds its accepted moves
    compared: bool  # whether there are other copies to compare with
    local: str  # one of the model's `local_moves`
    mix: Mix = Mix()  # noqa: RUF009, since it is frozen
    checked: bool = False  # whether to check indices, at the cost of speed
    starts: Sequence[Start] = ()  # per replica, if they are controls


class Rates(NamedTuple):
    """How often a move is made at each rung. The warm-up sets that from the move's own counts, never from the clock."""

    per_round: Floats  # (rung,)
    counts: Ints  # (rung, ...)
    chosen: Callable[[Ints, bool], Floats] | None = None  # from all ranks' counts, and whether the warm-up is over
    for_controls: Floats | None = None  # (rung,): what control replicas make, if not `per_round`


class Move(NamedTuple):
    """One way to change every replica at its rung."""

    step: Step
    streams: Callable[[int], list[Words]]  # views of the four words of each random stream of a replica
    rates: Rates | None = None


class Comparison(Protocol):
    words: int  # the 64-bit words of a configuration that it needs

    def __call__(self, first: Words, second: Words) -> tuple[Floats, Ints, Floats]:
        """For each pair of configurations: the overlaps, their bin, and q with the two parts of q(k).

        Those three are each a matrix, with a row for each component of the first spins and a column for the second's.
        """


class Batch(ABC):
    """Moves and measures one rank's replicas.

    A replica's trajectory may depend only on its own seed and rungs: not on which replicas share its batch,
    nor on how its sweeps are split over calls.
    """

    # By name. The step of `LOCAL` is what `Replicas.local` asks for. Each other step takes the round's number.
    moves: dict[str, Move]
    measure: Step  # (everything): write each replica's coordinate to `values`, and if `everything` the rest
    keep: Step  # (replica): remember this replica's configuration, for `kept`
    changes: Floats | None = None  # per replica: the sum of the changes in energy that its sweeps have claimed
    rows: Words  # on a lattice, (replica, word): the configurations that `measure` last saw, if `everything`

    def spins(self, rows: Words) -> Array:
        """The spins in such rows, by (row, component, site), with 0 at an empty site."""
        raise NotImplementedError

    @abstractmethod
    def configuration(self, replica: int) -> Arrays:
        """A copy of the replica's configuration, as users will see it."""

    @abstractmethod
    def kept(self) -> Arrays:
        """A copy of the configuration that `keep` last saw."""

    def packed(self, replica: int) -> Arrays:
        """The configuration as a checkpoint holds it, in a form that fits any batch."""
        return self.configuration(replica)

    @abstractmethod
    def unpack(self, replica: int, packed: Arrays) -> None: ...

    @property
    def local(self) -> Step:
        return self.moves[LOCAL].step

    def schedule(self, clock: Ints, sweeps_per_round: int) -> Step:
        """(count): that many sweeps from sweep `clock[0]` on, with each other move once after a round's sweeps."""
        from mpt.kernels.step import Step
        from mpt.models.schedule import follow

        if others := [move.step for name, move in self.moves.items() if name != LOCAL]:
            return Step(follow, clock=clock, sweeps_per_round=sweeps_per_round, local=self.local, others=others)
        return self.local

    def seed_streams(self, seeds: list[SeedSequence]) -> None:
        for name, move in self.moves.items():
            for replica, seed in enumerate(seeds):
                views, part = move.streams(replica), part_of(seed, ReplicaPart.MOVES, "" if name == LOCAL else name)
                _fill(views, part.generate_state(4 * len(views), np.uint64))

    def state(self, replica: int) -> tuple[Arrays, Arrays]:
        """All that `restore` needs to go on bit for bit: the configuration, and each move's streams."""
        streams = {name: np.array(move.streams(replica), np.uint64).reshape(-1, 4) for name, move in self.moves.items()}
        return self.packed(replica), streams

    def restore(self, replica: int, packed: Arrays, streams: Arrays) -> None:
        self.unpack(replica, packed)
        for name, words in streams.items():
            _fill(self.moves[name].streams(replica), words)


def _fill(streams: list[Words], words: Array) -> None:
    saved = words.reshape(-1, 4)
    saved = saved[saved.any(axis=1)]  # zeros are padding
    if len(saved) != len(streams):  # another version of the kernel saved them, and they seed this one's
        saved = SeedSequence(saved.ravel().tolist()).generate_state(4 * len(streams), np.uint64).reshape(-1, 4)
    for stream, four in zip(streams, saved, strict=True):
        stream[:] = four
