"""The best distinct states so far."""

import bisect
import math
import time

import numpy as np

from mpt.search.terms import Spins, Terms, weigh


class Best:
    def __init__(self, count: int, resolution: float, mirrored: bool) -> None:
        """If `mirrored`, there are no fields, and a state is the same as its opposite."""
        self.count, self.resolution, self._mirrored = count, resolution, mirrored
        self.states: list[tuple[float, Spins]] = []  # lowest first
        self._known: set[bytes] = set()
        self.attempts = 0
        self.finds = 0  # the attempts that ended at the lowest energy
        self.seen_at = math.inf  # when the lowest energy first was, on the monotonic clock

    @property
    def energy(self) -> float:
        return self.states[0][0] if self.states else math.inf

    @property
    def bar(self) -> float:
        """What a state must be below, to get in."""
        return self.states[-1][0] - self.resolution if len(self.states) == self.count else math.inf

    def offer(self, energy: float, spins: Spins) -> None:
        if energy >= self.bar:
            return
        spins = spins * (spins[0] if self._mirrored and len(spins) else 1)
        if spins.tobytes() in self._known:
            return
        if energy < self.energy - self.resolution:
            self.seen_at, self.finds = time.monotonic(), 0
        self._known.add(spins.tobytes())
        bisect.insort(self.states, (energy, spins), key=lambda state: state[0])
        if len(self.states) > self.count:
            self._known.remove(self.states.pop()[1].tobytes())

    def add_neighbours(self, terms: Terms) -> None:
        """A search ends in local minima, but the next best states may be a flip or two from those."""
        costs, place = np.empty(terms.sites), 0
        while place < min(len(self.states), self.count - 1):
            spins = self.states[place][1].copy()
            energy = weigh(terms, spins, costs)
            for site in np.argsort(costs, kind="stable"):
                if energy + costs[site] >= self.bar:
                    break
                if costs[site] >= -self.resolution:  # so that the states before this one keep their places
                    spins[site] *= -1
                    self.offer(energy + max(costs[site], 0), spins)
                    spins[site] *= -1
            place += 1

    def reaches(self, energy: float) -> bool:
        return self.energy <= energy + self.resolution

    def count_attempt(self, energy: float) -> None:
        self.attempts += 1
        self.finds += energy <= self.energy + self.resolution
