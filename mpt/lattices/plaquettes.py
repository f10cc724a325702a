"""The smallest loops of a lattice's first-neighbour bonds."""

import math
from collections.abc import Iterator

import numpy as np

from mpt.lattices.lattice import Lattice

Corner = tuple[int, ...]  # a place in the cell, and then the offset of its cell
Loop = tuple[Corner, ...]

_LONGEST_FACE, _LONGEST_LOOP = 24, 6
_MOST_WALKS = 10**5


def plaquettes(lattice: Lattice) -> list[Loop]:
    """One cell's: in a plane the faces, and in space the shortest loops. There are none where bonds cross."""
    first = lattice.with_bonds([lattice.cell.bonds[kind] for kind in lattice.shortest()])
    if len(lattice.lengths) == 2:
        faces = {_standard(face) for face in _faces(first)}
        return sorted(faces) if len(faces) == len(first.cell.bonds) - first.basis else []  # Euler's formula
    walks: list[Loop] = [((place, *[0] * len(lattice.lengths)),) for place in range(first.basis)]
    while len(lattice.lengths) > 2 and 0 < len(walks) * first.degree < _MOST_WALKS and len(walks[0]) < _LONGEST_LOOP:
        walks = [(*walk, corner) for walk in walks for corner in _beside(first, walk[-1]) if corner not in walk]
        if loops := {_standard(walk) for walk in walks if len(walk) > 2 and walk[0] in _beside(first, walk[-1])}:
            return sorted(loops)
    return []


def _beside(lattice: Lattice, corner: Corner) -> list[Corner]:
    links = lattice.links[corner[0]]
    return [(other, *(a + b for a, b in zip(corner[1:], offset, strict=True))) for other, _, _, *offset in links]


def _faces(lattice: Lattice) -> Iterator[Loop]:
    """From each bond on, always take the next turn to one side."""

    def bearing(start: Corner, end: Corner) -> float:
        x, y = np.subtract(*(np.add(lattice.cell.sites[each[0]], each[1:]) for each in (end, start)))
        return math.atan2(y, x)

    for place in range(lattice.basis):
        for second in _beside(lattice, (place, 0, 0)):
            walk = [(place, 0, 0), second]
            while walk[-1] != walk[0] and len(walk) <= _LONGEST_FACE:
                around = sorted(_beside(lattice, walk[-1]), key=lambda corner: bearing(walk[-1], corner))
                walk.append(around[around.index(walk[-2]) - 1])
            if walk[-1] == walk[0]:
                yield tuple(walk[:-1])


def _standard(loop: Loop) -> Loop:
    """The same for every start, sense and cell."""
    forms = []
    for corners in np.array(loop), np.array(loop[::-1]):
        for start, (_, *cell) in enumerate(corners):
            forms.append(tuple(map(tuple, (np.roll(corners, -start, 0) - [0, *cell]).tolist())))
    return min(forms)
