"""Tabu search (Glover): make the cheapest flip, even uphill, and forbid its undoing for a while.

Heat that can lift a state over a large penalty is blind to the small weights beside it. This walk sees both.
"""

import numpy as np

from mpt.kernels.arrays import Floats, Ints
from mpt.kernels.cache import jit
from mpt.kernels.random import keyed
from mpt.kernels.vector import lane, load, select, splat
from mpt.search.terms import Spins, Terms, flip, weigh

_WIDTH = 16


class Tabu:
    def __init__(self, terms: Terms, spins: Spins, resolution: float, random: np.random.Generator) -> None:
        self._terms, self._resolution, self._random = terms, resolution, random
        self.best, self._spins = spins.copy(), spins.copy()
        padded = -(-terms.sites // _WIDTH) * _WIDTH
        self._costs, self._barred_until = np.full(padded, np.inf), np.zeros(padded, np.int64)
        self._energy = weigh(terms, self._spins, self._costs)
        self._step = 0
        # No one time of forbidding suits all problems.
        self._tenure = int(2 * max(terms.sites / 8, 2) ** random.random() + 1)

    @staticmethod
    def step_cost(terms: Terms) -> float:
        """Roughly, in nanoseconds."""
        return 30 + 0.25 * terms.sites + 1.5 * len(terms.weights) / terms.sites

    def walk(self, steps: int) -> bool:
        """Returns whether `best` has changed."""
        above = weigh(self._terms, self._spins, self._costs) - self._energy  # afresh, so that rounding can't pile up
        steps_and_key = self._step, self._step + steps, self._tenure, int(self._random.integers(2**62))
        state = self._spins, self._costs, self._barred_until, self.best
        gain = _walk(self._terms, *state, above, self._resolution, *steps_and_key)
        self._energy, self._step = self._energy - gain, self._step + steps
        return bool(gain)


@jit
def _walk(
    terms: Terms,
    spins: Spins,
    costs: Floats,
    barred_until: Ints,
    best: Spins,
    above: float,
    resolution: float,
    first: int,
    last: int,
    tenure: int,
    key: int,
) -> float:
    """Returns by how much `best` has gained. `spins` start with an energy `above` it."""
    gain, blocks = 0.0, len(costs) // _WIDTH
    for step in range(first, last):
        least = splat(np.inf, _WIDTH)
        for block in range(blocks):
            cost = select(
                load(barred_until, block * _WIDTH, _WIDTH) > step, np.inf, load(costs, block * _WIDTH, _WIDTH)
            )
            least = select(cost < least, cost, least)
        # Ties go to the first from a random start.
        bits = int(np.int64(keyed(np.uint64(key), step) >> np.uint64(1)))
        column = bits % _WIDTH
        for other in range(_WIDTH):
            column = other if lane(least, other) < lane(least, column) else column
        site = (bits >> 8 & 0xFFFFFF) * blocks // 2**24 * _WIDTH + column
        if not lane(least, column) < np.inf:
            continue
        while costs[site] != lane(least, column) or barred_until[site] > step:
            site += _WIDTH - len(costs) * (site + _WIDTH >= len(costs))
        if above < -resolution and costs[site] >= 0:
            gain, above = gain - above, 0.0
            for place in range(len(spins)):
                best[place] = spins[place]
        above += costs[site]
        flip(terms, spins, costs, site)
        barred_until[site] = step + 2 + (bits >> 32) * 2 * tenure // 2**31
    return gain
