"""A few replicas of a model, driven by hand with no exchange."""

import time
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from mpt.arrays import Floats
from mpt.models.base import Batch, BatchModel, Replicas, width
from mpt.models.lennard_jones import LennardJones
from mpt.models.user import Model
from mpt.seeds import Purpose, seed_for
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
        self.model, self.system = model, model.system()
        count = len(numbers)
        self.replicas = Replicas(
            seeds=[seed_for(seed, Purpose.REPLICA, number) for number in numbers],
            disorder=model.disorder(0),
            betas=1 / np.array(temperatures),
            rungs=np.arange(count),
            values=np.zeros((count, 1 + width(self.system.observables))),
            step_sizes=np.full(count, model.step_size or 0.0),
            accepted=np.zeros(count, np.int64),
            compared=False,
            single_moves=False,
        )
        self.batch: Batch
        if isinstance(model, Model) and not isinstance(model, LennardJones):
            self.batch = model.batch(self.replicas, check_bounds=True)
        else:
            self.batch = model.batch(self.replicas)

    def measure(self, everything: bool = True) -> Floats:
        """A row for each replica, with its energy first."""
        self.batch.measure(everything)
        values = self.replicas.values
        if not np.isfinite(values).all():
            replica, column = np.argwhere(~np.isfinite(values))[0]
            shapes = {"energy": ()} | self.system.observables
            names = [name for name, shape in shapes.items() for _ in range(width({name: shape}))]
            temperature = 1 / self.replicas.betas[replica]
            raise NotFiniteError(f"{names[column]} is {values[replica, column]} at T = {temperature:.4g}")
        return values.copy()

    def warm_up(self, sweeps: int, seconds: float) -> None:
        """Make about this many sweeps, or as many as there is time for, and tune any step sizes."""
        replicas, count = self.replicas, 1
        for tuning in counted(TUNINGS, seconds):
            replicas.accepted[:] = 0
            start = time.process_time()
            self.batch.sweep(count)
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
            self.batch.sweep(stride)
            series.append(self.measure(everything=sweep % 16 == 0)[:, 0])
        return np.array(series).T
