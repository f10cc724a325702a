"""`model.tb2j`: the keys that its file stands for."""

import zlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace

from mpt.errors import InputError
from mpt.lattices.keys import CellTable, lattice_of, refuse_loops
from mpt.lattices.lattice import Lattice
from mpt.lattices.tb2j import Crystal, read_tb2j
from mpt.models.spins.favoured import favoured_order
from mpt.models.spins.table import SpinTable

T = TypeVar("T", bound=SpinTable)


def with_tb2j(spec: T) -> tuple[T, list[str]]:
    """With the file's cell, so that a run file holds the whole model; and what the user should know of it."""
    assert spec.tb2j
    crystal = read_tb2j(Path(spec.tb2j), spec.tb2j_cutoff, sorted(set(spec.tb2j_terms or ())))
    if spec.cell not in (None, crystal.cell):  # a dry run prints both
        raise InputError("model.tb2j replaces model.cell; give one or the other")
    size = _along_axes(spec.size, crystal, 1)
    boundary = _along_axes(spec.boundary, crystal, "periodic") if spec.boundary else None
    lattice = lattice_of(crystal.cell, size, boundary)
    notes = crystal.notes + _too_small(lattice, crystal.distances)
    if not lattice.is_connected():
        notes.append("these bonds leave the lattice in separate pieces, which the order parameter averages over")
    spec = replace(spec, cell=crystal.cell, size=size, boundary=boundary, units="meV")
    if spec.order_vector is None:
        vector, words = favoured_order(spec)
        spec, notes = replace(spec, order_vector=vector), [*notes, f"the couplings favour {words}"]
    return spec, notes


def summary(cell: CellTable) -> str:
    """Short enough for a message, and different for any other cell."""
    return f"{len(cell.bonds):,} bonds with the checksum {zlib.crc32(msgspec.json.encode(cell)):08x}"


def _along_axes(value: Any, crystal: Crystal, across: Any) -> Any:
    """A layer's size or boundary, which may be given for the axes that have bonds, or for all three."""
    if crystal.spanned == 3:
        return value
    values = value if isinstance(value, tuple) else (value,) * crystal.spanned
    if len(values) == 3 and len(crystal.axes) < 3:
        return tuple(values[axis] for axis in crystal.axes)
    return values + (across,) * (len(crystal.axes) - crystal.spanned) * (len(values) == crystal.spanned)


def _too_small(lattice: Lattice, distances: list[float]) -> list[str]:
    """A bond that reaches half way round the lattice meets its own image."""
    sites, cell = np.array(lattice.cell.sites), lattice.cell
    rings = np.any([offset for *_, offset in cell.bonds], 0) & lattice.periodic
    needs = np.array([2 * abs(sites[b] - sites[a] + offset) + 1.001 for a, b, offset in cell.bonds]).astype(int) * rings
    if not (long := np.array(distances)[(needs > lattice.lengths).any(1)]).size:
        return []
    text = f"bonds of {long.min()} Å and more reach half way round the lattice or further; model.size = {needs.max()}"
    shorter = [distance for distance in distances if distance < long.min()]
    text += f", or model.tb2j_cutoff = {max(shorter)}," if shorter else ""
    try:
        refuse_loops(lattice)
    except InputError:
        raise InputError(f"model.size is too small: {text} would do") from None
    return [f"{text} would keep them from meeting their own images"]
