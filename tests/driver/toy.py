"""A model in plain Python that the environment can slow down or break, with no change to its results."""

import os
import time

import mpt
from mpt.parallel.environment import launcher_rank


class Toy(mpt.Model):
    sites = 1

    def initial(self, rng):
        return {"x": rng.normal(size=1)}

    def energy(self, state):
        return state.x[0] ** 2 / 2

    def sweep(self, state, beta, rng):
        if pause := os.environ.get("TOY_PAUSE"):
            time.sleep(float(pause))
        if launcher_rank() == 1 and os.access(os.environ.get("TOY_FAILS_AFTER", ""), os.F_OK):
            raise ZeroDivisionError("the toy broke")
        before = self.energy(state)
        state.x[0] = rng.normal() / beta**0.5
        return self.energy(state) - before
