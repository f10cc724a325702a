"""A unit cell from TB2J's exchange constants.

TB2J's energy is -Σ [J_iso S·S' + S·J_ani·S' + DMI·(S × S')] over ordered pairs of unit vectors.
So a bond's coupling is the sum of its two entries.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mpt.errors import InputError, first_few
from mpt.kernels.arrays import Floats
from mpt.lattices.keys import MAX_CELL_BONDS, BondTable, CellTable
from mpt.lattices.tb2j_file import Exchange, Pair, read_exchange

_FLAT = 0.3  # Å: atoms that lie this close to a plane lose nothing by being put in it


class Crystal(NamedTuple):
    cell: CellTable
    distances: list[float]  # of its bonds, as the file gives them
    axes: list[int]  # the file's, for each of the cell's. Those that bonds run along come first
    spanned: int  # how many those are
    notes: list[str]


def read_tb2j(path: Path, cutoff: float | None, terms: Sequence[str]) -> Crystal:
    """`terms` are those that are wanted beside J_iso."""
    file = read_exchange(path)
    near = [pair for pair in file.pairs if 0 < pair.distance <= (cutoff or np.inf)]
    if not near:
        shortest = min(pair.distance or np.inf for pair in file.pairs)
        raise InputError(f"{path}: no bond is within model.tb2j_cutoff; the shortest is {shortest} Å long")
    bonds = [(pair, matrix) for pair, matrix in _joined(near, terms) if matrix.any()]
    if not bonds:
        raise InputError(f"{path}: all of its couplings are zero")
    if len(bonds) > MAX_CELL_BONDS:
        raise InputError(
            f"{path}: a cell has {len(bonds):,} bonds, and the limit is {MAX_CELL_BONDS:,}; "
            f"set model.tb2j_cutoff below {bonds[MAX_CELL_BONDS][0].distance}"
        )
    bonded = {name for pair, _ in bonds for name in (pair.first, pair.second)}
    names = {name: site for site, name in enumerate(name for name in file.atoms if name in bonded)}
    positions = np.array([file.atoms[name] for name in names])
    sites = (positions - positions[0]) @ np.linalg.inv(file.vectors)
    spanned = np.flatnonzero(np.any([pair.offset for pair, _ in bonds], 0)).tolist()
    if not spanned:
        raise InputError(f"{path}: no bond leads from one cell to another, so there is no lattice")
    vectors, axes = _axes(file.vectors, sites, spanned)
    tables = [
        BondTable(names[pair.first], names[pair.second], tuple(pair.offset[axis] for axis in axes), _plain(matrix))
        for pair, matrix in bonds
    ]
    cell = CellTable(_rows(vectors), _rows(sites[:, axes]), tuple(tables))
    distances = [pair.distance for pair, _ in bonds]
    used = f"{' + '.join(['J_iso', *terms])} of {len(bonds):,} bonds a cell, up to {max(distances)} Å"
    notes = [f"{used}, between {first_few([*names])}", *_left_out(file, cutoff, terms)]
    if len(spanned) < 3:
        notes.append(
            f"bonds run only along {' and '.join('abc'[axis] for axis in spanned)}, and model.size counts those"
        )
    if terms and file.collinear:
        notes.append(f"the calculation was collinear, so its {' and '.join(terms)} may mean nothing")
    return Crystal(cell, distances, axes, len(spanned), [f"{path.name}: {note}" for note in notes])


def _joined(pairs: list[Pair], terms: Sequence[str]) -> list[tuple[Pair, Floats]]:
    """Each bond once, with its matrix. The shortest come first, in an order that the file's own doesn't affect."""
    entries: dict[tuple[str, str, tuple[int, ...]], Pair] = {}
    for pair in pairs:
        if (earlier := entries.setdefault((pair.first, pair.second, pair.offset), pair)) is not pair:
            raise pair.line.fault(f"this bond is also on line {earlier.line.number}")
    joined = []
    for key, pair in sorted(entries.items(), key=lambda entry: (entry[1].distance, entry[0])):
        back = pair.second, pair.first, tuple(-along for along in pair.offset)
        if back not in entries:
            raise pair.line.fault(
                f"this bond has no reverse, from {back[0]} to {back[1]} with R = {back[2]}, and TB2J writes both. "
                f"If the file is cut off, set model.tb2j_cutoff below {pair.distance}"
            )
        if key < back:
            joined.append((pair, _matrix(pair, terms) + _matrix(entries[back], terms).T))
    return joined


def _matrix(pair: Pair, terms: Sequence[str]) -> Floats:
    if missing := [term for term in terms if term not in pair.more]:
        raise pair.line.fault(f"this bond has no {missing[0]}, which model.tb2j_terms asks for")
    x, y, z = pair.more["DMI"] if "DMI" in terms else (0, 0, 0)
    matrix = pair.isotropic * np.eye(3) + [[0, z, -y], [-z, 0, x], [y, -x, 0]]
    return matrix + np.reshape(pair.more["J_ani"], (3, 3)) if "J_ani" in terms else matrix


def _axes(vectors: Floats, sites: Floats, spanned: list[int]) -> tuple[Floats, list[int]]:
    """A flat layer loses its third axis. A thick one keeps it, so that a wave can tell its planes apart."""
    others = [axis for axis in range(3) if axis not in spanned]
    if np.linalg.norm(sites[:, others] @ vectors[others], axis=1).max() > _FLAT or not others:
        return vectors[spanned + others], spanned + others
    return np.linalg.cholesky(np.inner(vectors[spanned], vectors[spanned])), spanned


def _left_out(file: Exchange, cutoff: float | None, terms: Sequence[str]) -> list[str]:
    parts = []
    for term in "DMI", "J_ani":
        largest = max(abs(x) for pair in file.pairs for x in pair.more.get(term, [0.0]))
        parts += [f"{term}, up to {largest:g} meV (see model.tb2j_terms)"] * bool(largest and term not in terms)
    if far := [abs(pair.isotropic) for pair in file.pairs if pair.distance > (cutoff or np.inf)]:
        parts.append(f"{len(far) // 2:,} bonds beyond {cutoff:g} Å, with J_iso up to {max(far):g} meV")
    parts += ["terms from an atom to itself"] * any(not pair.distance for pair in file.pairs) + file.unusable
    return [f"left out {'; '.join(parts)}"] * bool(parts)


def _plain(matrix: Floats) -> float | tuple[tuple[float, ...], ...]:
    return _rows(matrix) if (matrix - matrix[0, 0] * np.eye(3)).any() else _rows(matrix)[0][0]


def _rows(matrix: Floats) -> tuple[tuple[float, ...], ...]:
    """Without the digits that depend on the processor, since a continued run compares them."""
    return tuple(map(tuple, (matrix.round(8) + 0.0).tolist()))
