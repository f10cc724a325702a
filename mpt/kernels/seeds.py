"""The table of every random stream, and the seed of each."""

from enum import IntEnum

from numpy.random import SeedSequence


class Purpose(IntEnum):
    """Run files depend on these numbers: add new ones, and change none."""

    REPLICA = 1  # keyed by phase, sites, sample, copy, replica; its children are the next two
    EXCHANGE = 2  # keyed by phase, sites, sample, copy
    DISORDER = 3  # keyed by sites, sample; from the disorder's own seed
    CONTROL = 4  # keyed by sites, control; its children are those of a replica
    ANNEALING = 5  # keyed by phase; its children, by stage, are for resampling
    SEARCH = 6  # of `mpt solve`, keyed by rank


class ReplicaPart(IntEnum):
    START = 0
    MOVES = 1  # the local move; any other is keyed by its name too


def seed_for(seed: int, purpose: Purpose, *key: int) -> SeedSequence:
    """The seed of one stream. Phase 0 is the run itself, and pilots count from 1."""
    return SeedSequence(seed, spawn_key=(purpose, *key))


def part_of(replica: SeedSequence, part: ReplicaPart, name: str = "") -> SeedSequence:
    return SeedSequence(replica.entropy, spawn_key=(*replica.spawn_key, part, *name.encode()))
