"""A particle in a double well, for umbrella windows: a model that names a coordinate."""

from numba import njit

import mpt


class DoubleWell(mpt.Model):
    """E = barrier * (x² - 1)². At T = 1 the free energy along x is E itself."""

    sites = 1
    step_size = 0.1
    observables = ("x",)
    coordinate = "x"

    def __init__(self, barrier: float = 20.0):
        self.barrier = barrier

    def initial(self, rng):
        return rng.uniform(-1, 1, size=1)

    @njit
    def x(self, state):
        return state[0]

    @njit
    def potential(self, x):
        return self.barrier * (x * x - 1) ** 2

    @njit
    def energy(self, state):
        return self.potential(state[0])

    @njit
    def sweep(self, state, beta, rng, step, window):
        old, new = state[0], state[0] + rng.uniform(-step, step)
        change = self.potential(new) - self.potential(old)
        if beta * (change + window.bias(new) - window.bias(old)) > rng.exponential():
            return 0.0, 0
        state[0] = new
        return change, 1
