"""One rank's search: attempts from random starts, of growing length.

An attempt anneals all the lanes, gives the lowest the best regions of the others, and walks on from there by tabu
search. It knows nothing of earlier states, so each one that ends at the best energy has found it independently.
"""

from collections.abc import Generator, Iterator

import numpy as np

from mpt.kernels.arrays import Floats, Ints
from mpt.search.best import Best
from mpt.search.crossover import take_gains
from mpt.search.lanes import LANES, LIMITS, MOST_SWEEPS, Lanes
from mpt.search.tabu import Tabu
from mpt.search.temperatures import Cooling, is_better
from mpt.search.terms import Spins, Terms, descend, weigh

_TRIAL_SWEEPS, _FIRST_SWEEPS = 12, 24
_SLICE = 2e6  # about how many nanoseconds pass between chances to stop
_ROUNDING = 0.05  # of a local field, as a share of the cold temperature


def load_kernels(terms: Terms) -> None:
    """Compile, or fetch from the cache, all that a search may call. Any small `terms` will do."""
    lanes, costs = Lanes(terms), np.empty(terms.sites)
    for dtype in LIMITS:
        lanes.use(dtype)
    spins = lanes.spins(int(lanes.energies().argmin()))
    take_gains(terms, spins, spins, 0.0)
    weigh(terms, spins, costs)
    descend(terms, spins, costs, 0.0)
    Tabu(terms, spins, 0.0, np.random.default_rng(0)).walk(1)


class _Share:
    """The work that a way of improving states gets, relative to the anneals. It grows while that pays."""

    def __init__(self, most: float) -> None:
        self.value, self._most = 1 / 4, most

    def judge(self, gained: bool) -> None:
        self.value = min(2 * self.value, self._most) if gained else max(self.value / 1.5, 1 / 32)


class Search:
    def __init__(self, terms: Terms, best: Best, random: np.random.Generator) -> None:
        self._terms, self._best, self._resolution, self._random = terms, best, best.resolution, random
        self._lanes, self._costs = Lanes(terms), np.empty(terms.sites)
        self._crossing, self._walking = _Share(1), _Share(16)
        self._ending = False

    def slices(self) -> Iterator[None]:
        """Search without end, and pause every few milliseconds. After `end`, soon stop with what there is."""
        cooling = Cooling.from_weights(self._terms, self._lanes.finest)
        self._lanes.resolve(_ROUNDING * cooling.cold)
        yield from self._anneal(cooling, _TRIAL_SWEEPS)
        self._settle(self._lanes.spins(int(self._lanes.energies().argmin())))
        cooling = cooling.after_trial(self._costs[self._costs > self._resolution])
        yield
        self._lanes.resolve(_ROUNDING * cooling.cold)
        length, pairs = float(_FIRST_SWEEPS), 0
        while not self._ending:
            finds, rival = self._best.finds, cooling.varied(self._random)
            energies = yield from self._attempt(cooling, round(length))
            if self._ending:
                return
            if is_better((yield from self._attempt(rival, round(length))), energies):
                cooling = rival
            # Quickly to the length that the problem needs, and then ever more attempts at each.
            pairs += 1
            length *= 1 + (6 if self._best.finds < finds + 2 else 3) / (pairs + 6)

    def end(self) -> None:
        self._ending = True

    def adopt(self, spins: Spins) -> None:
        """Combine a state from elsewhere with the best one."""
        spins = spins.copy()
        if self._best.states:
            take_gains(self._terms, spins, self._best.states[0][1], self._resolution)
        self._settle(spins)

    def _anneal(self, cooling: Cooling, length: int) -> Iterator[None]:
        self._lanes.scramble(self._random)
        stride = min(int(_SLICE / self._lanes.sweep_cost) + 1, MOST_SWEEPS)
        for first in range(0, length, stride):
            if first:
                yield
            if self._ending:
                self._lanes.sweep(np.array([cooling.cold, 0.0]))
                return
            self._lanes.sweep(cooling.at(range(first, min(first + stride, length)), length))

    def _attempt(self, cooling: Cooling, length: int) -> Generator[None, None, Floats]:
        """Returns the energies at which the anneals ended."""
        yield from self._anneal(cooling, length)
        energies, work = self._lanes.energies(), length * self._lanes.sweep_cost
        ranking = np.argsort(energies, kind="stable")
        spins = self._lanes.spins(ranking[0])
        energy = self._settle(spins)
        for lane in ranking[1:] if self._best.count > 1 else ():
            if energies[lane] < self._best.bar:
                self._settle(self._lanes.spins(lane))
        yield
        energy = yield from self._cross(spins, energy, ranking[1:], work)
        energy, spins = yield from self._walk(spins, energy, work)
        if self._best.is_matched_by(energy):
            self._best.finds += 1
        elif self._crossing.value > 1 / 16 or work > 100 * self._crossing_cost():
            self.adopt(spins)
        yield
        return energies

    def _crossing_cost(self) -> float:
        return 5000 + 5 * self._terms.sites + 2 * len(self._terms.weights)

    def _cross(self, spins: Spins, energy: float, lanes: Ints, work: float) -> Generator[None, None, float]:
        count, gain = min(int(self._crossing.value * work / self._crossing_cost()), LANES), 0.0
        for lane in lanes[:count]:
            if self._ending:
                break
            gain += take_gains(self._terms, spins, self._lanes.spins(lane), self._resolution)
            if self._crossing_cost() > _SLICE / LANES:
                yield
        if count:
            self._crossing.judge(gain > 0)
        return self._settle(spins) if gain else energy

    def _walk(self, spins: Spins, energy: float, work: float) -> Generator[None, None, tuple[float, Spins]]:
        cost = Tabu.step_cost(self._terms)
        steps, stride = int(self._walking.value * work / cost), int(_SLICE / cost) + 100
        if steps < self._terms.sites or self._ending:
            return energy, spins
        tabu, before = Tabu(self._terms, spins, self._resolution, self._random), energy
        for first in range(0, steps, stride):
            tabu.walk(min(stride, steps - first))
            if (tabu.best != spins).any():
                spins = tabu.best.copy()
                energy = self._settle(tabu.best.copy())
            yield
            if self._ending:
                break
        self._walking.judge(energy < before - self._resolution)
        return energy, spins

    def _settle(self, spins: Spins) -> float:
        """Take a state to a local minimum of the unrounded weights, and offer it. Returns its energy."""
        energy = weigh(self._terms, spins, self._costs)
        if descend(self._terms, spins, self._costs, self._resolution):
            energy = weigh(self._terms, spins, self._costs)
        self._best.offer(energy, spins)
        return energy
