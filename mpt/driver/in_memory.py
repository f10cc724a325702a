"""A run with no file. It has no checkpoints, and so cannot be continued."""

import numpy as np

from mpt.driver.store import Store
from mpt.models.base import Arrays
from mpt.runfile.records import Sample, to_sample
from mpt.tempering.saved import State
from mpt.tempering.simulation import Simulation


class MemoryStore(Store):
    """After `close`, every rank has every sample."""

    def open(self) -> None:
        self.samples: list[Sample] = []

    def checkpoint(self, sample: int, simulation: Simulation) -> None:
        if simulation.finished or self.pace.stopped:
            self.finish(sample, simulation)

    def finish(self, sample: int, simulation: Simulation) -> None:
        shares = simulation.team.gather(simulation.save())
        if simulation.team.root and not (self.samples and self.samples[-1].index == sample):
            self.samples.append(to_sample(sample, joined(shares), self.header.input.run))

    def close(self, complete: bool) -> None:
        everyones = (sample for theirs in self.world.gather(self.samples) for sample in theirs)
        self.samples = sorted(everyones, key=lambda sample: sample.index)


def joined(states: list[State]) -> Arrays:
    """Ranks hold their rows in order."""
    pieces: dict[str, list[np.ndarray]] = {}
    for state in states:
        for name, share in state.items():
            pieces.setdefault(name, []).append(share.values)
    return {name: np.concatenate(rows) if len(rows) > 1 else rows[0] for name, rows in pieces.items()}
