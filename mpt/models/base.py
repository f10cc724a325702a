"""What the round loop needs from a model. Authors of models subclass `mpt.Model`, which builds on this."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from mpt.arrays import Array, Floats, Ints, Words

if TYPE_CHECKING:
    from numpy.random import SeedSequence

    from mpt.kernels.step import Step

Arrays = dict[str, Array]
Shapes = dict[str, tuple[int, ...]]

COPIES_COMPARED = {"measured": 1, "overlap": 2, "connected": 4}  # in each kind of tally


class System(msgspec.Struct, frozen=True):
    """All that a run file says of its model, so that analysis never needs the model itself."""

    sites: int
    # What a measurement gives after the energy, in order. A number has the shape ().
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

    def tallies(self, copies: int) -> dict[str, Shapes]:
        """What a run with this many copies adds up, for one copy, for two and for four."""
        joint = {"overlap": self.overlaps, "connected": self.connected}
        return {"measured": self.observables} | {
            kind: shapes for kind, shapes in joint.items() if shapes and copies >= COPIES_COMPARED[kind]
        }

    def cut(self, energy: float) -> float | None:
        """The cut value of a state with this energy, for a graph without fields."""
        if "cut_scale" not in self.constants:
            return None
        return self.constants["cut_offset"] + self.constants["cut_scale"] * energy


def width(shapes: Shapes) -> int:
    """The number of columns that these observables fill."""
    return sum(math.prod(shape) for shape in shapes.values())


class Start(IntEnum):
    """How a control replica begins."""

    USUAL = 0
    HEATED = 1  # these two begin as usual, and spend their first sweeps at another temperature
    COOLED = 2
    SCATTERED = 3  # these two are the model's to make
    MIRRORED = 4


@dataclass(frozen=True)
class Replicas:
    """One rank's replicas of one sample. The round loop and the batch share these arrays."""

    seeds: list[SeedSequence]  # per replica
    disorder: Arrays
    betas: Floats  # per rung
    rungs: Ints  # per replica; the loop changes them between calls
    values: Floats  # a row per replica: the energy, the observables, then `compared_words` of raw bits
    step_sizes: Floats  # per rung; the loop tunes them in the warm-up
    accepted: Ints  # per rung; a batch with step sizes adds its accepted moves
    compared: bool  # whether there are other copies to compare with
    single_moves: bool  # whether the loop calls `Batch.move` in place of `Batch.sweep`
    starts: Sequence[Start] = ()  # per replica, if they are controls


class Batch(ABC):
    """Moves and measures one rank's replicas.

    A replica's path may depend only on its own seed and rungs: not on which replicas share its batch,
    nor on how its sweeps are split over calls.
    """

    sweep: Step  # (count): sweep each replica `count` times at its rung
    measure: Step  # (everything): write each replica's energy to `values`, and if `everything` the rest
    keep: Step  # (replica): remember this replica's configuration, for `kept`
    # (rung): one textbook move on a random site in each replica not at `rung` or `rung + 1`,
    # with its energy in `values` kept up to date. Only for models that have `single_moves`.
    move: Step

    @abstractmethod
    def configuration(self, replica: int) -> Arrays:
        """A copy of the replica's configuration, as users will see it."""

    @abstractmethod
    def kept(self) -> Arrays:
        """A copy of the configuration that `keep` last saw."""

    @abstractmethod
    def state(self, replica: int) -> Arrays:
        """All that `restore` needs to go on bit for bit, in any batch: configuration and random streams."""

    @abstractmethod
    def restore(self, replica: int, state: Arrays) -> None: ...

    def states(self, count: int) -> Arrays:
        """The states of all `count` replicas, stacked."""
        states = [self.state(replica) for replica in range(count)]
        return {name: np.stack([state[name] for state in states]) for name in states[0]}

    def restore_all(self, states: Arrays) -> None:
        for replica, state in enumerate(zip(*states.values(), strict=True)):
            self.restore(replica, dict(zip(states, state, strict=True)))


class BatchModel(ABC):
    """A model that moves many replicas in one call. Making one is cheap: the work starts in `batch`."""

    step_size: float | None = None  # where tuning starts, for a model whose moves have a size
    max_step_size = math.inf
    single_moves = False
    notes: tuple[str, ...] = ()  # what the user should know of how the model's files were read
    weakest_coupling = 0.0  # no change in energy that matters is much smaller than this, however cold the rung
    landmark_count = 0

    @abstractmethod
    def system(self) -> System: ...

    @abstractmethod
    def batch(self, replicas: Replicas) -> Batch:
        """These replicas in their initial states."""

    @abstractmethod
    def kernel_versions(self, single_moves: bool) -> dict[str, int]:
        """The kernels that move this model, by name, and a version of how each uses its random numbers.

        Raise a version whenever a saved state would go on to other bits. Run files record them.
        """

    @abstractmethod
    def memory(self, replicas: int) -> int:
        """About the most bytes that a batch of this many replicas needs."""

    @abstractmethod
    def state_bytes(self) -> int:
        """About the size of one replica's state."""

    def configuration_bytes(self) -> int:
        """About the size of one replica's configuration."""
        return self.state_bytes()

    def disorder(self, sample: int) -> Arrays:
        """One sample's random couplings."""
        return {}

    def definition(self) -> Arrays:
        """Arrays that a run file keeps beside the input to define the model, such as a graph's edges."""
        return {}

    def other_starts(self) -> dict[Start, float]:
        """The starts of control replicas, each with the most entropy that a trap reached from it can gain."""
        return {Start.HEATED: math.inf, Start.COOLED: math.inf}

    def landmarks(self, configuration: Arrays) -> Array:
        """`landmark_count` numbers that tell traps apart where the observables hardly do."""
        raise NotImplementedError

    def blame(self) -> AbstractContextManager[None]:
        """Surrounds every call into a batch, so that a model can put its exceptions into its own words."""
        return nullcontext()

    def compared_words(self) -> int:
        """The 64-bit words of a configuration that `compare` needs, for a model with overlaps."""
        raise NotImplementedError

    def compare(self, first: Words, second: Words) -> tuple[Floats, Ints, Floats]:
        """For each pair of configurations: the overlaps, their bin, and q with the two parts of q(k)."""
        raise NotImplementedError
