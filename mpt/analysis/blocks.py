"""The parts of tallies that the averages use, with those of several runs joined."""

from dataclasses import dataclass

import numpy as np

from mpt.analysis.jackknife import BLOCKS, merged
from mpt.kernels.arrays import Floats
from mpt.ladders.path import Path, Temperature
from mpt.runfile.histogram import FilledBins
from mpt.runfile.records import Tally
from mpt.tempering.tally import COUNT, ENERGY, ENERGY_SQUARED

_TEMPERATURE = Temperature()


@dataclass(frozen=True)
class Stretch:
    """The measured rounds from `start` to `stop` of one run's tally."""

    tally: Tally
    ladder: Floats
    start: int
    stop: int
    path: Path = _TEMPERATURE

    def sums(self) -> Floats:
        """(block, rung, column)."""
        return self.tally.sums[:, self._blocks(self.tally.block_rounds)].swapaxes(0, 1)

    def bins(self) -> Floats:
        """(rung, bin, column): the histogram of the whole stretch."""
        return self.tally.histogram.total(self._blocks(self.tally.histogram_rounds))

    def cells(self) -> list[FilledBins]:
        """The histogram of each block."""
        return self.tally.histogram.blocks[self._blocks(self.tally.histogram_rounds)]

    def histogram_blocks(self, values: Floats) -> Floats:
        """This stretch of an array that has the histogram's rungs and blocks, with the blocks first."""
        return values[:, self._blocks(self.tally.histogram_rounds)].swapaxes(0, 1)

    def _blocks(self, length: int) -> slice:
        return slice(-(-self.start // length), -(-self.stop // length))


def recentred(sums: Floats, shift: Floats) -> Floats:
    """A copy of the sums, with `shift` added to every energy in them."""
    sums = sums.copy()
    sums[..., ENERGY_SQUARED] += shift * (2 * sums[..., ENERGY] + shift * sums[..., COUNT])
    sums[..., ENERGY] += shift * sums[..., COUNT]
    return sums


def share_of(blocks: int, stretches: list[Stretch]) -> list[int]:
    """How many of these blocks each stretch gets, by its length."""
    lengths = [stretch.stop - stretch.start for stretch in stretches]
    return [max(1, blocks * length // max(1, sum(lengths))) for length in lengths]


def joined_sums(stretches: list[Stretch], ladder: Floats, blocks: int = BLOCKS) -> tuple[Floats, Floats]:
    """The blocks of all the stretches in a row, as (block, rung of `ladder`, column), and their centres."""
    centre = np.full(len(ladder), np.nan)
    parts = []
    blocks = blocks * len(ladder) // len(stretches[0].ladder)  # more if the runs' ladders differ
    for stretch, count in zip(stretches, share_of(blocks, stretches), strict=True):
        sums = merged(stretch.sums(), count)
        used = sums[..., COUNT].any(axis=0)
        rungs = np.searchsorted(ladder, stretch.ladder[used])
        own = stretch.tally.centre[used]
        centre[rungs] = np.where(np.isnan(centre[rungs]), own, centre[rungs])
        parts.append(np.zeros((len(sums), len(ladder), sums.shape[-1])))
        parts[-1][:, rungs] = recentred(sums[:, used], own - centre[rungs])
    return np.concatenate(parts), centre
