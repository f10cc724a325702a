"""The multiple-histogram equations (Ferrenberg and Swendsen), solved for one set of histograms.

Each bin stands for three energies, placed and weighted so that they have its mean and variance. That
leaves no binning bias below the third order in (bin width) x (difference in β).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mpt.analysis.quantities import Moments
from mpt.arrays import Floats, Ints
from mpt.runfile.records import COUNT, ENERGY, ENERGY_SQUARED, OBSERVABLES

_OFFSETS = np.array([0, -(3**0.5), 3**0.5])  # Gauss-Hermite nodes, in standard deviations
_SHARES = np.array([4, 1, 1]) / 6
_ONE_LEVEL = 1e-8  # a variance below this many squared bin widths is rounding
_NEGLIGIBLE = 50.0  # in the logarithm of a weight
_NODES_AT_ONCE = 2048
_TEMPERATURES_AT_ONCE = 32
_CONVERGED = 1e-4  # the last step, in ln Z; Newton's method leaves about its square
_SETTLED = 1e-4  # the square of the last step, in standard errors
_LONGEST_STEP = 2.0
_MAX_STEPS = 100


@dataclass(frozen=True)
class Bins:
    """Energy bins, sorted by width and then position. They are shared by all rungs with that width."""

    edge: Floats  # the lower one, less the energy taken as zero
    width: Floats


class Density:
    """The density of states at the sampled energies, with each observable's average there."""

    def __init__(self, bins: Bins, sums: Floats, betas: Floats, counts: Floats, guess: Floats) -> None:
        """`sums` is (bin, column), with energies from the bin's edge. The other arrays are per rung."""
        self.betas = betas
        self.bin, self.energy, self.count, self.values = _nodes(bins, sums)
        self.log_z = guess - guess[0]
        self._log_counts = np.log(counts)
        for _ in range(_MAX_STEPS):
            _, pairs = self._mixture()
            expected = pairs.sum(axis=1)
            # The ridge fixes the free constant, and one more for each gap in the ladder.
            hessian = np.diag(expected + 1e-9 * counts.max()) - pairs
            step = np.linalg.solve(hessian, expected - counts)
            longest = abs(np.diff(step)).max(initial=0)
            self.log_z = self.log_z + step / max(1, longest / _LONGEST_STEP)
            # Across a gap the steps never shrink, but they soon stop mattering.
            if longest < _CONVERGED or step @ (expected - counts) < _SETTLED:
                break
        log_mixture, self.pairs = self._mixture()
        self.log_states = np.log(self.count) - log_mixture

    def _mixture(self) -> tuple[Floats, Floats]:
        """How often all rungs together draw a state of each energy, and what each two rungs share."""
        offsets = self._log_counts - self.log_z
        log_mixture, pairs = np.empty(len(self.energy)), np.zeros((len(offsets), len(offsets)))
        for nodes, rungs, weights, top in _bands(self.energy, _NODES_AT_ONCE, self.betas, offsets):
            total = weights.sum(axis=1)
            log_mixture[nodes] = top + np.log(total)
            weights *= (np.sqrt(self.count[nodes]) / total)[:, None]
            pairs[rungs, rungs] += weights.T @ weights
        return log_mixture, pairs

    def shared(self) -> Floats:
        """About how many measurements could have come from either side of each pair of rungs."""
        upper = np.triu(self.pairs, 1)
        return np.cumsum(upper.sum(axis=1) - upper.sum(axis=0))[:-1]

    def _weights(self, betas: Floats) -> Iterator[tuple[slice, slice, Floats, Floats]]:
        for chosen, nodes, weights, top in _bands(betas, _TEMPERATURES_AT_ONCE, self.energy, self.log_states):
            total = weights.sum(axis=1)
            yield chosen, nodes, weights / total[:, None], top + np.log(total)

    def moments(self, betas: Floats) -> Moments:
        betas = np.append(self.betas[0], betas)
        energy, variance, log_z = np.empty((3, len(betas)))
        values, slopes = np.empty((2, len(betas), self.values.shape[1]))
        for chosen, nodes, weights, log_sum in self._weights(betas):
            log_z[chosen] = log_sum
            energy[chosen] = weights @ self.energy[nodes]
            values[chosen] = weights @ self.values[nodes]
            excess = self.energy[nodes] - energy[chosen, None]
            weights *= excess
            variance[chosen] = (weights * excess).sum(axis=1)
            slopes[chosen] = weights.sum(axis=1)[:, None] * values[chosen] - weights @ self.values[nodes]
        entropy = log_z + betas * energy
        return Moments(energy[1:], variance[1:], values[1:], slopes[1:], log_z[1:] - log_z[0], entropy[1:] - entropy[0])

    def effective_count(self, betas: Floats) -> Floats:
        """The number of measurements that carry the weight at each temperature, by Kish's formula."""
        counts = np.empty(len(betas))
        for chosen, nodes, weights, _ in self._weights(betas):
            counts[chosen] = 1 / (weights**2 @ (1 / self.count[nodes]))
        return counts


def _bands(xs: Floats, size: int, ys: Floats, offsets: Floats) -> Iterator[tuple[slice, slice, Floats, Floats]]:
    """The matrix exp(offset - x y), each row divided by its largest entry, whose logarithm comes too.

    It comes `size` rows at a time, and only with the range of the sorted `ys` that matters to those rows,
    so that the work grows with the length of a ladder and not with its square.
    """
    for start in range(0, len(xs), size):
        rows = slice(start, start + size)
        ends = offsets - np.outer([xs[rows].min(), xs[rows].max()], ys)
        needed = np.flatnonzero((ends >= ends.max(axis=1, keepdims=True) - _NEGLIGIBLE).any(axis=0))
        columns = slice(needed[0], needed[-1] + 1)
        logs = offsets[columns] - np.outer(xs[rows], ys[columns])
        top = logs.max(axis=1)
        logs -= top[:, None]
        yield rows, columns, np.exp(logs.clip(min=-_NEGLIGIBLE)) * (logs > -_NEGLIGIBLE), top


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
