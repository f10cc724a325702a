"""Averages anywhere along the path from the histograms of all rungs, with jackknife rows."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np
from scipy import sparse

from mpt.analysis.blocks import Stretch, recentred, share_of
from mpt.analysis.density import Bins, Density
from mpt.analysis.jackknife import Estimate, jackknife
from mpt.analysis.newton import grouped
from mpt.analysis.quantities import Means, Moments, named
from mpt.errors import InputError
from mpt.kernels.arrays import Array, Floats, Ints
from mpt.ladders.path import Places, potential, step_cost
from mpt.models.base import Shapes
from mpt.runfile.histogram import FilledBins
from mpt.tempering.tally import COUNT, ENERGY

_SOLVED_BLOCKS = 64
_KEPT_BYTES = 2**26  # of the jackknife's densities; the others are built again when they are needed
_MIN_SHARED = 5  # measurements; with fewer, ln Z across a pair is uncertain by 0.5 or more
_MIN_EFFECTIVE = 0.01  # of one rung's measurements
# Into a gap, a rung reaches only so far that the tail of its own histogram hardly matters.
_GAP_EFFECTIVE = 0.2
_GAP_REACH = 0.02
_GRID_STEP, _PAST_THE_ENDS = 0.25, 1.5  # in the tilt, times the energy's standard deviation
_MAX_GRID_STEPS = 32  # between two rungs; any that need more have a gap between them
_SAME_RUNG = 1e-9  # ladders are rounded to ten digits


@dataclass(frozen=True)
class DensityOfStates:
    """ln g(E) of the whole system, up to a constant. Per level if `width` is zero, else per unit energy."""

    energy: Floats
    width: Floats
    log_g: Estimate


@dataclass(frozen=True)
class _Addresses:
    """Where one stretch's bins, numbered as in `FilledBins`, belong among those of all the stretches."""

    rung: Ints
    bin: Ints
    shift: Floats  # from the rung's centre to the bin's edge


