"""From the keys `lattice`, `cell`, `size` and `boundary` to a lattice, for spins of any kind."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, field

from mpt.errors import InputError
from mpt.files.spec import Spec
from mpt.lattices.cells import CELLS, MAX_SHELLS, Bond, Cell, one_way
from mpt.lattices.complete import Complete
from mpt.lattices.lattice import Lattice

MAX_SITES, MAX_COMPLETE_SITES, MAX_AXES = 2**28, 2**14, 8
MAX_CELL_SITES, MAX_CELL_BONDS, MAX_OFFSET = 1024, 16_384, 10_000

Size = int | tuple[int, ...]
Edge = Literal["periodic", "open"]
Boundary = Edge | tuple[Edge, ...]
Distribution = Literal["bimodal", "gaussian"]
Energy = Annotated[float, Meta(ge=-1e30, le=1e30)]
Row = tuple[Energy, ...]
Matrix = tuple[Row, ...]
Coordinates = tuple[tuple[Annotated[float, Meta(ge=-1e12, le=1e12)], ...], ...]


class BondTable(Spec, frozen=True):
    first: int = field(name="from")
    second: int = field(name="to")
    offset: tuple[Annotated[int, Meta(ge=-MAX_OFFSET, le=MAX_OFFSET)], ...]
    coupling: Energy | Distribution | Matrix = 1.0


class CellTable(Spec, frozen=True):
    """`[model.cell]`."""

    vectors: Coordinates
    sites: Coordinates
    bonds: tuple[BondTable, ...]

    def __post_init__(self) -> None:
        for key, most in ("vectors", MAX_AXES), ("sites", MAX_CELL_SITES), ("bonds", MAX_CELL_BONDS):
            if not 1 <= (count := len(getattr(self, key))) <= most:
                raise InputError(f"model.cell.{key} has {count:,} entries; it needs from 1 to the limit of {most:,}")
        axes = len(self.vectors)
        offsets = [bond.offset for bond in self.bonds]
        for key, rows in ("vectors[{}]", self.vectors), ("sites[{}]", self.sites), ("bonds[{}].offset", offsets):
            if wrong := [index for index, row in enumerate(rows) if len(row) != axes]:
                raise InputError(
                    f"model.cell.{key.format(wrong[0])} needs {axes} number(s), one for each of the vectors"
                )
        if np.linalg.matrix_rank(self.vectors) < axes:
            raise InputError("model.cell.vectors must be linearly independent")
        seen: dict[Bond, int] = {}
        for index, bond in enumerate(self.cell().bonds):
            if not 0 <= min(bond[:2]) <= max(bond[:2]) < len(self.sites):
                fault = f"names a site that the cell lacks; they count from 0 to {len(self.sites) - 1}"
            elif bond[0] == bond[1] and not any(bond[2]):
                fault = "joins a site to itself"
            elif (earlier := seen.setdefault(one_way(bond), index)) != index:
                fault = f"is listed twice: bonds[{earlier}] is the same or its reverse. List each bond once"
            else:
                continue
            raise InputError(f"model.cell.bonds[{index}], {_words(bond)}, {fault}")

    def cell(self) -> Cell:
        return Cell(self.vectors, self.sites, [(bond.first, bond.second, bond.offset) for bond in self.bonds])


def _words(bond: Bond) -> str:
    return f"from {bond[0]} to {bond[1]} with offset {list(bond[2])}"


def lattice_of(kind: str | CellTable, size: Size, boundary: Boundary | None) -> Lattice:
    """With the cell's own bonds."""
    cells = {len(cell.vectors): cell for cell in (CELLS[kind] if isinstance(kind, str) else [kind.cell()])}
    axes = min(cells) if isinstance(size, int) else len(size)
    if len(cells) > 1 and (isinstance(size, int) or axes not in cells):
        raise InputError(f"model.size needs a length for each of {min(cells)} to {max(cells)} axes, as in [6, 6, 6, 6]")
    if axes not in cells:
        which = f"a {kind} lattice" if isinstance(kind, str) else "this cell"
        raise InputError(f"model.size needs {min(cells)} length(s) for {which}")
    lengths = (size,) * axes if isinstance(size, int) else size
    if min(lengths) < 1:
        raise InputError(f"model.size must be positive, not {min(lengths)}")
    edges = boundary if isinstance(boundary, tuple) else (boundary or "periodic",) * axes
    if len(edges) != axes:
        raise InputError(f"model.boundary needs one word, or one for each of the {axes} axes")
    lattice = Lattice(cells[axes], lengths, tuple(edge == "periodic" for edge in edges))
    if lattice.sites > MAX_SITES:
        raise InputError(f"model.size gives {lattice.sites:,} sites; the limit is {MAX_SITES:,}")
    return lattice


def complete_of(size: Size, boundary: Boundary | None) -> Complete:
    if boundary not in (None, "periodic"):
        raise InputError("a complete lattice has no geometry, and so no open model.boundary")
    if not (isinstance(size, int) and 2 <= size <= MAX_COMPLETE_SITES):
        raise InputError(f"model.size of a complete lattice is one number, from 2 to {MAX_COMPLETE_SITES:,} sites")
    return Complete(size)


def with_shells(lattice: Lattice, wanted: Sequence[bool]) -> tuple[Lattice, list[int]]:
    """With the bonds of the shells of neighbours that are wanted; and the shell of each kind of bond, from 0."""
    if not 1 <= len(wanted) <= MAX_SHELLS:
        raise InputError(f"{len(wanted)} shells of neighbours were asked for; give from 1 to the limit of {MAX_SHELLS}")
    kinds = [(bond, n) for n, shell in enumerate(lattice.cell.shells(len(wanted))) if wanted[n] for bond in shell]
    return lattice.with_bonds([bond for bond, _ in kinds]), [n for _, n in kinds]


def refuse_loops(lattice: Lattice) -> None:
    for bond, count in zip(lattice.cell.bonds, lattice.bond_counts(), strict=True):
        if count and bond[0] == bond[1] and not np.remainder(bond[2], lattice.lengths).any():
            least, short = max((abs(along) + 1, n) for along, n in zip(bond[2], lattice.lengths, strict=True))
            raise InputError(
                f"model.size must be at least {least}, not {short}: "
                f"the bond {_words(bond)} joins a site to itself through the periodic boundary"
            )
