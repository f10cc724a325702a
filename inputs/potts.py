"""The q-state Potts model on any lattice: a model of your own, to copy and change."""

import numpy as np
from numba import njit

import mpt


class Potts(mpt.Model):
    """H = -coupling * (the number of neighbouring pairs with equal spins)."""

    observables = ("order",)

    def __init__(
        self, size: int = 16, q: int = 3, coupling: float = 1.0, lattice: str = "square", boundary: str = "periodic"
    ):
        if not 2 <= q <= 256:
            raise ValueError("q must be from 2 to 256")
        geometry = mpt.lattice(lattice, size, boundary)
        self.bonds, self.neighbours, self.degrees = geometry.bonds, geometry.neighbours, geometry.degrees
        self.sites, self.q, self.coupling = len(geometry.positions), q, coupling
        # For the entropy: the states, and the energy's mean and variance over them. A short axis doubles bonds.
        self.log_states = self.sites * np.log(q)
        strengths = coupling * np.unique(np.sort(self.bonds), axis=0, return_counts=True)[1]
        self.energy_cumulants = -strengths.sum() / q, (strengths**2).sum() * (q - 1) / q**2

    def initial(self, rng):
        return np.full(self.sites, rng.integers(self.q), np.uint8)

    @njit
    def energy(self, spins):
        equal = 0
        for bond in range(len(self.bonds)):
            equal += int(spins[self.bonds[bond, 0]] == spins[self.bonds[bond, 1]])
        return -self.coupling * equal

    @njit
    def sweep(self, spins, beta, rng):
        change = 0.0
        for site in range(self.sites):
            # Proposing the old value now and then keeps a fixed order of sites ergodic.
            old, new = spins[site], rng.integers(self.q)
            lost = 0
            for entry in range(self.degrees[site]):
                other = spins[self.neighbours[site, entry]]
                lost += int(other == old) - int(other == new)
            cost = self.coupling * lost
            if beta * cost <= rng.exponential():  # true with probability min(1, exp(-beta * cost))
                spins[site] = new
                change += cost
        return change

    @njit
    def order(self, spins):
        """0 when all values are equally common, 1 when all spins agree."""
        counts = np.zeros(self.q, np.int64)
        for spin in spins:
            counts[spin] += 1
        return (self.q * counts.max() / self.sites - 1) / (self.q - 1)
