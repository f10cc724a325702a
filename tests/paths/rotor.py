"""Models for umbrella windows, in plain Python."""

import math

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
