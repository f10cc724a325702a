"""Good states from separate attempts, and the smaller problem that they leave open.

Neighbours that stand alike in all of several good states are tied into blocks (Houdayer and Martin 1999).
The blocks' own problem holds each of those states and all their mixtures, and is far easier.
"""

import numpy as np

from mpt.search.reduction import Reduced, tie_alike
from mpt.search.terms import Spins, Terms

_MOST, LEAST = 16, 3


class Elite:
    def __init__(self) -> None:
        self.states: list[tuple[float, Spins]] = []
        self._latest: list[Spins] = []

    def add(self, energy: float, spins: Spins) -> None:
        """Among equals, the oldest leaves first."""
        self._latest = [*self._latest[-1:], spins]
        if not any(energy == other and abs(int((spins * kept).sum())) == len(spins) for other, kept in self.states):
            self.states = sorted([(energy, spins), *self.states], key=lambda state: state[0])[:_MOST]

    def blocks(self, terms: Terms, best: Spins, random: np.random.Generator) -> Reduced:
        """From the best, the lowest few and the latest. More parents leave a larger problem, with more to find."""
        lowest = [spins for _, spins in self.states[: random.integers(LEAST, _MOST + 1)]]
        patterns = np.zeros(terms.sites, np.int64)
        for spins in lowest + self._latest:
            patterns = 2 * patterns + (spins != best)
        return tie_alike(terms, patterns, best)
