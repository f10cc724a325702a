"""One rank's search: attempts from random starts, of growing length, whose results are combined.

An attempt anneals all the lanes, gives the lowest the best regions of the others, and walks on from there by tabu
search. It knows nothing of earlier states, so each one that ends at the best energy has found it independently.

Long tasks are generators, which pause every few milliseconds so that the caller can look at the clock. Work is shared
out by estimates of its nanoseconds, and never by the clock itself, so that a seed repeats a search.
"""

import math
from collections.abc import Generator, Iterator
from itertools import count

import numpy as np

from mpt.kernels.arrays import Floats, Ints
from mpt.search.best import Best
from mpt.search.crossover import take_gains
from mpt.search.elite import LEAST, Elite
from mpt.search.lanes import LIMITS, MOST_SWEEPS, Lanes
from mpt.search.reduction import tie_alike
from mpt.search.tabu import Tabu
from mpt.search.temperatures import Cooling, is_better
from mpt.search.terms import Spins, Terms, descend, make_terms, weigh

_TRIAL_SWEEPS = 12
_FIRST_SWEEPS = 4  # times the root of the number of sites, and at most the next
_MOST_FIRST_SWEEPS = 150
_UNRIVALLED = 2  # lengths, at the start, with one attempt each
_ROUNDING = 0.05  # of a local field, as a share of the cold temperature
_SLICE, _ATTEMPT_COST, _BLOCKS_COST = 2e6, 2e5, 2e6  # nanoseconds; the last two beside the sweeps


