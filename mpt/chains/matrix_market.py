"""Real matrices in Matrix Market form. scipy's reader is not used: a damaged file can crash the process."""

import numpy as np
from scipy import sparse

from mpt.arrays import Floats
from mpt.chains.chain import check_size
from mpt.errors import InputError


def parse_matrix_market(text: str) -> sparse.sparray:
    banner, *lines = text.lower().split("\n")
    match banner.split()[1:]:
        case [
            "matrix",
            "coordinate" | "array" as form,
            "real" | "double" | "integer",
            "general" | "symmetric" as symmetry,
        ]:
            listed, symmetric = form == "coordinate", symmetry == "symmetric"
        case _:
            raise InputError("line 1: the matrix must be real or integer, and general or symmetric")
    filled = [(number, line) for number, line in enumerate(lines, 2) if line.lstrip()[:1] not in ("", "%")]
    if len(filled) < 2:
        raise InputError("the matrix has no entries")
    sizes = _numbers(filled[:1], 2 + listed)[0]
    if (sizes < 1).any() or (sizes % 1).any() or (symmetric and sizes[0] != sizes[1]):
        raise InputError(f"line {filled[0][0]}: these are not the sizes of a {symmetry} matrix")
    height, width, *given = map(int, sizes)
    entries = given[0] if listed else height * (height + 1) // 2 if symmetric else height * width
    check_size(max(height, width), entries)
    if entries != len(filled) - 1:
        raise InputError(f"line {filled[0][0]}: {entries} entries are due, but {len(filled) - 1} follow")
    table = _numbers(filled[1:], 3 if listed else 1)
    if listed:
        ends = table[:, :2]
        for row in np.flatnonzero(((ends < 1) | (ends > (height, width)) | (ends % 1 > 0)).any(axis=1))[:1]:
            raise InputError(f"line {filled[row + 1][0]}: no such row and column; both count from 1")
        i, j = ends.T.astype(np.int64) - 1
    else:
        j, i = np.triu_indices(height) if symmetric else np.divmod(np.arange(entries), height)
    matrix = sparse.coo_array((table[:, -1], (i, j)), shape=(height, width))
    return matrix + sparse.tril(matrix, -1).T + sparse.triu(matrix, 1).T if symmetric else matrix


def _numbers(lines: list[tuple[int, str]], width: int) -> Floats:
    try:
        table = np.loadtxt([line for _, line in lines], comments=None, ndmin=2)
        if table.shape[1] == width and np.isfinite(table).all():
            return table
    except ValueError:
        pass
    if len(lines) > 1:  # One half has the line to blame.
        _numbers(lines[: len(lines) // 2], width)
        _numbers(lines[len(lines) // 2 :], width)
    raise InputError(f"line {lines[0][0]}: expected {width} finite number{'s' * (width > 1)}")
