"""The point symmetries that a lattice shares with its couplings.

Each is a whole matrix R that takes the position r, in units of the cell's vectors, to r @ R plus a constant.
The bonds decide, not the cell's angles: a square lattice with one diagonal has the triangular lattice's.
"""

import itertools
from collections.abc import Hashable, Sequence

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints
from mpt.lattices.cells import Cell

_GRAIN = 720_720  # positions are compared in these parts of a cell


def places(cell: Cell) -> Floats:
    """The cell's sites, with 0.333 read as a third."""
    sites = np.array(cell.sites, float)
    nearest = np.rint(24 * sites) / 24
    return np.where(abs(sites - nearest) < 7e-4, nearest, sites)


def grains(positions: Floats, wrapped: bool = True) -> Ints:
    """Whole numbers that are equal for equal positions; if `wrapped`, for those a whole number of cells apart too."""
    whole = np.rint(positions * _GRAIN).astype(np.int64)
    return whole % _GRAIN if wrapped else whole


def symmetries(cell: Cell, couplings: Sequence[Hashable]) -> list[Ints]:
    """Those of the infinite lattice; past three axes, the mirrors among them, which generate the rest.

    `couplings` has a value for each kind of bond, or None for one that does nothing.
    """
    sites, axes = places(cell), len(cell.vectors)
    if len(np.unique(grains(sites), axis=0)) < len(sites):  # positions can't tell these sites apart
        return [np.eye(axes, dtype=int)]
    # Each site, and each bond from either end: where it starts, how far it goes, and which coupling it has.
    rows, kinds = [[*site, *0 * site, -1] for site in sites], {each: n for n, each in enumerate(couplings)}
    for (first, second, offset), coupling in zip(cell.bonds, couplings, strict=True):
        span, kind = sites[second] - sites[first] + offset, kinds[coupling]
        rows += [[*sites[first], *span, kind], [*sites[second], *-span, kind]] * (coupling is not None)
    starts, spans, labels = np.split(np.array(rows[::-1]), [axes, 2 * axes], axis=1)

    def moved(matrix: Ints, origin: Floats, count: int | None = None) -> set[bytes]:
        ends = grains((starts[:count] - starts[0]) @ matrix + origin), grains(spans[:count] @ matrix, wrapped=False)
        return {row.tobytes() for row in np.hstack([*ends, labels[:count].astype(np.int64)])}

    own = moved(np.eye(axes, dtype=int), starts[0])
    spread = spans.T @ spans
    if np.linalg.matrix_rank(spread) < axes:  # the lattice falls apart into chains or planes
        spread = np.linalg.inv(np.inner(cell.vectors, cell.vectors))
    return [
        matrix
        for matrix in (keeping(spread) if axes <= 3 else _mirrors(axes))
        if any(moved(matrix, site, 8) <= own and moved(matrix, site) == own for site in sites)
    ]


def keeping(form: Floats, within: float = 1e-6) -> Array:
    """The matrices of small whole numbers for which R.T @ form @ R is the same form."""
    columns = np.array([*itertools.product(range(-2, 3), repeat=len(form))])
    products, tolerance = columns @ form @ columns.T, within * np.sqrt(np.outer(form.diagonal(), form.diagonal()))
    alike = [np.flatnonzero(abs(products.diagonal() - form[n, n]) < tolerance[n, n]) for n in range(len(form))]
    picks = np.array([*itertools.product(*alike)])
    kept = (abs(products[picks[:, :, None], picks[:, None]] - form) < tolerance).all((1, 2))
    return columns[picks[kept]].swapaxes(1, 2)


def _mirrors(axes: int) -> Array:
    units = np.eye(axes, dtype=int)
    diagonals = [a + sign * b for a, b in itertools.combinations(units, 2) for sign in (1, -1)]
    return np.array([units - 2 * np.outer(normal, normal) // (normal @ normal) for normal in [*units, *diagonals]])