def load_kernels() -> None:
    """Compile, or fetch from the cache, all that a search may call."""
    terms, costs = make_terms(np.array([[0, 1], [1, 2]]), np.ones(2), np.ones(3), 0.0), np.empty(3)
    for lanes in Lanes(terms), Lanes(terms._replace(weights=np.arange(4.0))):
        for dtype in LIMITS:
            lanes.use(dtype)
    spins = lanes.spins(int(lanes.energies().argmin()))
    take_gains(terms, spins, spins, 0.0)
    weigh(terms, spins, costs)
    descend(terms, spins, costs, 0.0)
    tie_alike(terms, np.arange(terms.sites), spins)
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
        self._lanes, self._costs, self._elite = Lanes(terms), np.empty(terms.sites), Elite()
        self._crossing, self._walking, self._blocking = _Share(1), _Share(16), _Share(1)
        self._crossing_cost = 8000 + 5 * terms.sites + 2 * len(terms.weights)
        self._work = self._credit = 0.0  # on attempts so far, and what may go to blocks
        self._ending = False
        self.annealed = math.inf  # the lowest energy that an anneal reached without help

    def slices(self) -> Iterator[None]:
        """Search until `end`, and soon after that stop with what there is."""
        cooling = Cooling.from_weights(self._terms, self._lanes.finest)
        self._lanes.resolve(_ROUNDING * cooling.cold)
        yield from self._anneal(cooling, _TRIAL_SWEEPS)
        self._settle(self._lanes.spins(int(self._lanes.energies().argmin())))
        cooling = cooling.after_trial(self._costs[self._costs > self._resolution])
        yield
        self._lanes.resolve(_ROUNDING * cooling.cold)
        length = min(_FIRST_SWEEPS * math.sqrt(self._terms.sites), _MOST_FIRST_SWEEPS)
        recurring = 0.0
        for stage in count():
            finds = self._best.finds
            energies = yield from self._attempt(cooling, round(length))
            if stage >= _UNRIVALLED:
                rival = cooling.varied(self._random)
                cooling = rival if is_better((yield from self._attempt(rival, round(length))), energies) else cooling
            if self._ending:
                return
            # Anneals grow quickly until the best value begins to recur, and then there are ever more at each length.
            recurring = 0.85 * recurring + max(self._best.finds - max(finds, 1), 0)
            length *= 1 + 6 / (stage + 8) / (1 + 1.5 * recurring)

    def end(self) -> None:
        self._ending = True

    def adopt(self, spins: Spins) -> None:
        """Take in a state from another rank."""
        spins = spins.copy()
        self._elite.add(self._settle(spins), spins)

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
        if self._ending:
            return np.zeros(1)
        yield from self._anneal(cooling, length)
        energies, work = self._lanes.energies(), length * self._lanes.sweep_cost
        ranking = np.argsort(energies, kind="stable")
        spins = self._lanes.spins(ranking[0])
        energy = self._settle(spins)
        self.annealed = min(self.annealed, energy)
        for lane in ranking[1:] if self._best.count > 1 else ():
            if energies[lane] < self._best.bar:
                self._settle(self._lanes.spins(lane))
        yield
        energy = yield from self._cross(spins, energy, ranking[1:], work)
        energy, spins = yield from self._walk(spins, energy, work)
        self._best.count_attempt(energy)
        self._elite.add(energy, spins)
        self._work += work + _ATTEMPT_COST
        self._credit += self._blocking.value * (work + _ATTEMPT_COST)
        yield
        if self._credit > _BLOCKS_COST + 10 * self._crossing_cost and len(self._elite.states) >= LEAST:
            yield from self._search_blocks()
        return energies

    def _cross(self, spins: Spins, energy: float, lanes: Ints, work: float) -> Generator[None, None, float]:
        lanes, gain = lanes[: int(self._crossing.value * work / self._crossing_cost)], 0.0
        for lane in lanes:
            if self._ending:
                break
            gain += take_gains(self._terms, spins, self._lanes.spins(lane), self._resolution)
            if len(lanes) * self._crossing_cost > _SLICE:
                yield
        if len(lanes):
            self._crossing.judge(gain > 0)
        return self._settle(spins) if gain else energy

    def _walk(self, spins: Spins, energy: float, work: float) -> Generator[None, None, tuple[float, Spins]]:
        cost = Tabu.step_cost(self._terms)
        steps = int(self._walking.value * work / cost)
        if steps < self._terms.sites or self._ending:
            return energy, spins
        tabu, gained_at = Tabu(self._terms, spins, self._resolution, self._random), 0
        stride = min(int(_SLICE / cost) + 100, steps // 4 + 1)
        for first in range(0, steps, stride):
            if tabu.walk(stride):
                spins, gained_at = tabu.best.copy(), first
                energy = self._settle(spins)
            yield
            if self._ending:
                break
        self._walking.judge(gained_at >= steps / 4)  # Earlier gains need no longer a walk.
        return energy, spins

    def _search_blocks(self) -> Iterator[None]:
        """A search like this one, of the problem that the elite leave open."""
        if self._ending:
            return
        blocks, before = self._elite.blocks(self._terms, self._best.states[0][1], self._random), self._best.energy
        best, self._credit = Best(1, self._resolution, mirrored=False), self._credit - _BLOCKS_COST
        if not blocks.terms.sites:
            best.offer(blocks.terms.constant, np.zeros(0, np.int8))
        elif blocks.terms.sites < 0.75 * self._terms.sites:
            inner = Search(blocks.terms, best, self._random)
            for _ in inner.slices():
                if best.finds >= 2 or inner._work > self._credit or self._ending:
                    break
                yield
            self._credit -= inner._work
        self._credit = min(self._credit, 0.0)
        for _, spins in best.states:
            self._settle(blocks.expand(spins))  # It stays out of the elite, which would soon be all alike.
        self._blocking.judge(self._best.energy < before - self._resolution)
        yield

    def _settle(self, spins: Spins) -> float:
        """Take a state to a local minimum of the unrounded weights, and offer it. Returns its energy."""
        energy = weigh(self._terms, spins, self._costs)
        if descend(self._terms, spins, self._costs, self._resolution):
            energy = weigh(self._terms, spins, self._costs)
        self._best.offer(energy, spins)
        return energy
