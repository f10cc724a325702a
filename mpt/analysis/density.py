"""The multiple-histogram equations (Ferrenberg and Swendsen), solved for one set of histograms.

Each bin stands for three energies, placed and weighted so that they have its mean and variance. That
leaves no binning bias below the third order in (bin width) x (difference in β).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mpt.analysis.newton import newton_step
from mpt.analysis.quantities import Moments
from mpt.kernels.arrays import Floats, Ints
from mpt.ladders.path import Places, from_centre, potential
from mpt.tempering.tally import COUNT, ENERGY, ENERGY_SQUARED, OBSERVABLES

_OFFSETS = np.array([0, -(3**0.5), 3**0.5])  # Gauss-Hermite nodes, in standard deviations
_SHARES = np.array([4, 1, 1]) / 6
_ONE_LEVEL = 1e-8  # a variance below this many squared bin widths is rounding
_LOG_CUTOFF = 50.0  # in the logarithm of a weight
_WEIGHTS_AT_ONCE = 2**17
_CONVERGED = 1e-4  # the last step, in ln Z; Newton's method leaves about its square
_SETTLED = 1e-4  # the square of the last step, in standard errors
_LONGEST_STEP = 2.0
_MAX_STEPS = 100

_Bands = Iterator[tuple[slice, slice, Floats, Floats]]


@dataclass(frozen=True)
class Bins:
    """Energy bins, sorted by width and then position. They are shared by all rungs with that width."""

    edge: Floats  # the lower one, less the energy taken as zero
    width: Floats


class Density:
    """The density of states at the sampled energies, with each observable's average there."""

    def __init__(self, bins: Bins, sums: Floats, rungs: Places, counts: Floats, log_z: Floats) -> None:
        """`sums` is (bin, column), with energies from the bin's edge. The other arrays are per rung.

        `log_z` is an earlier solution, or a guess for `solve`.
        """
        self._rungs, self.log_z, self._counts = rungs, log_z, counts
        self.bin, self.energy, self.count, self.values = _nodes(bins, sums)

    def solve(self, groups: Ints) -> None:
        """`groups` numbers the runs of rungs that are nearly alike."""
        for _ in range(_MAX_STEPS):
            step, excess = newton_step(list(self._shares()), self._counts, groups)
            longest = abs(np.diff(step)).max(initial=0)
            self.log_z = self.log_z + step / max(1, longest / _LONGEST_STEP)
            # Across a gap the steps never shrink, but they soon stop mattering.
            if longest < _CONVERGED or step @ excess < _SETTLED:
                break

    def _mixture(self) -> _Bands:
        """How often each rung draws a state of each node's energy."""
        offsets = np.log(self._counts) - self.log_z
        places, energy = self._rungs, self.energy
        return _bands(
            lambda nodes, rungs: potential(places, rungs, energy[nodes]), len(energy), offsets, places.periodic
        )

    @cached_property
    def log_states(self) -> Floats:
        log_mixture = [top + np.log(weights.sum(axis=1)) for _, _, weights, top in self._mixture()]
        return np.log(self.count) - np.concatenate(log_mixture)

    def _shares(self) -> Iterator[tuple[slice, Floats, Floats]]:
        for nodes, rungs, weights, _ in self._mixture():
            root = np.sqrt(self.count[nodes])
            weights *= (root / weights.sum(axis=1))[:, None]
            yield rungs, weights, root

    def shared(self) -> Floats:
        """About how many measurements could have come from either side of each pair of rungs."""
        shared = np.zeros(len(self.log_z))
        for rungs, weights, _ in self._shares():
            below = weights.cumsum(axis=1)
            # Round a period the two sides meet again, so there only the pair itself counts.
            either = weights * np.roll(weights, -1, axis=1) if self._rungs.periodic else below * (below[:, -1:] - below)
            shared[rungs] += either.sum(axis=0)
        return shared[:-1]

    def _weights(self, places: Places) -> Iterator[tuple[Ints, slice, Floats, Floats]]:
        order = np.argsort(places.tilts)
        states, ring = self.log_states, places.periodic
        bands = _bands(lambda at, nodes: potential(places, order[at], self.energy[nodes]), len(order), states, ring)
        for chosen, nodes, weights, top in bands:
            total = weights.sum(axis=1)
            weights /= total[:, None]
            yield order[chosen], nodes, weights, top + np.log(total)

    def moments(self, places: Places) -> Moments:
        energy, variance, log_z = np.empty((3, len(places.tilts)))
        values, covariances = np.empty((2, len(energy), self.values.shape[1]))
        for chosen, nodes, weights, log_sum in self._weights(places):
            log_z[chosen] = log_sum
            values[chosen] = weights @ self.values[nodes]
            if places.periodic:  # by each node's nearest image
                images = from_centre(places, (chosen, None), self.energy[nodes])
                images -= places.tilts[chosen, None] / places.stiffness
                energy[chosen] = (weights * images).sum(axis=1)
            else:
                images, energy[chosen] = self.energy[nodes], weights @ self.energy[nodes]
            excess = images - energy[chosen, None]
            weights *= excess
            variance[chosen] = (weights * excess).sum(axis=1)
            covariances[chosen] = weights @ self.values[nodes] - weights.sum(axis=1)[:, None] * values[chosen]
        return Moments(energy, variance, values, covariances, log_z, log_z + potential(places, ..., energy))

    def effective_count(self, places: Places) -> Floats:
        """The number of measurements that carry the weight at each place, by Kish's formula."""
        counts = np.empty(len(places.tilts))
        for chosen, nodes, weights, _ in self._weights(places):
            counts[chosen] = 1 / (weights**2 @ (1 / self.count[nodes]))
        return counts


