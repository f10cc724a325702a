"""The unit cells. A new lattice is one more entry in `CELLS`."""

import itertools
import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from mpt.errors import InputError

MAX_SHELLS, MAX_NEIGHBOURS = 20, 1000

Rows = tuple[tuple[float, ...], ...]
Bond = tuple[int, int, tuple[int, ...]]  # from this site, to that site of the cell so far away


class Cell(NamedTuple):
    vectors: Sequence[Sequence[float]]  # a row for each axis
    sites: Sequence[Sequence[float]]  # in units of the vectors
    bonds: Sequence[Bond]  # each once

    def shells(self, count: int) -> list[Sequence[Bond]]:
        """Its own bonds as the first neighbours, then the second neighbours and so on."""
        further = _shells(_rows(self.vectors), _rows(self.sites), count)[1:] if count > 1 else []
        return [self.bonds, *further]


def one_way(bond: Bond) -> Bond:
    """The same for a bond and its reverse."""
    first, second, offset = bond
    back = tuple(-along for along in offset)
    return bond if (second, offset) > (first, back) else (second, first, back)


def _rows(rows: Sequence[Sequence[float]]) -> Rows:
    return tuple(map(tuple, rows))


@cache
def _shells(vectors: Rows, sites: Rows, count: int) -> list[list[Bond]]:
    """The bonds of each of the `count` shortest lengths, found in a ball that grows."""
    places, radius = np.array(sites), 1.001
    while True:
        box = (radius * np.linalg.norm(np.linalg.inv(vectors), axis=0) + np.ptp(places, axis=0)).astype(int)
        offsets = np.indices(2 * box + 1).reshape(len(box), -1).T - box
        lengths = np.linalg.norm((places[None, :, None] - places[:, None, None] + offsets) @ vectors, axis=-1).round(9)
        radii = np.unique(lengths[lengths < radius])[1 : count + 1]
        if (lengths <= radii.max(initial=0)).sum((1, 2)).max() - 1 > MAX_NEIGHBOURS:
            raise InputError(f"{count} shells give a site more neighbours than the limit of {MAX_NEIGHBOURS}")
        if len(radii) == count:
            ends = [np.argwhere(lengths == length).tolist() for length in radii]
            return [sorted({one_way((a, b, tuple(offsets[k].tolist()))) for a, b, k in shell}) for shell in ends]
        radius *= 1.25


def _nearest(vectors: Sequence[Sequence[float]], sites: Sequence[Sequence[float]]) -> Cell:
    return Cell(vectors, sites, _shells(_rows(vectors), _rows(sites), 1)[0])


def _face_centred(*motif: tuple[float, float, float]) -> Cell:
    """The cubic cell, with these sites at its corner and at the centres of its faces."""
    centres = (0, 0, 0), (0, 0.5, 0.5), (0.5, 0, 0.5), (0.5, 0.5, 0)
    return _nearest(_CUBE, [np.add(*pair).tolist() for pair in itertools.product(centres, motif)])


def hypercubic(axes: int) -> Cell:
    units = [tuple(int(row == column) for column in range(axes)) for row in range(axes)]
    return Cell(units, [(0,) * axes], [(0, 0, unit) for unit in units])


_AT_60, _AT_120 = ([(1, 0), (cosine, math.sqrt(3) / 2)] for cosine in (0.5, -0.5))
_CUBE = hypercubic(3).vectors

# Under each name, a cell for each number of axes that it allows.
CELLS = {
    "chain": [hypercubic(1)],
    "square": [hypercubic(2)],
    "triangular": [Cell(_AT_120, [(0, 0)], [(0, 0, (1, 0)), (0, 0, (0, 1)), (0, 0, (1, 1))])],
    "honeycomb": [Cell(_AT_60, [(0, 0), (1 / 3, 1 / 3)], [(0, 1, (0, 0)), (0, 1, (-1, 0)), (0, 1, (0, -1))])],
    "kagome": [_nearest(_AT_60, [(0, 0), (0.5, 0), (0, 0.5)])],
    "cubic": [hypercubic(3)],
    "bcc": [_nearest(_CUBE, [(0, 0, 0), (0.5, 0.5, 0.5)])],
    "fcc": [_face_centred((0, 0, 0))],
    "diamond": [_face_centred((0, 0, 0), (0.25, 0.25, 0.25))],
    "pyrochlore": [_face_centred((0, 0, 0), (0, 0.25, 0.25), (0.25, 0, 0.25), (0.25, 0.25, 0))],
    "hypercubic": [hypercubic(axes) for axes in range(1, 9)],
}
