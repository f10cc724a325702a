"""The q-state Potts model on a square lattice: a model of your own, to copy and change."""

import numpy as np
from numba import njit

import mpt


class Potts(mpt.Model):
    """H = -coupling * (the number of neighbouring pairs with equal spins), with periodic edges."""

    observables = ("order",)

    def __init__(self, size: int = 16, q: int = 3, coupling: float = 1.0):
        if size < 2 or not 2 <= q <= 256:
            raise ValueError("size must be at least 2, and q from 2 to 256")
        self.size, self.q, self.coupling = size, q, coupling
        self.sites = size * size

    def initial(self, rng):
        return np.full((self.size, self.size), rng.integers(self.q), np.uint8)

    @njit
    def energy(self, spins):
        equal = 0
        for i in range(self.size):
            for j in range(self.size):
                equal += int(spins[i, j] == spins[i - 1, j]) + int(spins[i, j] == spins[i, j - 1])
        return -self.coupling * equal

    @njit
    def sweep(self, spins, beta, rng):
        n = self.size
        change = 0.0
        for i in range(n):
            for j in range(n):
                # Proposing the old value now and then keeps a fixed order of sites ergodic.
                old, new = spins[i, j], rng.integers(self.q)
                lost = 0
                for other in spins[i - 1, j], spins[i + 1 - n, j], spins[i, j - 1], spins[i, j + 1 - n]:
                    lost += int(other == old) - int(other == new)
                cost = self.coupling * lost
                if beta * cost <= rng.exponential():  # true with probability min(1, exp(-beta * cost))
                    spins[i, j] = new
                    change += cost
        return change

    @njit
    def order(self, spins):
        """0 when all values are equally common, 1 when all spins agree."""
        counts = np.zeros(self.q, np.int64)
        for spin in spins.flat:
            counts[spin] += 1
        return (self.q * counts.max() / self.sites - 1) / (self.q - 1)
