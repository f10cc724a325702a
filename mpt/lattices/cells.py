"""The unit cells. A new lattice is one more entry in `CELLS`."""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Cell(NamedTuple):
    vectors: Sequence[Sequence[float]]  # a row for each axis
    sites: Sequence[Sequence[float]]  # in units of the vectors
    bonds: Sequence[tuple[int, int, tuple[int, ...]]]  # each once: from this site, to that site of the cell so far away


def hypercubic(axes: int) -> Cell:
    units = [tuple(int(row == column) for column in range(axes)) for row in range(axes)]
    return Cell(units, [(0,) * axes], [(0, 0, unit) for unit in units])


_AT_60, _AT_120 = ([(1, 0), (cosine, math.sqrt(3) / 2)] for cosine in (0.5, -0.5))

# Under each name, a cell for each number of axes that it allows.
CELLS = {
    "chain": [hypercubic(1)],
    "square": [hypercubic(2)],
    "triangular": [Cell(_AT_120, [(0, 0)], [(0, 0, (1, 0)), (0, 0, (0, 1)), (0, 0, (1, 1))])],
    "honeycomb": [Cell(_AT_60, [(0, 0), (1 / 3, 1 / 3)], [(0, 1, (0, 0)), (0, 1, (-1, 0)), (0, 1, (0, -1))])],
    "cubic": [hypercubic(3)],
    "hypercubic": [hypercubic(axes) for axes in range(1, 9)],
}
