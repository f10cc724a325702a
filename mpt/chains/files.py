"""Transition matrices from files: a table in text, NumPy's .npy, or Matrix Market."""

import re
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from scipy import sparse

from mpt.chains.chain import MAX_ENTRIES, MAX_STATES, Chain
from mpt.errors import InputError
from mpt.files.delimited import Rows, is_number, split_rows
from mpt.files.matrices import is_matrix_market, parse_matrix_market
from mpt.files.text import read_text
from mpt.kernels.arrays import Floats
from mpt.kernels.memory import require_memory

MAX_CHAIN_BYTES = 128 * 2**20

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
    text = read_text(path, MAX_CHAIN_BYTES)
    require_memory(16 * len(text), f"{path}: reading the matrix")
    if is_matrix_market(text):
        return parse_matrix_market(text, path, MAX_STATES, MAX_ENTRIES).matrix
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
    filled = [2 * sum(map(is_number, some := cells[1:4] or cells)) > len(some) for cells in rows.cells]
    if not any(filled):
        raise InputError(f"{rows.path}: no rows of numbers")
    numbered = [is_number(cells[0]) for cells in rows.cells]
    width = len(rows.cells[np.flatnonzero(filled)[-1]])
    wide = [len(cells) == width for cells in rows.cells]
    # Two signs of the three will do, so that a row with a slip is not dropped as a title.
    first = int((np.sum([filled, numbered, wide], axis=0) >= 2).argmax())
    if not numbered[first] and sorted(rows.cells[first][1:]) == sorted(rows.column(0)[first + 1 :]) != []:
        first += 1  # After a corner, the columns' names repeat those of the rows.
    data = rows.only(range(first, len(rows.cells)))
    width = len(data.cells[0])
    for row, cells in enumerate(data.cells):
        if len(cells) != width:
            raise data.error(row, f"the number of entries is {len(cells)}, but {width} on line {data.lines[0]}")
    numeric = [k for k in range(width) if any(is_number(cells[k]) for cells in data.cells)]
    table = data.numbers([cells[k] for cells in data.cells for k in numeric]).reshape(len(data.cells), len(numeric))
    matrix = _without_counting_row(_without_counting_row(table).T).T
    for names in map(data.column, sorted({*range(width)} - {*numeric} | {0})):
        above = list(filter(set(names).__contains__, rows.cells[first - 1])) if first else []
        if matrix.shape == (len(above), len(set(names))) and sorted(above) == sorted(names):
            return matrix[:, [above.index(name) for name in names]]  # The columns may stand in another order.
    return matrix


def _without_counting_row(table: Floats) -> Floats:
    """A saved data frame numbers its columns 0, 1, 2 in a row that a square has no room for."""
    height, width = table.shape
    counts = height == width + 1 > 2 and (table[0] == table[0, 0] + np.arange(width)).all()
    return table[1:] if counts else table
