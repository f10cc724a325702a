"""A run with no file. It has no checkpoints, and so cannot be continued."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from mpt.driver.store import Store
from mpt.models.base import Arrays
from mpt.runfile.records import Sample, to_sample
from mpt.runfile.run import Run
from mpt.tempering.saved import State

if TYPE_CHECKING:
    from mpt.tempering.simulation import Simulation


@dataclass
class MemoryStore(Store):
    _samples: list[Sample] = field(default_factory=list)  # a team's root has them

    def _write(self, *_: Any) -> None: ...

    def leave(self, sample: int, simulation: "Simulation") -> None:
        shares = simulation.team.gather(simulation.save())
        if simulation.team.root:
            self._samples.append(to_sample(sample, joined(shares), self.header.input.run))

    def kept(self, complete: bool) -> Run:
        """Collective. Every rank gets every sample."""
        everyones = (sample for theirs in self.world.gather(self._samples) for sample in theirs)
        samples = sorted(everyones, key=lambda sample: sample.index)
        timing = self.header.timing(self.timing(), sum(sample.sweeps for sample in samples))
        return Run(self.path, self.header, complete, timing, next(iter(samples), None), [], samples)


def joined(states: list[State]) -> Arrays:
    """Ranks hold their rows in order."""
    pieces: dict[str, list[np.ndarray]] = {}
    for state in states:
        for name, share in state.items():
            pieces.setdefault(name, []).append(share.values)
    return {name: np.concatenate(rows) if len(rows) > 1 else rows[0] for name, rows in pieces.items()}
