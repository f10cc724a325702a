"""A few replicas of a model, driven by hand with no exchange."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

import numpy as np

from mpt.kernels.arrays import Floats
from mpt.kernels.seeds import Purpose, seed_for
from mpt.models.base import column_names
from mpt.models.model import BatchModel
from mpt.tempering.tuning import TUNINGS, tuned


class NotFiniteError(Exception):
    """A measurement has given NaN or infinity."""


def counted(count: int, seconds: float) -> Iterator[int]:
    """`range(count)`, cut short after this much processor time, but not before two."""
    deadline = time.process_time() + seconds
    return takewhile(lambda index: index < 2 or time.process_time() < deadline, range(count))


class Bench:
    """Replicas with these numbers, each at its own temperature. Users' models get their indices checked."""

    def __init__(self, model: BatchModel, seed: int, numbers: list[int], temperatures: list[float]) -> None:
        self.model, self.system = model, model.system
        seeds, rungs = [seed_for(seed, Purpose.REPLICA, number) for number in numbers], np.arange(len(numbers))
        self.replicas = replace(model.replicas(seeds, model.disorder(0), np.array(temperatures), rungs), checked=True)
        self.batch = model.batch(self.replicas)

    def measure(self, everything: bool = True) -> Floats:
        """A row for each replica, with its energy first."""
        self.batch.measure(everything)
        values = self.replicas.values
        if not np.isfinite(values).all():
            replica, column = np.argwhere(~np.isfinite(values))[0]
            names = ["energy", *column_names(self.system.observables)]
            temperature = 1 / self.replicas.betas[replica]
            raise NotFiniteError(f"{names[column]} is {values[replica, column]} at T = {temperature:.4g}")
        return values.copy()

    def warm_up(self, sweeps: int, seconds: float) -> None:
        """Make about this many sweeps, or as many as there is time for, and tune any step sizes."""
        replicas, count = self.replicas, 1
        for tuning in counted(TUNINGS, seconds):
            replicas.accepted[:] = 0
            start = time.process_time()
            self.batch.local(count)
            self.measure()
            if self.model.step_size:
                attempted = np.full_like(replicas.accepted, count * self.system.sites)
                replicas.step_sizes[:] = tuned(
                    replicas.step_sizes, replicas.accepted, attempted, 2 * tuning > TUNINGS, self.model.max_step_size
                )
            if 2 * count * TUNINGS <= sweeps and 2 * (time.process_time() - start) * TUNINGS <= seconds:
                count *= 2

    def energies(self, samples: int, stride: int, seconds: float) -> Floats:
        """Up to this many energies, `stride` sweeps apart, with a row for each replica."""
        series = []
        for sweep in counted(samples, seconds):
            self.batch.local(stride)
            series.append(self.measure(everything=sweep % 16 == 0)[:, 0])
        return np.array(series).T
