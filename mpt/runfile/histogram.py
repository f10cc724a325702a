"""A tally's histogram in memory. Most of its cells are empty, so only the others are kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mpt.kernels.arrays import Array, Floats
from mpt.kernels.memory import require_memory

_COLUMNS_AT_ONCE = 64  # times rungs; 8 MiB of the first sample's histogram
_UNCHECKED_BYTES = 2**26


@dataclass(frozen=True)
class FilledBins:
    """The filled bins of one block."""

    place: Array  # rung * bins + bin
    sums: Floats  # (cell, column)


@dataclass(frozen=True)
class Histogram:
    shape: tuple[int, int, int]  # rungs, bins, columns
    blocks: list[FilledBins]

    def total(self, blocks: slice = slice(None)) -> Floats:
        """(rung, bin, column), summed over these blocks."""
        rungs, bins, columns = self.shape
        total = np.zeros((rungs * bins, columns))
        for cells in self.blocks[blocks]:
            total[cells.place] += cells.sums
        return total.reshape(self.shape)


def read_histogram(stored: Any, rungs: int, columns: int, work_bytes: int) -> Histogram:
    """From the array (rung, block, bin, column), a few rungs at a time.

    It is refused as soon as the first rungs show that it would not leave `work_bytes` of memory free.
    """
    step = rungs if isinstance(stored, np.ndarray) else max(1, _COLUMNS_AT_ONCE // columns)
    places: dict[int, bytearray] = {}  # these grow in place, where joining pieces would need them twice
    sums: dict[int, bytearray] = {}
    for start in range(0, rungs, step):
        part = stored[start : start + step].swapaxes(0, 1)
        blocks, done, bins, _ = part.shape
        block, rung, place = np.nonzero(part[..., 0] > 0)
        found = ((start + rung) * bins + place).astype(np.int32), part[block, rung, place]
        edges = np.searchsorted(block, np.arange(blocks + 1)).tolist()
        for kept, values in zip((places, sums), found, strict=True):
            for index in range(blocks):
                kept.setdefault(index, bytearray()).extend(values[edges[index] : edges[index + 1]].tobytes())
        done += start
        if (needed := sum(map(len, sums.values())) * (rungs - done) / done + work_bytes) > _UNCHECKED_BYTES:
            require_memory(needed, f"the analysis of {rungs:,} rungs")
    cells = [FilledBins(np.frombuffer(places[i], np.int32), np.frombuffer(sums[i]).reshape(-1, columns)) for i in sums]
    return Histogram((rungs, bins, columns), cells)
