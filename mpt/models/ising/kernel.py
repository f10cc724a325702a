"""What the Metropolis kernels have in common. In all, a set bit is a spin of -1."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words
from mpt.kernels.step import Known, Step
from mpt.models.base import Replicas
from mpt.models.ising.clusters import Flood, Pairs

# In a fixed order of sites, moves that are always made can trap a chain in a cycle. Scaling every
# acceptance keeps detailed balance and breaks the cycles, for any couplings and fields.
SCALE_BITS = 3
ACCEPTANCE_SCALE = 1 - 2.0**-SCALE_BITS


class Rungs(NamedTuple):
    of_replica: Ints
    betas: Floats
    fields: Floats
    has_fields: Known

    @classmethod
    def of(cls, replicas: Replicas, part: slice = slice(None)) -> "Rungs":
        return cls(replicas.rungs[part], replicas.betas, replicas.fields, Known(replicas.fields.any()))


class Kernel(ABC):
    """The spins and streams of some replicas. One replica's spins go in and out as a row of words."""

    words: int  # in a row
    position: Array  # each site's bit in a row
    energies: Floats  # per replica
    rows: Words  # (replica, word), with unused bits 0
    flood: Flood  # how clusters grow among its spins
    houdayer: Callable[[Pairs], Step]  # makes the step (replica) of one move, between that replica and its partner
    signed = True  # whether a field tells a state from its mirror image
    freezing = 0.0  # the temperature below which `auto` makes Houdayer moves
    orders = False  # whether the couplings are so little frustrated that clusters follow the correlations
    has_loose_parts = False  # whether groups of spins may be tied far more strongly to each other than to the rest
    keeps_idle_moves = False  # whether other samples of its campaign may need them, since all save the same arrays
    measure: Step  # (everything): fill in `energies`, and `rows` at least if `everything`

    @abstractmethod
    def metropolis(self, replicas: Replicas) -> Step:
        """The step of the local move."""

    @abstractmethod
    def copier(self, rows: Words, first: int, stride: int, outward: bool) -> Step:
        """The step that copies a replica's row to, or from, `rows.flat[first + replica * stride :]`."""

    @abstractmethod
    def stream_states(self, replica: int) -> list[Words]:
        """Views of the four words of each of the replica's streams."""

    def to_row(self, bits: Array) -> Words:
        placed = np.zeros(64 * self.words, np.uint8)
        placed[self.position] = bits
        return np.packbits(placed, bitorder="little").view(np.uint64)

    def to_bits(self, row: Words) -> Array:
        return np.unpackbits(row.view(np.uint8), bitorder="little")[self.position]
