"""Adding records to a tally.

Blocks merge in pairs as they fill, and so do energy bins. When either happens depends only on the
records and their order, so the sums are the same bits however the run is cut into epochs and ranks.
"""

import math

import numpy as np

from mpt.kernels.arrays import Floats, Ints
from mpt.kernels.cache import inline
from mpt.kernels.step import Step
from mpt.kernels.vector import load, rarely, store
from mpt.tempering.budget import Budget
from mpt.tempering.tally import OBSERVABLES, ROUND, RUNG, VALUES, Sums


class Adder:
    def __init__(self, rungs: range, observables: int, budget: Budget, resolution: float, levels: int = 0) -> None:
        count, columns = len(rungs), observables + 3
        budget = budget.for_columns(columns)
        self.arrays = Sums(
            centre=np.zeros(count),
            sums=np.zeros((count, budget.blocks, columns)),
            histogram=np.zeros((count, budget.histogram_blocks, budget.bins, columns)),
            bin_width=np.zeros(count),
            first_bin=np.zeros(count),
            energy_range=np.zeros((count, 2)),
            distribution=np.zeros((count, budget.histogram_blocks, levels)),
        )
        self.shifts = np.zeros(2, np.int64)  # log2 of the rounds in a block of sums, and of the histogram
        data = {"first": rungs.start, "resolution": resolution, "spare": np.zeros((budget.bins, columns))}
        self._add = Step(_add, records=np.zeros((0, 0)), tally=self.arrays, shifts=self.shifts, **data)

    def add(self, records: Floats, rounds: int) -> None:
        """Take in records, sorted by round, that bring the measured rounds to `rounds`."""
        self._add.on(records)(rounds)


@inline
def _add(rounds: int, records: Floats, first: int, resolution: float, tally: Sums, shifts: Ints, spare: Floats) -> None:
    for index in range(len(records) + 1):
        now = np.int64(records[index, ROUND]) if index < len(records) else max(rounds - 1, 0)
        if rarely(now >> shifts[0] >= tally.sums.shape[1] or now >> shifts[1] >= tally.histogram.shape[1]):
            _merge_blocks(now, tally, shifts)
        if index == len(records):
            break
        record = records[index]
        rung, energy = np.uint64(np.int64(record[RUNG]) - first), record[VALUES]
        if rarely(tally.bin_width[rung] == 0):
            tally.centre[rung] = tally.energy_range[rung, 0] = tally.energy_range[rung, 1] = energy
            tally.bin_width[rung] = _first_width(energy, resolution)
            tally.first_bin[rung] = np.floor(energy / tally.bin_width[rung])
        if rarely(not tally.energy_range[rung, 0] <= energy <= tally.energy_range[rung, 1]):
            _widen(tally, rung, energy, (now >> shifts[1]) + 1, spare)
        slot = np.uint64(np.int64(np.floor(energy / tally.bin_width[rung]) - tally.first_bin[rung]))
        block, coarse = tally.sums[rung, np.uint64(now >> shifts[0])], np.uint64(now >> shifts[1])
        cell, centred = tally.histogram[rung, coarse, slot], energy - tally.centre[rung]
        for target in block, cell:
            target[0] += 1
            target[1] += centred
            target[2] += centred * centred
        _add_observables(record, block, cell)
        if tally.distribution.shape[2]:
            tally.distribution[rung, coarse, np.int64(record[-1])] += 1


@inline
def _add_observables(record: Floats, block: Floats, cell: Floats) -> None:
    """Four at a time, then the rest. A plain loop would spend longer getting ready for long rows."""
    column, offset = OBSERVABLES, VALUES + 1 - OBSERVABLES
    while column + 4 <= len(block):
        four = load(record, column + offset, 4)
        for target in block, cell:
            store(target, column, load(target, column, 4) + four)
        column += 4
    for rest in range(3):
        if column + rest < len(block):
            for target in block, cell:
                target[np.uint64(column + rest)] += record[np.uint64(column + rest + offset)]


@inline
def _first_width(energy: float, resolution: float) -> float:
    """Wide enough to hide rounding, unless a large constant in the energy would then hide more."""
    unit = math.ldexp(1.0, math.frexp(abs(energy) + 2.0**-200)[1])
    return max(min(unit * 2.0**-40, resolution), unit * 2.0**-52)


@inline
def _occupied(tally: Sums, rung: int) -> tuple[int, int]:
    """The first bin in use, and the one past the last."""
    width, first = tally.bin_width[rung], tally.first_bin[rung]
    if width == 0:
        return 0, 0
    low, high = np.floor(tally.energy_range[rung, 0] / width), np.floor(tally.energy_range[rung, 1] / width)
    return int(low - first), int(high - first) + 1


@inline
def _halve(blocks: Floats, first: int, last: int) -> None:
    """Add up rows in pairs, for these columns."""
    for block in range(len(blocks)):
        for column in range(np.uint64(first), np.uint64(last)):
            merged = blocks[2 * block, column] + blocks[2 * block + 1, column] if 2 * block < len(blocks) else 0.0
            blocks[block, column] = merged


@inline
def _merge_blocks(now: int, tally: Sums, shifts: Ints) -> None:
    rungs, blocks, bins, columns = tally.histogram.shape
    while now >> shifts[0] >= tally.sums.shape[1]:
        shifts[0] += 1
        for rung in range(rungs):
            _halve(tally.sums[rung], 0, columns)
    while now >> shifts[1] >= blocks:
        shifts[1] += 1
        for rung in range(rungs):
            first, last = _occupied(tally, np.uint64(rung))
            _halve(tally.histogram[rung].reshape(blocks, bins * columns), first * columns, last * columns)
            _halve(tally.distribution[rung], 0, tally.distribution.shape[2])


@inline
def _widen(tally: Sums, rung: int, energy: float, blocks: int, spare: Floats) -> None:
    """Take `energy` into the rung's range, and if need be move or merge bins until the range fits."""
    bins, columns = spare.shape
    first, last = _occupied(tally, rung)
    low = tally.energy_range[rung, 0] = min(tally.energy_range[rung, 0], energy)
    high = tally.energy_range[rung, 1] = max(tally.energy_range[rung, 1], energy)
    old_width, old_first = tally.bin_width[rung], tally.first_bin[rung]
    if 0 <= np.floor(energy / old_width) - old_first < bins:
        return
    width = old_width
    while np.floor(high / width) - np.floor(low / width) >= bins:
        width *= 2
    start = np.floor((np.floor(low / width) + np.floor(high / width) + 2 - bins) / 2)
    tally.bin_width[rung], tally.first_bin[rung] = width, start
    for block in range(blocks):
        cells = tally.histogram[rung, block]
        for slot in range(first, last):
            for column in range(columns):
                spare[slot, column], cells[slot, column] = cells[slot, column], 0.0
        for slot in range(first, last):
            target = np.int64(np.floor((old_first + slot) * (old_width / width)) - start)
            for column in range(columns):
                cells[target, column] += spare[slot, column]
