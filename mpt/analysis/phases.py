"""Two phases at one place on the path: the sign of a first-order transition."""

from dataclasses import dataclass

import numpy as np

from mpt.analysis.jackknife import Estimate, jackknife
from mpt.analysis.peaks import subdivided
from mpt.analysis.reweighting import Reweighter
from mpt.kernels.arrays import Array, Floats
from mpt.ladders.path import Places, potential

MIN_PASSAGES = 32  # fewer fix the phases' shares of the time to no better than a third
_SHAPE_BINS = 256
_MINORITY = 0.02  # the least weight of a second peak; less may be a stray tail
_DIP, _SURE_DIP = 1.5, 4.0  # of the lower peak over the valley; between these, it must be significant
_DIP_ERRORS = 4
_LEAST_COUNT = 50  # measurements in each phase
_LEAST_ENTROPY = 8.0  # between the phases; a few levels, or a ragged tail, lie closer
_REACH = 10.0  # in the logarithm of the ratio of the phases' weights


@dataclass(frozen=True)
class FirstOrder:
    temperature: Estimate  # where the two phases have equal weights
    latent_heat: Estimate  # per site; unknown unless the coordinate is the energy
    passages: int  # of any replica from one phase to the other, as far as the thinned series show
    value: Estimate  # of the parameter
    jump: Estimate  # of the coordinate, per site


class Phases:
    """The two peaks of the coordinate's distribution, on either side of `valley`."""

    def __init__(self, reweighter: Reweighter, near: Places, valley: float) -> None:
        tilts, self._cold, self._hot = np.array([_equal_weights(*row, near, valley) for row in reweighter.states()]).T
        self._path, self._rows, self.place = reweighter.path, reweighter.path.values_at(tilts), Places(tilts[0])
        self.value = self._rows[0]
        self.jump = self._hot[0] - self._cold[0]

    def passages(self, energies: Floats) -> int:
        """In series (replica, point). A passage goes from within a quarter of one peak to as near the other."""
        progress = (energies - self._cold[0]) / self.jump
        return sum(int(np.diff(series[abs(series - 0.5) > 0.25] > 0.5).sum()) for series in progress)

    def felt_at(self, ladder: Floats) -> Array:
        """The rungs on either side of the transition, and all others where both phases have weight."""
        felt = abs(self._path.at(ladder).tilts - self.place.tilts) * self.jump < _REACH
        above = int(np.searchsorted(ladder, self.value))
        felt[max(above - 1, 0) : above + 1] = True
        return felt

    def summary(self, sites: int, passages: int, trusted: bool) -> FirstOrder:
        jumps = (self._hot - self._cold) / sites
        heats = jumps if self._path.coordinate == "energy" else np.nan * jumps
        rows = self._path.temperatures(self._rows), heats, self._rows, jumps
        temperature, latent_heat, value, jump = (jackknife(each).trusted_where(np.array(trusted)) for each in rows)
        return FirstOrder(temperature, latent_heat, passages, value, jump)


def find_phases(reweighter: Reweighter) -> Phases | None:
    """Where the heat capacity or the susceptibility is largest, if the coordinate's distribution has two peaks."""
    path, grid = reweighter.path, subdivided(reweighter.ladder, 4)
    grid = grid[reweighter.supports(grid)]
    response = reweighter.moments(grid, errors=False).variance[0] * path.unit_tilt(grid) ** 2
    place = path.at(grid[response.argmax()])
    whole = next(reweighter.states())
    if not (shape := _Shape(*whole, reweighter.whole.count, place)).dip > 1:
        return None
    phases = Phases(reweighter, place, shape.valley)
    if not path.unit_tilt(phases.value) * phases.jump > _LEAST_ENTROPY:
        return None
    shape = _Shape(*whole, reweighter.whole.count, phases.place)
    if _DIP < shape.dip <= _SURE_DIP:
        depth = jackknife(np.array([shape.depth(*row) for row in reweighter.states()]))
        return phases if depth.mean > _DIP_ERRORS * depth.error else None
    return phases if shape.dip > _SURE_DIP else None


def _weights(energy: Floats, log_states: Floats, place: Places) -> Floats:
    logs = log_states - potential(place, ..., energy - energy[0])
    return np.exp(logs - np.logaddexp.reduce(logs))


class _Shape:
    """The smoothed distribution of the energy, and its deepest valley."""

    def __init__(self, energy: Floats, log_states: Floats, counts: Floats, place: Places) -> None:
        self._place, self.dip, self.valley = place, 0.0, np.nan
        weights = _weights(energy, log_states, place)
        mean = weights @ energy
        deviation = np.sqrt(weights @ (energy - mean) ** 2)
        steps = np.diff(energy[abs(energy - mean) < 5 * deviation])
        steps = steps[steps > 1e-6 * deviation]
        if len(steps) < 8:  # a few levels are not two phases
            return
        self._edges = mean + deviation * np.linspace(-8, 8, _SHAPE_BINS + 1)
        # Smoothing must also close the gaps between a lattice's levels.
        self._smoothing = max(deviation / 6, np.quantile(steps, 0.9)) / (self._edges[1] - self._edges[0])
        density = self._density(energy, log_states)
        lower_peak = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
        dips = lower_peak / (density + 1e-6 * density.max()) * (abs(np.cumsum(density) - 0.5) < 0.5 - _MINORITY)
        # Reweighting can make a peak of a few stray measurements.
        below = np.histogram(energy, np.r_[-np.inf, self._edges[1:]], weights=counts)[0].cumsum()
        dips *= np.minimum(below, counts.sum() - below) >= _LEAST_COUNT
        cell = int(dips.argmax())
        self._cells = [int(density[: cell + 1].argmax()), cell + int(density[cell:].argmax()), cell]
        self.dip, self.valley = float(dips[cell]), float(self._edges[cell : cell + 2].mean())

    def _density(self, energy: Floats, log_states: Floats) -> Floats:
        counts = np.histogram(energy, self._edges, weights=_weights(energy, log_states, self._place))[0]
        kernel = np.exp(-0.5 * (np.arange(1 - len(counts), len(counts)) / self._smoothing) ** 2)
        return np.convolve(counts, kernel / kernel.sum(), "valid")

    def depth(self, energy: Floats, log_states: Floats) -> float:
        cold, hot, valley = self._density(energy, log_states)[self._cells]
        return float(np.sqrt(cold * hot) - valley)


def _equal_weights(energy: Floats, log_states: Floats, place: Places, valley: float) -> tuple[float, float, float]:
    """The tilt at which both sides of the valley weigh the same, by Newton's method, and their mean energies."""
    sides = np.array([energy < valley, energy >= valley])
    for _ in range(4):
        weights = sides * _weights(energy, log_states, place)
        totals = weights.sum(axis=1)
        cold, hot = weights @ energy / totals
        place = Places(place.tilts + np.log(totals[1] / totals[0]) / (hot - cold))
    return float(place.tilts), cold, hot