def _bands(u: Callable[[Any, Any], Floats], height: int, offsets: Floats, periodic: bool) -> _Bands:
    """The matrix exp(offset - u(row, column)), each row divided by its largest entry, whose logarithm comes too.

    It comes a few rows at a time, in order, and only with the columns that matter to those rows. As energies
    and tilts are sorted, these lie between the ones that matter to the first row and to the last. So the
    work grows with the length of a ladder and not with its square, unless the coordinate is `periodic`.
    """
    waiting = [(slice(0, height), slice(0, len(offsets)))]
    while waiting:
        rows, columns = waiting.pop()
        ends = offsets[columns] - u(np.array([[rows.start], [rows.stop - 1]]), columns)
        needed = np.flatnonzero((ends >= ends.max(axis=1, keepdims=True) - _LOG_CUTOFF).any(axis=0) | periodic)
        columns = slice(columns.start + needed[0], columns.start + needed[-1] + 1)
        half = (rows.stop - rows.start) // 2
        if 2 * half * (columns.stop - columns.start) > _WEIGHTS_AT_ONCE:
            waiting += [(slice(rows.start + half, rows.stop), columns), (slice(rows.start, rows.start + half), columns)]
            continue
        tall = 2 * half > columns.stop - columns.start  # numpy is quickest with the longer axis innermost
        logs = u(rows, (columns, None)).T if tall else u((rows, None), columns)
        np.subtract(offsets[columns], logs, out=logs)
        top = logs.max(axis=1)
        logs -= top[:, None]
        matters = logs > -_LOG_CUTOFF
        weights = np.exp(np.maximum(logs, -_LOG_CUTOFF, out=logs), out=logs)
        weights *= matters
        yield rows, columns, weights, top


def _nodes(bins: Bins, sums: Floats) -> tuple[Ints, Floats, Floats, Floats]:
    """The bin, energy, count and observables of each node, by ascending energy."""
    used = np.flatnonzero(sums[:, COUNT])
    width, means = bins.width[used], sums[used] / sums[used, COUNT, None]
    energy, values = bins.edge[used] + means[:, ENERGY], means[:, OBSERVABLES:]
    variance = means[:, ENERGY_SQUARED] - means[:, ENERGY] ** 2
    deviation = np.sqrt(np.where(variance > _ONE_LEVEL * width**2, variance, 0))

    # An observable's slope inside a bin is taken from the bins on each side.
    same = width[1:] == width[:-1]
    below = np.arange(len(used)) - np.append(False, same)
    above = np.arange(len(used)) + np.append(same, False)
    slopes = (values[above] - values[below]) / np.maximum(energy[above] - energy[below], width / 4)[:, None]

    shares = np.where(deviation[:, None] > 0, _SHARES, [1, 0, 0])
    home, node = np.nonzero(shares)
    offset = deviation[home] * _OFFSETS[node]
    order = np.argsort(energy[home] + offset, kind="stable")
    home, node, offset = home[order], node[order], offset[order]
    counts = sums[used[home], COUNT] * shares[home, node]
    return used[home], energy[home] + offset, counts, values[home] + slopes[home] * offset[:, None]
