"""`mpt.lattice`: any lattice's sites and neighbours, as arrays for a user's model."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta

from mpt.errors import InputError
from mpt.files.spec import convert_value
from mpt.kernels.arrays import Array, Floats
from mpt.kernels.memory import require_memory
from mpt.lattices.cells import CELLS, MAX_SHELLS
from mpt.lattices.keys import Boundary, CellTable, Size, complete_of, lattice_of, refuse_loops, with_shells


class Sites(NamedTuple):
    positions: Floats  # (site, axis), Cartesian. A complete lattice has no axes.
    bonds: Array  # (bond, 2): each once
    neighbours: Array  # (site, entry): the first `degrees[site]` entries of each row, and then -1
    degrees: Array  # (site,)


def lattice(
    name: str | Mapping[str, Any],
    size: int | Sequence[int],
    boundary: str | Sequence[str] | None = None,
    shell: int = 1,
) -> Sites:
    """`name` is a value of `model.lattice`, or a dict like `[model.cell]`. `shell` is 2 for second neighbours."""
    kind = convert_value(
        name, Literal[*CELLS, "complete"] | CellTable, "model.lattice" if isinstance(name, str) else "model.cell"
    )
    lengths, edges = convert_value(size, Size, "model.size"), convert_value(boundary, Boundary | None, "model.boundary")
    shell = convert_value(shell, Annotated[int, Meta(ge=1, le=MAX_SHELLS)], "shell")
    if shell > 1 and kind not in CELLS:
        raise InputError("only a built-in lattice with a geometry has further shells of neighbours")
    if kind == "complete":
        complete = complete_of(lengths, edges)
        require_memory(80 * complete.bonds, f"listing {complete.bonds:,} bonds")
        return _listed(np.zeros((complete.sites, 0)), complete.edges())
    found = with_shells(lattice_of(kind, lengths, edges), [False] * (shell - 1) + [True])[0]
    refuse_loops(found)
    require_memory(80 * (found.bonds + found.sites), f"listing {found.bonds:,} bonds")
    return _listed(found.positions(), found.edges()[found.has_bond()])


def _listed(positions: Floats, bonds: Array) -> Sites:
    ends = bonds.ravel()
    degrees = np.bincount(ends, minlength=len(positions)).astype(np.int32)
    neighbours = np.full((len(positions), degrees.max()), -1, np.int32)
    neighbours[np.arange(degrees.max()) < degrees[:, None]] = ends[np.argsort(ends, kind="stable") ^ 1]
    return Sites(positions, bonds, neighbours, degrees)
