"""What the tests of users' models share."""

from pathlib import Path

import numpy as np

from mpt.models.user.spec import UserSpec

INPUTS = Path(__file__).parents[3] / "inputs"

# Plain Python, so that the many tests built on it compile nothing. "#@njit" marks what can be compiled.
SPRINGS = """
import math
import numpy as np
from numba import njit
import mpt

class Springs(mpt.Model):
    observables = ["first"]

    def __init__(self, count: int = 3, stiffness=1.0):
        self.sites, self.stiffness = count, stiffness

    def initial(self, rng):
        return rng.normal(size=self.sites)

    #@njit
    def energy(self, x):
        total = 0.0
        for i in range(self.sites):
            total += self.stiffness * x[i] * x[i] / 2
        return total

    #@njit
    def sweep(self, x, beta, rng):
        change = 0.0
        for i in range(self.sites):
            new = x[i] + rng.uniform(-3.0, 3.0)
            cost = self.stiffness * (new * new - x[i] * x[i]) / 2
            if beta * cost <= rng.exponential():
                x[i] = new
                change += cost
        return change

    #@njit
    def first(self, x):
        return x[0]
"""


def write_springs(folder, edits=None, compiled=()):
    source = SPRINGS
    for name in compiled:
        source = source.replace(f"#@njit\n    def {name}", f"@njit\n    def {name}")
    for old, new in (edits or {}).items():
        assert old in source
        source = source.replace(old, new)
    (folder / "springs.py").write_text(source)
    return f"{folder / 'springs.py'}:Springs"


def load_model(kind, **parameters):
    return UserSpec.from_table({"kind": kind} | parameters).resolved(0).build()


def springs(folder, edits=None, compiled=(), **parameters):
    return load_model(write_springs(folder, edits, compiled), **parameters)


def batch_of(model, seeds=(1, 2), temperature=1.0):
    seeds = [np.random.SeedSequence(seed) for seed in seeds]
    replicas = model.replicas(seeds, model.disorder(0), np.array([temperature]), np.zeros(len(seeds), np.int64))
    return model.batch(replicas), replicas


def values_after(model, sweeps=5):
    with model.blame():
        batch, replicas = batch_of(model)
        batch.local(sweeps)
        batch.measure(1)
    return replicas.values
