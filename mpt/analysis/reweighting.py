"""Averages at any temperature from the histograms of all rungs, with jackknife rows."""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy import sparse

from mpt.analysis.blocks import Stretch, recentred, share_of
from mpt.analysis.density import Bins, Density
from mpt.analysis.jackknife import Estimate, jackknife, leave_one_out, merged
from mpt.analysis.quantities import Means, Moments, named
from mpt.arrays import Array, Floats
from mpt.errors import InputError
from mpt.models.base import System
from mpt.runfile.records import COUNT, ENERGY

_BLOCKS = 64
_MIN_SHARED = 5  # measurements; with fewer, ln Z across a pair is uncertain by 0.5 or more
_MIN_EFFECTIVE = 0.01  # of one rung's measurements
# Into a gap, a rung reaches only so far that the tail of its own histogram hardly matters.
_GAP_EFFECTIVE = 0.2
_GAP_REACH = 0.02
_SAME = 1e-9  # ladders are rounded to ten digits


@dataclass(frozen=True)
class DensityOfStates:
    """ln g(E) of the whole system, up to a constant. Per level if `width` is zero, else per unit energy."""

    energy: Floats
    width: Floats
    log_g: Estimate


class Reweighter:
    def __init__(self, stretches: list[Stretch], errors: bool = True) -> None:
        """Solve for the density of states; with `errors`, again without each block."""
        counts = share_of(_BLOCKS if errors else 1, stretches)
        histograms = [merged(stretch.histogram(), n) for stretch, n in zip(stretches, counts, strict=True)]
        totals = [histogram.sum(axis=0) for histogram in histograms]
        filled = [np.nonzero(total[..., COUNT]) for total in totals]

        # One entry for each filled bin of each rung of each stretch.
        entries = []
        for stretch, total, (rung, place) in zip(stretches, totals, filled, strict=True):
            tally, count = stretch.tally, total[rung, place, COUNT]
            edge = (tally.first_bin[rung] + place) * tally.bin_width[rung]
            energy = tally.centre[rung] + total[rung, place, ENERGY] / count
            entries.append([stretch.temperatures[rung], tally.bin_width[rung], edge, energy, count])
        temperature, width, edge, energy, count = np.concatenate(entries, axis=1)
        self.temperatures, rung_of = np.unique(temperature, return_inverse=True)
        keys, bin_of = np.unique(width + 1j * edge, return_inverse=True)
        self._zero = energy.min()
        self._bins = Bins(keys.imag - self._zero, keys.real)

        bin_sums, rung_counts, start = [], [], 0
        for stretch, histogram, (rung, place) in zip(stretches, histograms, filled, strict=True):
            own = slice(start, start := start + len(rung))
            sums = recentred(histogram[:, rung, place], stretch.tally.centre[rung] - edge[own])
            bin_sums.append(_add_up(sums, bin_of[own], len(keys)))
            rung_counts.append(_add_up(sums[..., COUNT], rung_of[own], len(self.temperatures)))
        sum_rows = leave_one_out(np.concatenate(bin_sums))
        count_rows = leave_one_out(np.concatenate(rung_counts))

        betas = 1 / self.temperatures
        guess = _first_guess(betas, rung_of, energy - self._zero, count)
        whole = Density(self._bins, sum_rows[0], betas, count_rows[0], guess)
        self._rows = [whole]
        if errors and len(sum_rows) > 2:
            for sums, counts_left in zip(sum_rows[1:], count_rows[1:], strict=True):
                self._rows.append(Density(self._bins, sums, betas, counts_left, whole.log_z))
        self._counts = count_rows[0]
        self.gaps = whole.shared() < np.minimum(_MIN_SHARED, self._counts.min() / 20)  # (pair,)

    def supports(self, temperatures: Floats) -> Array:
        """Whether the histograms cover the energies that matter at each temperature."""
        ladder = self.temperatures
        distance = abs(temperatures[:, None] / ladder - 1)
        nearest, distance = distance.argmin(axis=1), distance.min(axis=1)
        share = self._rows[0].effective_count(1 / temperatures) / self._counts[nearest]
        in_gap = np.r_[False, self.gaps, False][np.searchsorted(ladder, temperatures)]
        covered = np.where(in_gap, (share > _GAP_EFFECTIVE) & (distance < _GAP_REACH), share > _MIN_EFFECTIVE)
        return (distance < _SAME) | covered & (ladder[0] <= temperatures) & (temperatures <= ladder[-1])

    def require(self, temperatures: Floats) -> None:
        ladder = self.temperatures
        for refused in temperatures[~self.supports(temperatures)]:
            above = np.searchsorted(ladder, refused)
            if 0 < above < len(ladder):
                below = ladder[above - 1]
                reason = f"the histograms at T = {below:.6g} and {ladder[above]:.6g} overlap too little"
            else:
                reason = f"it is outside the sampled range, {ladder[0]:.10g} to {ladder[-1]:.10g}"
            raise InputError(f"cannot reweight to T = {refused:.10g}: {reason}")

    def moments(self, temperatures: Floats, errors: bool = True) -> Moments:
        """With a first axis of jackknife rows: just one without `errors`."""
        rows = [density.moments(1 / temperatures) for density in self._rows[: None if errors else 1]]
        both = Moments(*(np.array([getattr(row, field.name) for row in rows]) for field in fields(Moments)))
        assert both.log_z is not None and both.entropy is not None
        log_z = both.log_z - self._zero * (1 / temperatures - 1 / self.temperatures[0])
        unknown = np.where(temperatures > self._last_linked() * (1 + _SAME), np.nan, 0)
        return replace(both, energy=both.energy + self._zero, log_z=log_z + unknown, entropy=both.entropy + unknown)

    def overlaps(self, temperatures: Floats, system: System) -> Means:
        """From the histograms of two copies' summed energy, which reach less far than one copy's."""
        unknown = np.where(self.supports(temperatures), 0, np.nan)[:, None]
        return named(self.moments(temperatures).values + unknown, system.overlaps)

    def _last_linked(self) -> float:
        """The hottest rung with no gap below it."""
        return float(self.temperatures[np.argmax(np.append(self.gaps, True))])

    def density_of_states(self) -> DensityOfStates:
        """Up to the first gap, and scaled so that Σ g(E) exp(-(E - lowest E)/T) = 1 at the coldest rung."""
        whole, bins = self._rows[0], self._bins
        if len(np.unique(whole.bin)) == len(whole.bin):
            is_new = np.diff(whole.energy, prepend=-np.inf) > 1e-10 * (abs(self._zero) + whole.energy)
            energy, width = whole.energy[is_new], np.zeros(is_new.sum())
            cell_of = np.empty(len(bins.edge), int)
            cell_of[whole.bin] = np.cumsum(is_new) - 1
        else:
            # Bins of different widths nest, so each lies in one widest bin.
            order = np.lexsort((-bins.width, bins.edge))
            reach = np.maximum.accumulate((bins.edge + bins.width)[order])
            is_new = np.append(True, bins.edge[order][1:] + bins.width[order][1:] / 2 > reach[:-1])
            width = bins.width[order][is_new]
            energy = bins.edge[order][is_new] + width / 2
            cell_of = np.empty(len(order), int)
            cell_of[order] = np.cumsum(is_new) - 1
        rows = np.full((len(self._rows), len(energy)), -np.inf)
        for row, density in zip(rows, self._rows, strict=True):
            scale = np.logaddexp.reduce(density.log_states - density.betas[0] * density.energy)
            np.logaddexp.at(row, cell_of[density.bin], density.log_states - scale)
        rows -= np.log(np.where(width > 0, width, 1))
        kept = np.ones(len(energy), bool)
        if self.gaps.any():
            last = whole.moments(np.array([1 / self._last_linked()]))
            kept = energy - width <= last.energy + 2 * np.sqrt(last.variance)
        return DensityOfStates(energy[kept] + self._zero, width[kept], jackknife(rows[:, kept])[0])


def _add_up(values: Floats, targets: Array, size: int) -> Floats:
    """Sum the entries along the second axis that have the same target."""
    adder = sparse.csc_array((np.ones(len(targets)), targets, np.arange(len(targets) + 1)), (size, len(targets)))
    moved = values.swapaxes(0, 1)
    return (adder @ moved.reshape(len(targets), -1)).reshape(size, *moved.shape[1:]).swapaxes(0, 1)


def _first_guess(betas: Floats, rung: Array, energy: Floats, count: Floats) -> Floats:
    """ln Z from reweighting each rung to its neighbours. The two directions err on opposite sides."""
    steps = np.diff(betas)
    log_share = np.log(count / np.bincount(rung, count)[rung])
    up, down = np.full((2, len(betas)), -np.inf)
    np.logaddexp.at(up, rung, log_share - np.append(steps, 0)[rung] * energy)
    np.logaddexp.at(down, rung, log_share + np.append(0, steps)[rung] * energy)
    return np.append(0, np.cumsum((up[:-1] - down[1:]) / 2))
