"""Models for umbrella windows."""

import math

import numpy as np
from numba import njit

import mpt


class Rotor(mpt.Model):
    """E = 3 cos 2θ + sin θ, with θ kept from 0 to 2π."""

    sites, observables, coordinate = 1, ("angle",), "angle"

    def __init__(self, bias: float = 1.0):
        self.bias = bias

    def initial(self, rng):
        return rng.uniform(0, 2 * math.pi, size=1)

    def angle(self, state):
        return state[0]

    def energy(self, state):
        return 3 * math.cos(2 * state[0]) + math.sin(state[0])

    def offer(self, old, rng):
        return (old + rng.uniform(-0.8, 0.8)) % (2 * math.pi)

    def sweep(self, state, beta, rng, window):
        old, new = state[0], self.offer(state[0], rng)
        change = self.energy([new]) - self.energy(state)
        if beta * (change + self.bias * (window.bias(new) - window.bias(old))) > rng.exponential():
            return 0.0
        state[0] = new
        return change


class Clock(Rotor):
    """The same with twelve positions."""

    def initial(self, rng):
        return rng.integers(12, size=1) * math.pi / 6

    def offer(self, old, rng):
        return (round(old * 6 / math.pi) + 2 * rng.integers(2) - 1) % 12 * math.pi / 6


class Flat(mpt.Model):
    """A free particle on levels this far apart, or on a line, that stays above a wall."""

    sites, observables, coordinate = 1, ("x",), "x"

    def __init__(self, spacing: float = 0.0, wall: float = -9.0):
        self.spacing, self.wall = spacing, wall

    def initial(self, rng):
        return np.full(1, 0.2)

    @njit
    def x(self, state):
        return state[0]

    @njit
    def energy(self, state):
        return 0.0

    @njit
    def sweep(self, state, beta, rng, window):
        step = rng.uniform(-0.15, 0.15)
        new = np.rint((state[0] + step) / self.spacing) * self.spacing if self.spacing else state[0] + step
        if new > self.wall and beta * (window.bias(new) - window.bias(state[0])) < rng.exponential():
            state[0] = new
        return 0.0
