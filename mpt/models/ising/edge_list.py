"""The layout of an edge-list file: titles, a header, then rows of two sites and a weight."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mpt.arrays import Floats, Ints
from mpt.delimited import Rows, split_rows
from mpt.errors import InputError
from mpt.memory import require_memory
from mpt.text import read_text

MAX_ROWS = 10_000_000
MAX_BYTES = 384 * 2**20

_HEAD_LINES = 1000
_BYTES_PER_LINE = 500
_BINARY = re.compile(r"vartype\W*binary|^p\W+qubo", re.IGNORECASE)
_NETWORKX_DATA = re.compile(r"\{(?:'weight': ([^,}\n]+))?\}")
_NAMES = (r"i|u|source|src|from", r"j|v|target|dst|to", r"w|[wj]_?ij|weights?|couplings?|bias|value")


@dataclass(frozen=True)
class Header:
    line: int
    sites: float
    edges: float | None = None


@dataclass(frozen=True)
class EdgeList:
    """The numbers of a file, not yet checked as a graph."""

    path: Path
    header: Header | None
    values: Floats  # One row for each: two sites, and a weight if the file has weights.
    lines: Ints

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {message}")


def read_edge_list(path: Path) -> EdgeList:
    text = read_text(path, MAX_BYTES).rstrip()
    if (lines := text.count("\n")) > MAX_ROWS + _HEAD_LINES:
        raise InputError(f"{path}: {lines + 1:,} lines are more than the limit of {MAX_ROWS:,}")
    require_memory(_BYTES_PER_LINE * lines, f"{path}: reading {lines + 1:,} lines")
    if "{" in text:
        text = _NETWORKX_DATA.sub(r"\1", text)
    edge_list = _parse_long(text, path) or _parse(split_rows(text, path))
    if edge_list.header is None and edge_list.values.shape[1] == 2:
        return _take_header_from_pairs(edge_list)
    return edge_list


def _parse_long(text: str, path: Path) -> EdgeList | None:
    """The short cut for a long file with nothing but plain numbers after its first lines."""
    lines = text.split("\n")
    tail = lines[_HEAD_LINES:]
    if not tail:
        return None
    rows = split_rows("\n".join(lines[:_HEAD_LINES]), path)
    try:
        head = _parse(rows)
        values = np.loadtxt(tail, delimiter=rows.separator.strip(" ") or None, comments=None, ndmin=2)
        as_written = [[float(cell) for cell in row] for row in rows.cells[-len(head.values) :]]
    except ValueError:
        return None
    plain = values.shape == (len(tail), head.values.shape[1]) and np.isfinite(values).all()
    if not plain or len(head.values) < _HEAD_LINES / 2 or as_written != head.values.tolist():
        return None
    return replace(
        head,
        values=np.concatenate([head.values, values]),
        lines=np.concatenate([head.lines, np.arange(_HEAD_LINES, len(lines)) + 1]),
    )


def _parse(rows: Rows) -> EdgeList:
    first = next((row for row, cells in enumerate(rows.cells) if _holds_data(rows, cells)), len(rows.cells))
    titles = list(zip(rows.lines, map(" ".join, rows.cells[: first + 1]), strict=False))
    _refuse_binary(rows.path, rows.comments + titles)
    if first == len(rows.cells):
        raise InputError(f"{rows.path}: no edges; expected rows 'i j weight' with numbered sites")
    # Under the names of the columns stands an edge, even if its weight is missing.
    header = None if _ends_in_weight(_names(rows, first)) else _header(rows, first)
    if header:
        first += 1
        if first + 1 < len(rows.cells) and all(rows.number(cell) is None for cell in rows.cells[first]):
            first += 1  # the names of the columns
    body = range(first, len(rows.cells))
    values = np.column_stack([rows.column(column, body) for column in _columns(rows, first)])
    return EdgeList(rows.path, header, values, np.array(rows.lines[first:]))


def _holds_data(rows: Rows, cells: tuple[str, ...]) -> bool:
    """Whether numbers outnumber words, so that a mistyped edge does not pass for a title."""
    return 2 * sum(rows.number(cell) is not None for cell in cells) > sum(map(bool, cells))


def _refuse_binary(path: Path, remarks: list[tuple[int, str]]) -> None:
    for line, remark in remarks:
        if _BINARY.search(remark):
            raise InputError(
                f"{path}, line {line}: these variables are 0 or 1, but a graph's spins are -1 or +1; "
                "convert the model first, as dimod's bqm.change_vartype('SPIN') does"
            )


def _header(rows: Rows, row: int) -> Header | None:
    """`N`, or `N M` above rows with weights, or Matrix Market's `N N M`."""
    if row + 1 == len(rows.cells):
        return None
    numbers = [number for number in map(rows.number, rows.cells[row]) if number is not None]
    if any(comment.lower().startswith("%%matrixmarket") for _, comment in rows.comments[:1]):
        if len(numbers) != 3 or numbers[0] != numbers[1]:
            raise rows.error(row, "a graph in Matrix Market form must be square, with coordinates")
        return Header(rows.lines[row], *numbers[1:])
    weighted = sum(map(bool, rows.cells[row + 1])) > 2
    if len(numbers) == 1 or (len(numbers) == 2 and weighted and all(n.is_integer() for n in numbers)):
        return Header(rows.lines[row], *numbers)
    return None


def _names(rows: Rows, first: int) -> tuple[str, ...]:
    """The names of the columns, if they stand above this row."""
    names = rows.cells[first - 1] if first else ()
    words = all(rows.number(name) is None for name in names)
    return names if words and (len(names) == len(rows.cells[first]) or _ends_in_weight(names)) else ()


def _ends_in_weight(names: tuple[str, ...]) -> bool:
    return len(names) > 2 and bool(re.fullmatch(_NAMES[2], names[-1], re.IGNORECASE))


def _columns(rows: Rows, first: int) -> list[int]:
    """Where the two sites and the weight stand."""
    widths = np.fromiter(map(len, rows.cells[first:]), np.int64)
    columns = [k for k in range(widths[0]) if rows.cells[first][k]]
    if names := _names(rows, first):
        # A column without a name numbers the rows, as in a saved data frame.
        named = [k for k, name in enumerate(names) if name]
        i, j, weight = ([k for k in named if re.fullmatch(role, names[k], re.IGNORECASE)] for role in _NAMES)
        if len(i) == len(j) == len(weight) == 1:
            return i + j + weight
        columns = sorted(named, key=weight.__contains__)
    if len(columns) not in (2, 3):
        raise rows.error(first, f"expected 'i j weight' or 'i j', but found {len(columns)} columns")
    for row in np.flatnonzero(widths != widths[0])[:1]:
        raise rows.error(
            first + row, f"the number of columns is {widths[row]}, but {widths[0]} on line {rows.lines[first]}"
        )
    return columns


def _take_header_from_pairs(edge_list: EdgeList) -> EdgeList:
    """Without weights, `N M` has the form of an edge, and only its values tell the two apart."""
    (sites, edges), rest = edge_list.values[0], edge_list.values[1:]
    if not len(rest) or sites < rest.max() or (edges != len(rest) and edges <= sites + 1):
        return edge_list
    if edges < sites and not (np.sort(rest) == (edges, sites)).all(axis=1).any():
        raise edge_list.error(0, "this may be a header or an edge; write a weight, such as 1, after each edge")
    return EdgeList(edge_list.path, Header(edge_list.lines[0], sites, edges), rest, edge_list.lines[1:])
