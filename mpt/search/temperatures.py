"""The temperatures of an anneal: from the weights, then from a short trial, then from anneals that compete."""

import math
from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Floats
from mpt.search.terms import Terms

_HOT, _COLD = 0.8, 0.15  # A glass freezes between these multiples of the spread of its local fields.
_HEAD, _TAIL = 0.05, 0.1  # shares of the sweeps
_VARIATION = 1.4


class Cooling(NamedTuple):
    """Most sweeps go from `hot` to `cold`. A few before and after serve sites with far larger or smaller weights."""

    top: float
    hot: float
    cold: float
    bottom: float

    @staticmethod
    def from_weights(terms: Terms, finest: float) -> "Cooling":
        firsts = terms.starts[:-1][np.diff(terms.starts) > 0]
        squares = np.add.reduceat(terms.weights**2, firsts) if len(firsts) else np.zeros(1)
        spread = max(math.sqrt(squares.mean()), finest)
        return Cooling(_HOT * math.sqrt(squares.max()) / 3, _HOT * spread, _COLD * spread, finest / 8)

    def after_trial(self, costs: Floats) -> "Cooling":
        """From the costs of single flips in a local minimum. Under constraints, these are far below the spread."""
        if not len(costs):
            return self
        low, middle = np.sort(costs)[[len(costs) // 10, len(costs) // 2]]
        hot = min(self.hot, 0.3 * middle)
        return self._replace(hot=hot, cold=min(low / 6, hot / 2))

    def varied(self, random: np.random.Generator) -> "Cooling":
        factor = _VARIATION ** (1 if random.random() < 0.5 else -1)
        if random.random() < 0.5:
            return self._replace(hot=max(self.hot * factor, self.cold * _VARIATION))
        return self._replace(cold=min(self.cold * factor, self.hot / _VARIATION))

    def at(self, sweeps: range, length: int) -> Floats:
        """For these sweeps of an anneal. The last of all is at zero."""
        head = _HEAD if self.top > self.hot else 0.0
        last = max(min(self.bottom, self.cold / 2), self.cold / 1000)
        # Over a narrow range the fall is linear, and over a wide one nearly geometric.
        middle = min((self.hot + self.cold) / 2, 1.25 * math.sqrt(self.hot * self.cold))
        times = [0, head, (head + 1 - _TAIL) / 2, 1 - _TAIL, 1 - _TAIL / 4, 1]
        logs = np.log([max(self.top, self.hot), self.hot, middle, self.cold, self.cold / 2, last])
        numbers = np.arange(sweeps.start, sweeps.stop)
        return np.exp(np.interp(numbers / length, times, logs)) * (numbers < length - 1)


def is_better(energies: Floats, others: Floats) -> bool:
    """Whether one set of anneals ended lower than another, by well over a standard error of the difference."""
    return bool(others.mean() - energies.mean() > 1.5 * math.sqrt((energies.var() + others.var()) / len(energies)))
