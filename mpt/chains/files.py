"""Transition matrices from files: a table in text, NumPy's .npy, or Matrix Market."""

import re
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from scipy import sparse

from mpt.arrays import Floats
from mpt.chains.chain import Chain
from mpt.chains.matrix_market import parse_matrix_market
from mpt.delimited import Rows, split_rows
from mpt.errors import InputError
from mpt.memory import require_memory
from mpt.text import read_text

MAX_BYTES = 128 * 2**20

_FRACTION = re.compile(r"(?<![\w./])(\d{1,15})/([1-9]\d{0,14})(?![\w./])")
_BRACKETS = re.compile(r"[\[\]{}]")
_NEXT_ROW = re.compile(r"[\]}]\s*,?[ \t]*(?=[\[{])")


def read_chain(path: Path | str, target: Path | str | None = None) -> Chain:
    """The chain whose matrix is in a file. `target` is a file with one weight for each state."""
    matrix = _read_array(Path(path))
    try:
        chain = Chain(matrix)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if target is not None:
        weights = _read_array(Path(target))
        if sparse.issparse(weights) and 1 in weights.shape:
            weights = weights.toarray()
        chain.target = chain.distribution(np.squeeze(weights), f"the target in {target}")
    return chain


def _read_array(path: Path) -> Any:
    if path.suffix.lower() == ".npy":
        return _read_npy(path)
    text = read_text(path, MAX_BYTES)
    require_memory(16 * len(text), f"{path}: reading the matrix")
    if text.lstrip()[:14].lower() == "%%matrixmarket":
        try:
            return parse_matrix_market(text.lstrip())
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    # Nested lists, as Python and Mathematica print them, are tables too.
    text = _BRACKETS.sub("", _NEXT_ROW.sub("\n", text))
    if "/" in text:
        text = _FRACTION.sub(lambda match: f"{int(match[1]) / int(match[2]):.17e}", text)
    return _table(split_rows(text, path))


def _read_npy(path: Path) -> Any:
    try:
        # Mapping reads no data yet, so the size is checked first.
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, OverflowError, SyntaxError, TypeError, TokenError) as error:
        raise InputError(f"{path}: not a .npy file of numbers: {error}") from None


def _table(rows: Rows) -> Floats:
    """The numbers, without titles and without the names or numbers of the rows and columns."""
    filled = [_mostly_numbers(rows, cells[1:4] or cells) for cells in rows.cells]
    if not any(filled):
        raise InputError(f"{rows.path}: no rows of numbers")
    numbered = [rows.number(cells[0]) is not None for cells in rows.cells]
    width = len(rows.cells[np.flatnonzero(filled)[-1]])
    wide = [len(cells) == width for cells in rows.cells]
    # Two signs of the three will do, so that a row with a slip is not dropped as a title.
    first = int((np.sum([filled, numbered, wide], axis=0) >= 2).argmax())
    if not numbered[first] and sorted(rows.cells[first][1:]) == sorted(_row_names(rows, first + 1)) != []:
        first += 1  # After a corner, the columns' names repeat those of the rows.
    named = not any(numbered[first:])
    table: list[Floats] = []
    for row in range(first, len(rows.cells)):
        cells = rows.cells[row][named:]
        if table and len(cells) != len(table[0]):
            raise rows.error(
                row, f"the number of entries is {len(cells)}, but {len(table[0])} on line {rows.lines[first]}"
            )
        table.append(rows.numbers(cells, [row] * len(cells)))
    matrix = _without_counting_row(_without_counting_row(np.array(table)).T).T
    names, above = _row_names(rows, first), rows.cells[first - 1][-len(matrix) :] if first else ()
    if matrix.shape == (len(set(names)),) * 2 and set(above) == set(names):
        return matrix[:, [above.index(name) for name in names]]  # The columns may stand in another order.
    return matrix


def _row_names(rows: Rows, first: int) -> list[str]:
    return [cells[0] for cells in rows.cells[first:]]


def _mostly_numbers(rows: Rows, cells: tuple[str, ...]) -> bool:
    return 2 * sum(rows.number(cell) is not None for cell in cells) > len(cells)


def _without_counting_row(table: Floats) -> Floats:
    """A saved data frame numbers its columns 0, 1, 2 in a row that a square has no room for."""
    height, width = table.shape
    counts = height == width + 1 > 2 and (table[0] == table[0, 0] + np.arange(width)).all()
    return table[1:] if counts else table