class Reweighter:
    def __init__(self, stretches: list[Stretch], errors: bool = True) -> None:
        """Solve for the density of states; with `errors`, again without each block."""
        # One entry for each filled bin of each rung of each stretch.
        entries, totals = [], []
        for stretch in stretches:
            tally, total = stretch.tally, stretch.bins()
            rung, place = np.nonzero(total[..., COUNT])
            totals.append(cells := FilledBins(rung * total.shape[1] + place, total[rung, place]))
            edge = (tally.first_bin[rung] + place) * tally.bin_width[rung]
            count = cells.sums[:, COUNT]
            energy = tally.centre[rung] + cells.sums[:, ENERGY] / count
            entries.append([stretch.ladder[rung], tally.bin_width[rung], edge, tally.centre[rung], energy, count])
        value, width, edge, centre, energy, count = np.concatenate(entries, axis=1)
        self.ladder, rung_of = np.unique(value, return_inverse=True)
        keys, bin_of = np.unique(width + 1j * edge, return_inverse=True)
        self.path = stretches[0].path
        self.rungs = self.path.at(self.ladder)
        self._zero = 0.0 if self.rungs.stiffness else energy.min()  # a window has its place
        self.bins = Bins(keys.imag - self._zero, keys.real)

        self._blocks: list[list[tuple[_Addresses, FilledBins]]] = []
        everything, start = [], 0
        for stretch, cells, wanted in zip(stretches, totals, share_of(_SOLVED_BLOCKS, stretches), strict=True):
            entry = np.zeros(cells.place.max(initial=0) + 1, int)
            entry[cells.place] = np.arange(start, start := start + len(cells.place))
            addresses = _Addresses(rung_of[entry], bin_of[entry], (centre - edge)[entry])
            everything.append((addresses, cells))
            blocks = [(addresses, block) for block in stretch.cells()]
            wanted = min(wanted, len(blocks)) * errors
            cuts = np.arange(wanted + 1) * len(blocks) // max(wanted, 1)
            self._blocks += [blocks[first:last] for first, last in pairwise(cuts)]
        self._sums, self._counts = self._added(everything)

        energy = energy - self._zero
        mean = np.bincount(rung_of, count * energy) / self._counts
        variance = np.bincount(rung_of, count * (energy - mean[rung_of]) ** 2) / self._counts
        groups, guess = grouped(self.rungs.tilts, mean, variance), _first_guess(self.rungs, rung_of, energy, count)
        self.whole = Density(self.bins, self._sums, self.rungs, self._counts, guess)
        self.whole.solve(groups)
        self.gaps = self.whole.shared() < np.minimum(_MIN_SHARED, self._counts.min() / 20)  # (pair,)
        self._last_linked = self.ladder[np.argmax(np.append(self.gaps, True))]  # the last with no gap below

        room = _KEPT_BYTES // (self.whole.values.nbytes + 4 * self.whole.energy.nbytes)
        self._solved: list[Density | Floats] = []  # or only its ln Z
        for block in range(len(self._blocks) if len(self._blocks) > 1 else 0):
            density = self._without(block, self.whole.log_z)
            density.solve(groups)
            self._solved.append(density if block < room else density.log_z)

    def _added(self, parts: list[tuple[_Addresses, FilledBins]]) -> tuple[Floats, Floats]:
        """The sums (bin, column), with energies from each bin's edge, and the count at each rung."""
        sums, counts = np.zeros((len(self.bins.edge), parts[0][1].sums.shape[1])), np.zeros(len(self.ladder))
        for addresses, cells in parts:
            sums += _add_up(recentred(cells.sums, addresses.shift[cells.place]), addresses.bin[cells.place], len(sums))
            counts += np.bincount(addresses.rung[cells.place], cells.sums[:, COUNT], len(counts))
        return sums, counts

    def _without(self, block: int, log_z: Floats) -> Density:
        sums, counts = self._added(self._blocks[block])
        return Density(self.bins, self._sums - sums, self.rungs, self._counts - counts, log_z)

    def densities(self) -> Iterator[Density]:
        """The jackknife's rows: from all the data, then without each block."""
        yield self.whole
        for block, solved in enumerate(self._solved):
            yield solved if isinstance(solved, Density) else self._without(block, solved)

    def counts_at(self, values: Floats) -> Floats:
        """The number of measurements that carry the weight at each."""
        return self.whole.effective_count(self.path.at(values))

    def supports(self, values: Floats) -> Array:
        """Whether the histograms cover the energies that matter at each of these values of the parameter."""
        ladder, tilts = self.ladder, self.rungs.tilts
        nearest = np.searchsorted(self.path.values_at((tilts[1:] + tilts[:-1]) / 2), values)
        distance = abs(self.path.at(values).tilts - tilts[nearest]) / self.path.unit_tilt(values)
        share = self.counts_at(values) / self._counts[nearest]
        in_gap = np.r_[False, self.gaps, False][np.searchsorted(ladder, values)]
        covered = np.where(in_gap, (share > _GAP_EFFECTIVE) & (distance < _GAP_REACH), share > _MIN_EFFECTIVE)
        return (distance < _SAME_RUNG) | covered & (ladder[0] <= values) & (values <= ladder[-1])

    def grid(self) -> tuple[Floats, Array]:
        """Values close enough to interpolate between, to a little past the ladder; and which have averages."""
        tilts, deviation = self.rungs.tilts, np.sqrt(self.whole.moments(self.rungs).variance)
        reach = np.minimum(_PAST_THE_ENDS / deviation[[0, -1]], self.path.unit_tilt(self.ladder[[0, -1]]) / 4)
        knots, deviation = np.r_[tilts[0] + reach[0], tilts, tilts[-1] - reach[1]], np.pad(deviation, 1, "edge")
        steps = abs(np.diff(knots)) * np.maximum(deviation[1:], deviation[:-1]) / _GRID_STEP
        edges = np.append(0, np.ceil(steps.clip(1 + np.pad(self.gaps, 1), _MAX_GRID_STEPS)).cumsum())
        grid = self.path.values_at(np.interp(np.arange(edges[-1] + 1), edges, knots))
        outside = (grid < self.ladder[0]) | (grid > self.ladder[-1])
        nearest = np.where(grid < self.ladder[0], self._counts[0], self._counts[-1])
        reached = self.counts_at(grid) > _MIN_EFFECTIVE * nearest
        return grid, np.where(outside, reached, self.supports(grid))

    def require(self, values: Floats) -> None:
        ladder, symbol = self.ladder, self.path.symbol
        if (refused := values[~self.supports(values)]).size:
            above = np.searchsorted(ladder, refused[0])
            if 0 < above < len(ladder):
                below = ladder[above - 1]
                reason = f"the histograms at {symbol} = {below:.6g} and {ladder[above]:.6g} overlap too little"
            else:
                reason = f"it is outside the sampled range, {ladder[0]:.10g} to {ladder[-1]:.10g}"
            raise InputError(f"cannot reweight to {symbol} = {refused[0]:.10g}: {reason}")

    def moments(self, values: Floats, errors: bool = True, across_gaps: bool = False) -> Moments:
        """With a first axis of jackknife rows: just one without `errors`.

        `across_gaps` gives ln Z and the entropy past a gap too, where they are off by an unknown constant.
        """
        places = self.path.at(np.append(self.ladder[0], values))  # differences count from the first
        rows = [density.moments(places) for density in (self.densities() if errors else [self.whole])]
        *plain, log_z, entropy = (np.array([getattr(row, field.name) for row in rows]) for field in fields(Moments))
        energy, variance, observed, covariances = (part[:, 1:] for part in plain)
        unknown = np.where(across_gaps or values <= self._last_linked + _SAME_RUNG * abs(self._last_linked), 0, np.nan)
        log_z, entropy = (part[:, 1:] - part[:, :1] + unknown for part in (log_z, entropy))
        log_z -= step_cost(places, 0, slice(1, None), self._zero) if self._zero else 0
        return Moments(energy + self._zero, variance, observed, covariances, log_z, entropy)

    def joint(self, values: Floats, shapes: Shapes) -> Means:
        """From the histograms of several copies' summed energy, which reach less far than one copy's."""
        unknown = np.where(self.supports(values), 0, np.nan)[:, None]
        return named(self.moments(values).values + unknown, shapes)

    def states(self) -> Iterator[tuple[Floats, Floats]]:
        """For each jackknife row: the sampled energies, ascending, and the logarithm of each one's number of states."""
        return ((density.energy + self._zero, density.log_states) for density in self.densities())

    def density_of_states(self) -> DensityOfStates:
        """Up to the first gap, and scaled so that Σ g(E) exp(-(E - lowest E)/T) = 1 at the coldest rung."""
        whole, bins = self.whole, self.bins
        if len(np.unique(whole.bin)) == len(whole.bin):
            is_new = np.diff(whole.energy, prepend=-np.inf) > 1e-10 * (abs(self._zero) + whole.energy)
            energy, width = whole.energy[is_new], np.zeros(is_new.sum())
            order = whole.bin
        else:
            # Bins of different widths nest, so each lies in one widest bin.
            order = np.lexsort((-bins.width, bins.edge))
            reach = np.maximum.accumulate((bins.edge + bins.width)[order])
            is_new = np.append(True, bins.edge[order][1:] + bins.width[order][1:] / 2 > reach[:-1])
            width = bins.width[order][is_new]
            energy = bins.edge[order][is_new] + width / 2
        cell_of = np.empty(len(bins.edge), int)
        cell_of[order] = np.cumsum(is_new) - 1
        rows = np.full((1 + len(self._solved), len(energy)), -np.inf)
        for row, density in zip(rows, self.densities(), strict=True):
            scale = np.logaddexp.reduce(density.log_states - potential(self.rungs, 0, density.energy))
            np.logaddexp.at(row, cell_of[density.bin], density.log_states - scale)
        rows -= np.log(np.where(width > 0, width, 1))
        kept = np.ones(len(energy), bool)
        if self.gaps.any():
            last = whole.moments(self.path.at(np.array([self._last_linked])))
            kept = energy - width <= last.energy + 2 * np.sqrt(last.variance)
        return DensityOfStates(energy[kept] + self._zero, width[kept], jackknife(rows[:, kept]))


def _add_up(values: Floats, targets: Array, size: int) -> Floats:
    """Add each row of `values` to the row of its target."""
    adder = sparse.csc_array((np.ones(len(targets)), targets, np.arange(len(targets) + 1)), (size, len(targets)))
    return adder @ values


def _first_guess(places: Places, rung: Array, energy: Floats, count: Floats) -> Floats:
    """ln Z from reweighting each rung to its neighbours. The two directions err on opposite sides."""
    log_share = np.log(count / np.bincount(rung, count)[rung])
    up, down = np.full((2, len(places.tilts)), -np.inf)
    np.logaddexp.at(up, rung, log_share - step_cost(places, rung, np.minimum(rung + 1, len(up) - 1), energy))
    np.logaddexp.at(down, rung, log_share - step_cost(places, rung, np.maximum(rung - 1, 0), energy))
    return np.append(0, np.cumsum((up[:-1] - down[1:]) / 2))
