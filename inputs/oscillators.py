"""Harmonic oscillators: a continuous model of your own, with a tuned step size and exact answers."""

import numpy as np
from numba import njit

import mpt


class Oscillators(mpt.Model):
    """H = stiffness * sum(x²) / 2. Per oscillator, the energy is T/2 and the heat capacity 1/2."""

    step_size = 1.0  # where tuning starts

    def __init__(self, count: int = 20, stiffness: float = 1.0, bins: int = 16, reach: float = 4.0):
        self.sites, self.stiffness, self.bins, self.reach = count, stiffness, bins, reach
        self.observables = {"square": (), "density": (bins,)}

    def initial(self, rng):
        return {"x": rng.normal(size=self.sites)}

    @njit
    def energy(self, state):
        return self.stiffness * self.square(state) * self.sites / 2

    @njit
    def sweep(self, state, beta, rng, step):
        x, change, accepted = state.x, 0.0, 0
        for i in range(self.sites):
            new = x[i] + rng.uniform(-step, step)
            cost = self.stiffness * (new**2 - x[i] ** 2) / 2
            if beta * cost <= rng.exponential():
                x[i] = new
                change += cost
                accepted += 1
        return change, accepted

    @njit
    def square(self, state):
        """The mean of x², which is T / stiffness."""
        total = 0.0
        for x in state.x:
            total += x * x
        return total / self.sites

    @njit
    def density(self, state):
        """The distribution of x from -reach to reach, which is normal."""
        width = 2 * self.reach / self.bins
        density = np.zeros(self.bins)
        for x in state.x:
            place = (x + self.reach) / width
            if 0 <= place < self.bins:
                density[int(place)] += 1 / (width * self.sites)
        return density
